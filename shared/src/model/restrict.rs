//! Hands each condition to the sources whose rows it narrows: past outer joins, into derived tables, and across
//! IN and EXISTS, as a planner does.

use super::predicate::cells;
use super::{Block, BlockId, BlockKind, Comparison, Expr, JoinKind, Kind, Query, Role, SourceId};

/// Expression nodes that may be copied into derived tables. Each level of nesting can multiply them.
const BUDGET: usize = 30_000;

/// A conjunct of a WHERE or an ON, in terms of one source's own columns.
#[derive(Clone, Debug)]
pub struct Restriction {
    pub condition: Expr,
    pub via: Via,
}

/// How a condition got to a source, from the most certain to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Via {
    /// It is in the source's own block.
    Own,
    /// It is about a column that a derived table or CTE passes through.
    Derived,
    /// It links the two sides of an IN or EXISTS.
    Subquery,
    /// Only some planners take it this far. It is a reason to stay quiet, and never one to report.
    Loose,
}

struct Restrictor<'a> {
    query: &'a mut Query,
    /// For each block, how many sources read it.
    readers: Vec<usize>,
    /// For each block, the conjuncts that all of its rows meet.
    required: Vec<Vec<Expr>>,
    budget: usize,
}

pub(super) fn attach(query: &mut Query) {
    let mut readers = vec![0; query.blocks.len()];
    query.sources.iter().filter_map(|source| source.derived()).for_each(|block| readers[block.0] += 1);
    let required = vec![Vec::new(); query.blocks.len()];
    let mut restrictor = Restrictor { query, readers, required, budget: BUDGET };
    let blocks = (0..restrictor.query.blocks.len()).map(BlockId);
    let conditions: Vec<_> = blocks.flat_map(|block| restrictor.conditions_of(block)).collect();
    for (condition, narrowed) in conditions {
        for conjunct in condition.conjuncts() {
            restrictor.link_subquery(conjunct);
            restrictor.spread(conjunct, &narrowed, Via::Own);
        }
    }
}

