use super::judge::{Judge, USUAL};
use crate::model::{Block, BlockKind, ColumnRef, Expr, Kind, Role, Test};
use crate::problem::{Key, MAX_KEYS, NewIndex, needs_prefix};
use crate::rules::{Problem, Rule, RuleOption, Severity};
use crate::schema::{Column, Index, TypeFamily};

pub(super) const RULE: Rule = Rule {
    id: "covering-index-opportunity",
    severity: Severity::Info,
    summary: "An index finds the rows, but lacks a few of the columns that are read.",
    explanation: "\
        With those columns in the index, the server answers from it alone and never visits the table. That is \
        worth it for a frequent query only, since each write then costs more. InnoDB's indexes hold the primary \
        key already.\n\n\
        It stays quiet for `*`, for a single row, and for locking reads.",
    bad: "SELECT total FROM orders WHERE customer_id = 1",
    good: "\
        CREATE INDEX orders_customer_id_total_idx ON orders (customer_id, total);\n\
        SELECT total FROM orders WHERE customer_id = 1",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "The most columns that the index may lack." }],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let query = judge.query;
    let is_plain_read =
        block.kind == BlockKind::Select && block.role != Role::Exists && block.lock.is_none() && !query.partial;
    let source = judge.only_table(block).filter(|source| is_plain_read && !query.is_single_row(source.id))?;
    if block.outputs.iter().any(|output| output.starred)
        || block.results().flat_map(Expr::walk).any(|part| matches!(part.kind, Kind::WholeRow(_)))
    {
        return None;
    }
    let table = source.table()?;
    let mut used: Vec<_> = query
        .blocks
        .iter()
        .flat_map(Block::expressions)
        .flat_map(Expr::columns)
        .filter(|column| column.source == source.id)
        .collect();
    used.sort_unstable();
    used.dedup();
    let has = |index: &Index, column: ColumnRef| {
        let name = query.column_name(column);
        index.keys.iter().any(|key| key.column.as_deref() == Some(name) && key.prefix.is_none())
            || index.included.iter().any(|included| included == name)
    };
    let is_free =
        |column| !judge.engine.is_postgres() && table.indexes.iter().any(|index| index.primary && has(index, column));
    let equated: Vec<_> = query
        .filters(source.id)
        .filter(|filter| filter.test == Test::Equal)
        .map(|filter| query.column_name(filter.column))
        .collect();
    let finders = judge.access.usable_indexes(source.id).filter(|index| {
        index.method == "btree"
            && index.keys.first().and_then(|key| key.column.as_deref()).is_some_and(|first| equated.contains(&first))
    });
    let lacking =
        |index| Vec::from_iter(used.iter().copied().filter(|&column| !has(index, column) && !is_free(column)));
    let (index, missing) = finders.map(|index| (index, lacking(index))).min_by_key(|(_, missing)| missing.len())?;
    if index.unique || missing.is_empty() || missing.len() as u64 > judge.options.threshold() {
        return None;
    }

    let own =
        index.keys.iter().map(|key| table.columns.iter().find(|column| Some(&column.name) == key.column.as_ref()));
    let columns: Vec<_> = own.chain(missing.iter().map(|&column| query.column(column))).collect::<Option<_>>()?;
    if !fit_in_an_index(judge, &columns) {
        return None;
    }
    let keys = columns.iter().map(|column| Key::column(column, judge.engine)).collect();
    let detail = format!(
        "the index \"{}\" finds the rows of {}, but lacks {}",
        index.name,
        judge.name(source),
        judge.column_names(&missing)
    );
    Some(judge.in_table(source, detail, "").with_indexes(vec![NewIndex::btree(
        judge.statement,
        table,
        Vec::new(),
        keys,
    )]))
}

/// Long values do not, and InnoDB limits a key's length.
fn fit_in_an_index(judge: &Judge, columns: &[&Column]) -> bool {
    let is_long = |column: &&Column| {
        needs_prefix(column, judge.engine)
            || matches!(column.family, TypeFamily::Json | TypeFamily::Array | TypeFamily::Other)
            || ["text", "bytea"].contains(&column.type_name.as_str())
    };
    let strings = columns.iter().filter(|column| column.family == TypeFamily::Text).count();
    !columns.iter().any(is_long) && (judge.engine.is_postgres() || strings < MAX_KEYS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn innodb_has_the_primary_key_for_free() {
        let sql = ["SELECT id FROM orders WHERE customer_id = 1"];
        Case::of(&RULE).on_postgres().finds(&sql);
        Case::of(&RULE).on_innodb().ignores(&sql);
    }

    #[test]
    fn ignores_wide_single_and_locking_reads() {
        Case::of(&RULE).ignores(&[
            "SELECT * FROM shipments WHERE order_id = 1",
            "SELECT total FROM orders WHERE id = 1",
            "SELECT total FROM orders WHERE customer_id = 1 FOR UPDATE",
            "SELECT status, total, coupon_code, placed_at FROM orders WHERE customer_id = 1",
            "SELECT body FROM reviews WHERE product_id = 1",
        ]);
    }
}
