//! What a SELECT reads.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{TableUse, Write};
use crate::model::{BlockId, BlockKind, Expr, Kind, Lock, Query, Role};
use crate::rules::Call;
use crate::rules::sequence::n_plus_one::link::Keys;
use crate::schema::Table;
use crate::statement::BoundTable;

#[derive(Debug)]
pub struct Read {
    /// Each table of each block.
    pub uses: SmallVec<[TableUse; 1]>,
    /// The table that a finding names.
    pub subject: Rc<Table>,
    pub keys: Keys,
    pub lock: Option<Lock>,
    /// It returns only counts, other aggregates, or whether a row exists.
    pub is_summary: bool,
    /// It asks only whether rows exist, or how many.
    pub is_probe: bool,
    pub is_volatile: bool,
    /// One block on one table, with a WHERE and no aggregate, LIMIT or OFFSET.
    pub is_plain: bool,
    block: BlockId,
}

impl Read {
    pub(super) fn of(query: &Query, tables: &[BoundTable]) -> Option<Read> {
        let root = query.root().filter(|root| root.role == Role::Outermost)?;
        let parts = if let BlockKind::SetOperation { arms, .. } = &root.kind { &arms[..] } else { &[root.id] };
        let results: Vec<_> = parts.iter().flat_map(|&part| &query[part].outputs).map(|output| &output.expr).collect();
        let mut uses = SmallVec::<[_; 1]>::with_capacity(query.sources.len());
        uses.extend(query.tables_read().map(|(source, table)| TableUse::of(query, source, table, &results)));
        let subject = query.first_table(root).or(uses.first().map(|first| &first.table))?.clone();
        let is_probe = results.iter().all(|result| says_only_how_many(result));
        Some(Read {
            keys: Keys::of(&uses, &subject, tables),
            subject,
            lock: query.blocks.iter().find_map(|block| block.lock.clone()),
            is_summary: is_probe || root.is_one_aggregate(),
            is_probe,
            is_volatile: query.is_volatile(),
            is_plain: query.blocks.len() == 1
                && query.sources.len() == 1
                && root.filter.is_some()
                && !root.is_aggregated()
                && root.limit.is_none()
                && root.offset.is_none(),
            block: root.id,
            uses,
        })
    }

    /// How many rows a call returned. Where the server did not say, one if it cannot have been more.
    pub fn rows(&self, call: &Call) -> Option<u64> {
        let query = call.site.statement.query.as_ref().ok()?;
        call.rows.or_else(|| query.returns_one_row(self.block, call.values).then_some(1))
    }

    pub fn is_changed_by(&self, writes: &[Write]) -> bool {
        writes.iter().any(|write| self.uses.iter().any(|used| used.id == write.target.id))
    }
}

/// A constant, a count or an EXISTS, or something made of those.
fn says_only_how_many(result: &Expr) -> bool {
    match &result.kind {
        Kind::Aggregate { name, .. } => name == "count",
        Kind::Column(_) | Kind::WholeRow(_) | Kind::Subquery(_) | Kind::Window { .. } | Kind::Opaque => false,
        _ => result.args.iter().all(says_only_how_many),
    }
}