impl Restrictor<'_> {
    /// The block's WHERE and ONs, each with the sources that it may narrow. It goes from WHERE down through the joins,
    /// since a condition above can make an outer join an inner one.
    fn conditions_of(&mut self, id: BlockId) -> Vec<(Expr, Vec<SourceId>)> {
        let sources = self.query[id].sources.clone();
        let mut conditions =
            Vec::from_iter(self.query[id].filter.clone().map(|filter| (filter, 0..sources.len(), usize::MAX)));
        let mut never_null = Vec::from_iter(conditions.iter().flat_map(|(filter, ..)| rejected_nulls(filter)));
        let mut optional_from = vec![usize::MAX; sources.len()];
        for (place, join) in self.query[id].joins.iter().enumerate().rev() {
            let pads = |kind, side: &std::ops::Range<usize>| {
                [kind, JoinKind::Full].contains(&join.kind)
                    && !sources[side.clone()].iter().any(|source| never_null.contains(source))
            };
            let (narrowed, padded) = match (pads(JoinKind::Right, &join.left), pads(JoinKind::Left, &join.right)) {
                (false, false) => (join.left.start..join.right.end, 0..0),
                (false, true) => (join.right.clone(), join.right.clone()),
                (true, false) => (join.left.clone(), join.left.clone()),
                (true, true) => (0..0, join.left.start..join.right.end),
            };
            optional_from[padded].fill(place);
            if let Some(on) = &join.on {
                never_null
                    .extend(rejected_nulls(on).into_iter().filter(|source| sources[narrowed.clone()].contains(source)));
                conditions.push((on.clone(), narrowed, place));
            }
        }

        let doubtful = conditions.iter().any(|(condition, ..)| condition.has_opaque());
        for (&source, &from) in sources.iter().zip(&optional_from) {
            self.query[source].optional = from != usize::MAX;
            self.query[source].doubtful |= doubtful;
        }
        let placed = conditions.into_iter().map(|(condition, narrowed, place)| {
            let narrowed: Vec<_> = narrowed.filter(|&at| place <= optional_from[at]).map(|at| sources[at]).collect();
            if narrowed.iter().any(|&source| !self.query[source].optional) {
                self.required[id.0].extend_from_slice(condition.conjuncts());
            }
            (condition, narrowed)
        });
        placed.collect()
    }

    fn spread(&mut self, conjunct: &Expr, narrowed: &[SourceId], via: Via) {
        for &source in conjunct.sources.iter().filter(|source| narrowed.binary_search(source).is_ok()) {
            self.add(source, conjunct, via);
        }
        if let Kind::Exists(inner) | Kind::InQuery(inner) = conjunct.kind
            && !self.query[inner].correlated_with.is_empty()
        {
            let via = via.max(if self.query[inner].is_aggregated() { Via::Loose } else { Via::Subquery });
            self.required[inner.0].clone().iter().for_each(|link| self.spread(link, narrowed, via));
        }
    }

    /// `a IN (SELECT b ...)` restricts the subquery by `b = a`.
    fn link_subquery(&mut self, conjunct: &Expr) {
        let test = conjunct.negated().unwrap_or(conjunct);
        let (Kind::Exists(inner) | Kind::InQuery(inner)) = test.kind else { return };
        self.query[inner].is_joined = true;
        self.query[inner].is_anti_joined = conjunct.negated().is_some();
        let via = if conjunct.negated().is_some() { Via::Loose } else { Via::Subquery };
        for (place, outer) in test.args.iter().flat_map(cells).enumerate() {
            self.push_into(inner, via, true, &|block| {
                let sides = vec![block.outputs.get(place)?.expr.clone(), outer.clone()];
                Some(Expr::new(Kind::Compare(Comparison::Equal), sides, test.span.clone()))
            });
        }
    }

    fn add(&mut self, source: SourceId, condition: &Expr, via: Via) {
        self.query[source].restrictions.push(Restriction { condition: condition.clone(), via });
        if let Some(block) = self.query[source].derived() {
            let is_join = condition.sources.len() > 1;
            self.push_into(block, via.max(Via::Derived), is_join, &|block| substituted(condition, source, block));
        }
    }

    /// `written_for` gives the condition in terms of a block's own sources.
    fn push_into(&mut self, id: BlockId, mut via: Via, is_join: bool, written_for: &dyn Fn(&Block) -> Option<Expr>) {
        let block = &self.query[id];
        // A write in a CTE runs whole, whatever is read of the rows that it returns.
        let runs_whole = block.is_write() || matches!(block.role, Role::Cte { recursive: true, .. });
        if block.limit.is_some() || block.offset.is_some() || runs_whole {
            return;
        }
        let is_kept_whole = self.readers[id.0] > 1 || matches!(block.role, Role::Cte { materialized: true, .. });
        let has_window = block.outputs.iter().any(|output| output.expr.has_window());
        let is_merged =
            block.kind == BlockKind::Select && !block.is_aggregated() && !(block.distinct && block.role != Role::In);
        if is_kept_whole || has_window || block.rolls_up || !block.distinct_on.is_empty() || (is_join && !is_merged) {
            via = Via::Loose;
        }
        if !block.arms().is_empty() {
            return block.arms().to_vec().into_iter().for_each(|arm| self.push_into(arm, via, is_join, written_for));
        }
        let sources = block.sources.clone();
        match (self.budget > 0).then(|| written_for(block)).flatten() {
            Some(condition) if condition.size <= self.budget => {
                self.budget -= condition.size;
                if !condition.has_aggregate() && !condition.has_window() {
                    let (optional, solid): (Vec<_>, Vec<_>) =
                        sources.iter().partition(|&&source| self.query[source].optional);
                    condition.conjuncts().iter().for_each(|conjunct| self.spread(conjunct, &solid, via));
                    // It may turn their outer join into an inner one, and so narrow the others too.
                    if rejected_nulls(&condition).iter().any(|source| optional.contains(source)) {
                        sources.iter().for_each(|&source| self.query[source].doubtful = true);
                    }
                }
            }
            _ => sources.iter().for_each(|&source| self.query[source].doubtful = true),
        }
    }
}

/// With each column of the derived table `source` replaced by the output of `block` that it stands for.
fn substituted(expr: &Expr, source: SourceId, block: &Block) -> Option<Expr> {
    match expr.kind {
        _ if !expr.mentions(source) => Some(expr.clone()),
        Kind::Column(column) => {
            let output = &block.outputs.get(column.index)?.expr;
            (!matches!(output.kind, Kind::WholeRow(_))).then(|| Expr { span: expr.span.clone(), ..output.clone() })
        }
        Kind::WholeRow(_) => None,
        _ => {
            let args = expr.args.iter().map(|arg| substituted(arg, source, block)).collect::<Option<_>>()?;
            let others: Vec<_> = expr.sources.iter().copied().filter(|&other| other != source).collect();
            Some(Expr::new(expr.kind.clone(), args, expr.span.clone()).depending_on(&others))
        }
    }
}

/// The sources whose row the condition rejects when it is all NULLs.
fn rejected_nulls(condition: &Expr) -> Vec<SourceId> {
    condition.non_null_columns().into_iter().map(|column| column.source).collect()
}
