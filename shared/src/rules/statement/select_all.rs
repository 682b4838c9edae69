use super::judge::{Judge, USUAL};
use crate::model::{Block, Expr, Role, Source};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "select-all",
    severity: Severity::Info,
    summary: "`SELECT *` fetches every column, present and future.",
    explanation: "\
        Columns that nobody reads are sent all the same, and a new one changes the result.\n\n\
        It stays quiet for `count(*)`, EXISTS and RETURNING, and over a derived table that names its columns.",
    bad: "SELECT * FROM orders WHERE id = 1",
    good: "SELECT status, total FROM orders WHERE id = 1",
    yields_to: &["insert-select-all"],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let (star, source) =
        judge.starred_table(block).filter(|_| block.role == Role::Outermost && block.targets.is_empty())?;
    let problem = judge.in_table(
        source,
        format!("* fetches every column of {}", judge.name(source)),
        "name the columns that are needed",
    );
    Some(Problem { span: Some(star.span.clone()), ..problem })
}

impl<'a> Judge<'a> {
    /// A `*` in the block's select list that stands for a table's columns, through any derived tables, and that table.
    pub fn starred_table<'b>(&self, block: &'b Block) -> Option<(&'b Expr, &'a Source)> {
        block.outputs.iter().find_map(|outermost| {
            let mut output = outermost;
            while output.starred {
                let source = &self.query[*output.expr.sources.first()?];
                let Some(inner) = source.derived() else { return source.table().map(|_| (&outermost.expr, source)) };
                output = self.query[inner].outputs.get(output.expr.column()?.index)?;
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn follows_stars_through_derived_tables() {
        Case::of(&RULE).finds(&[
            "SELECT o.* FROM orders o JOIN coupons c ON c.id = o.id",
            "SELECT * FROM (SELECT * FROM orders) d",
        ]);
    }

    #[test]
    fn ignores_stars_that_fetch_nothing_unnamed() {
        Case::of(&RULE).ignores(&[
            "SELECT count(*) FROM orders",
            "SELECT id FROM coupons WHERE EXISTS (SELECT * FROM orders)",
            "SELECT * FROM (SELECT id FROM orders) d",
            "DELETE FROM orders WHERE id = 1 RETURNING *",
            "SELECT * FROM no_such_table",
        ]);
    }
}
