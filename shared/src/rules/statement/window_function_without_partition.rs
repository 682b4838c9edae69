use super::judge::{Judge, USUAL};
use crate::model::{Block, Expr, Kind};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "window-function-without-partition",
    severity: Severity::Info,
    summary: "A window with no PARTITION BY spans the whole table.",
    explanation: "\
        All rows are read and sorted as one window, whatever LIMIT follows.\n\n\
        It stays quiet when an index narrows the rows, for `row_number()`, and for `count(*) OVER ()`.",
    bad: "SELECT id, sum(total) OVER (ORDER BY placed_at) FROM orders",
    good: "SELECT id, sum(total) OVER (PARTITION BY customer_id ORDER BY placed_at) FROM orders",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let window = block.results().flat_map(Expr::walk).find(|part| match &part.kind {
        Kind::Window { name, partitioned: false } => {
            name != "row_number" && !(name == "count" && part.sources.is_empty())
        }
        _ => false,
    })?;
    let detail = format!("the window of {} spans all of {}", judge.text(window), judge.block_name(block));
    let problem = judge.in_block(block, detail, "add a PARTITION BY, or narrow the rows with a filter");
    judge.access.scans_all(block).then_some(Problem { span: Some(window.span.clone()), ..problem })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_numbering_totals_and_named_partitions() {
        Case::of(&RULE).ignores(&[
            "SELECT row_number() OVER (ORDER BY id), count(*) OVER () FROM orders",
            "SELECT sum(total) OVER w FROM orders WINDOW w AS (PARTITION BY status)",
            "SELECT sum(total) OVER () FROM orders WHERE customer_id = 1",
        ]);
    }
}
