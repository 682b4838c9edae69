//! Writes whose conditions say nothing of the table that they write.

use super::{Block, BlockKind, Expr, Query, Source, SourceId};
use crate::capture::Value;

impl Query {
    /// The conditions of its UPDATE or DELETE are all about other tables, so that writes every row of `target` or none.
    pub fn is_unlinked(&self, target: SourceId, values: &[Value]) -> bool {
        let block = &self[self[target].block];
        let is_about_others = |conjunct: &Expr| {
            let mut subqueries = conjunct.walk().filter_map(Expr::subquery);
            !conjunct.mentions(target)
                && !conjunct.is_volatile()
                && (!conjunct.sources.is_empty() || subqueries.any(|inner| self.first_table(&self[inner]).is_some()))
        };
        let follows_target =
            |source: &Source| source.derived().is_some_and(|inner| self[inner].correlated_with.contains(&target));
        let mut conjuncts = block.conditions().flat_map(Expr::conjuncts);
        let mut all_conjuncts = self.blocks.iter().flat_map(Block::conditions).flat_map(Expr::conjuncts);
        matches!(block.kind, BlockKind::Update | BlockKind::Delete)
            && conjuncts.all(|conjunct| is_about_others(conjunct) || self.is_always_true(conjunct, values))
            && !block.is_limited(values)
            && !self.sources_of(block).any(follows_target)
            && !all_conjuncts.any(|conjunct| self.is_never_true(conjunct, values))
            && self.knows_every_column()
    }

    /// If not, what was not understood, or was taken for a function's column, may be a column of any table.
    fn knows_every_column(&self) -> bool {
        !self.partial
            && self.sources.iter().all(|source| source.derived().is_some() || !source.known_columns().is_empty())
            && !self.blocks.iter().flat_map(Block::expressions).any(Expr::has_opaque)
    }
}
