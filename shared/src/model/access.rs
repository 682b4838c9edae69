//! Which tables an index finds, and which are scanned.

use std::rc::Rc;

use super::{Block, BlockKind, Comparison, Expr, Kind, Predicate, Query, Role, Source, SourceId, Test, Via};
use crate::capture::Value;
use crate::schema::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// No index narrows it.
    Scanned,
    /// It cannot be told, as for a view. Neither it nor what it leads to gets a finding.
    Maybe,
    /// It has a served filter, or an index leads to it from an anchored table.
    Anchored,
}

impl Reach {
    pub(super) fn maybe_if(condition: bool) -> Reach {
        if condition { Reach::Maybe } else { Reach::Scanned }
    }

    pub(super) fn anchored_if(condition: bool) -> Reach {
        if condition { Reach::Anchored } else { Reach::Scanned }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Reaches {
    sources: Vec<Reach>,
    blocks: Vec<Reach>,
}

/// A query, as the server can run it with one call's values.
pub struct Access<'a> {
    pub query: &'a Query,
    pub values: &'a [Value],
    reaches: Rc<Reaches>,
}

impl Query {
    pub fn access<'a>(&'a self, values: &'a [Value]) -> Access<'a> {
        let signature = self.value_signature(values);
        let mut latest = self.reach.borrow_mut();
        latest.take_if(|(known, _)| *known != signature);
        let reaches = latest.get_or_insert_with(|| (signature, Access::settled(self, values))).1.clone();
        Access { query: self, values, reaches }
    }
}

impl<'a> Access<'a> {
    /// Starts with every table scanned, and raises each until nothing changes.
    fn settled(query: &'a Query, values: &'a [Value]) -> Rc<Reaches> {
        let (sources, blocks) = (vec![Reach::Scanned; query.sources.len()], vec![Reach::Scanned; query.blocks.len()]);
        let mut access = Access { query, values, reaches: Rc::new(Reaches { sources, blocks }) };
        for source in &query.sources {
            let by_filters = access.doubt(source).max(access.by_unseen_means(source)).max(access.by_filters(source.id));
            Rc::make_mut(&mut access.reaches).sources[source.id.0] = by_filters;
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in query.blocks.iter().rev() {
                let reach = access.block_reach(block);
                changed |= raise(&mut Rc::make_mut(&mut access.reaches).blocks[block.id.0], reach);
            }
            for source in &query.sources {
                if access.reach(source.id) != Reach::Anchored {
                    let reach = access.by_joins(source);
                    changed |= raise(&mut Rc::make_mut(&mut access.reaches).sources[source.id.0], reach);
                }
            }
        }
        access.reaches
    }

    pub fn reach(&self, source: SourceId) -> Reach {
        self.reaches.sources[source.0]
    }

    /// It is an ordinary table, and certainly not anchored.
    pub fn is_scanned(&self, source: &Source) -> bool {
        source.base_table().is_some() && self.reach(source.id) == Reach::Scanned
    }

    /// The partial indexes, with their predicates, that are all that keeps a table from being scanned. The filters
    /// imply their predicates, but no key of theirs finds a row, so one of them is read whole.
    pub fn whole_indexes(&self, source: &Source) -> Vec<(&Index, &Expr)> {
        let partial = self.usable(source.id).filter_map(|(index, shape)| Some((index, shape.predicate.as_ref()?)));
        let mut partial: Vec<_> = partial.collect();
        let is_all = || {
            self.query.planner_has_only_predicates(source)
                && self.doubt(source).max(self.by_filters(source.id)).max(self.by_joins(source)) == Reach::Scanned
        };
        if !partial.is_empty() && !is_all() {
            partial.clear();
        }
        partial
    }

    /// The block has tables, and certainly none of them is anchored.
    pub fn scans_all(&self, block: &Block) -> bool {
        !block.sources.is_empty() && block.sources.iter().all(|&source| self.reach(source) == Reach::Scanned)
    }

    /// How surely its own filters find its rows, with no help from another table.
    pub fn by_filters(&self, source: SourceId) -> Reach {
        let is_counted = |predicate: &Predicate| {
            // Whether a B-tree serves a prefix depends on production's collation, which the planner cannot know.
            predicate.is_filter()
                && (!self.query.planner_refuses(source)
                    || matches!(predicate.test, Test::Like { .. } | Test::Regexp { .. }))
        };
        self.by_restrictions(source, &|predicate| Reach::anchored_if(is_counted(predicate)))
            .max(self.by_mixed_arms(source))
    }

    /// An OR that the planner refused only for its patterns.
    fn by_mixed_arms(&self, source: SourceId) -> Reach {
        let has_pattern = |condition: &Expr| {
            condition.walk().any(|part| matches!(part.kind, Kind::Like { .. } | Kind::Regexp { .. }))
        };
        let mut conditions = self.query[source].restrictions.iter().map(|restriction| &restriction.condition);
        Reach::maybe_if(
            conditions.any(|condition| {
                condition.kind == Kind::Or && has_pattern(condition) && self.serves(source, condition)
            }),
        )
    }

    /// Whether an index may serve a condition, given only values.
    pub fn serves(&self, source: SourceId, condition: &Expr) -> bool {
        self.narrows(source, condition, &|predicate| Reach::anchored_if(predicate.is_filter())) != Reach::Scanned
    }

    /// No row passes, as with `1 = 0` or a comparison with NULL.
    pub fn matches_nothing(&self, condition: &Expr) -> bool {
        let is_strict = matches!(condition.kind, Kind::Compare(comparison) if comparison != Comparison::NullSafeEqual)
            || matches!(condition.kind, Kind::Like { .. });
        (is_strict && condition.args.iter().any(|side| side.is_null(self.values)))
            || self.query.is_never_true(condition, self.values)
    }

    /// The same for an arm of an OR.
    pub fn is_dead(&self, arm: &Expr) -> bool {
        arm.conjuncts().iter().any(|part| self.matches_nothing(part))
    }

    /// How surely the rows on the other side of a predicate are few by the time that `source` is read.
    pub fn operand_reach(&self, source: SourceId, predicate: &Predicate) -> Reach {
        let of_operand = |operand: &&Expr| {
            let is_pinned = |column: super::ColumnRef| {
                self.query.filters(column.source).any(|filter| filter.column == column && filter.test == Test::Equal)
            };
            let reach = operand.sources.iter().map(|&other| self.reach(other).max(self.per_row(source, other))).min();
            reach.unwrap_or(Reach::Anchored).max(Reach::maybe_if(operand.column().is_some_and(is_pinned)))
        };
        let subquery = predicate.subquery.map(|(block, _)| self.reaches.blocks[block.0]);
        let reach = predicate.operands.iter().map(of_operand).chain(subquery).min().unwrap_or(Reach::Anchored);
        if predicate.is_join() { reach } else { reach.min(Reach::Maybe) }
    }

    /// What keeps a source from being called scanned, although no index is known to serve it.
    fn doubt(&self, source: &Source) -> Reach {
        let Some(table) = source.base_table() else { return Reach::maybe_if(source.derived().is_none()) };
        let block = &self.query[source.block];
        let mut enclosing = std::iter::successors(Some(block), |block| block.parent.map(|parent| &self.query[parent]));
        let never_runs = enclosing.any(|block| {
            block.limit_count(self.values) == Some(0)
                || block.filter.as_ref().is_some_and(|filter| self.query.is_never_true(filter, self.values))
        });
        let mut restricted = source.restrictions.iter().flat_map(|restriction| restriction.condition.columns());
        let prunes = !table.partitioned_by.is_empty()
            && restricted.any(|column| {
                column.source == source.id
                    && table.partitioned_by.iter().any(|key| key == self.query.column_name(column))
            });
        Reach::maybe_if(source.doubtful || never_runs || prunes)
    }

    /// The planner may know a way that the model does not, and a partial index may hold few rows.
    fn by_unseen_means(&self, source: &Source) -> Reach {
        let has_partial_index = || self.usable(source.id).any(|(index, _)| index.predicate.is_some());
        Reach::maybe_if(source.base_table().is_some() && (self.query.planner_knows_more(source) || has_partial_index()))
    }

    fn by_joins(&self, source: &Source) -> Reach {
        if let Some(block) = source.derived() {
            return self.reaches.blocks[block.0];
        }
        let by_operands = self.by_restrictions(source.id, &|predicate| {
            if predicate.is_filter() {
                Reach::anchored_if(!self.query.planner_refuses(source.id))
            } else {
                self.operand_reach(source.id, predicate)
            }
        });
        by_operands.max(Reach::maybe_if(self.planner_joins(source)))
    }

    fn block_reach(&self, block: &Block) -> Reach {
        let parts: Vec<_> = (block.arms().iter().map(|arm| self.reaches.blocks[arm.0]))
            .chain(block.sources.iter().map(|&source| self.reach(source)))
            .collect();
        if matches!(block.role, Role::Cte { recursive: true, .. }) || block.kind == BlockKind::Insert {
            Reach::Maybe
        } else if block.is_limited(self.values)
            || block.is_one_aggregate()
            || parts.iter().all(|&part| part == Reach::Anchored)
        {
            Reach::Anchored
        } else {
            Reach::maybe_if(parts.iter().any(|&part| part != Reach::Scanned))
        }
    }

    /// Whether `source` is in a subquery that runs once for each row of `outer`.
    fn per_row(&self, source: SourceId, outer: SourceId) -> Reach {
        let (mut block, mut reach) = (&self.query[self.query[source].block], Reach::Scanned);
        while block.id != self.query[outer].block {
            reach = reach.max(match block.role {
                Role::Scalar => Reach::Anchored,
                Role::Exists | Role::In if block.in_select_list => Reach::Anchored,
                Role::Derived { lateral: true } if block.limit.is_some() || block.is_one_aggregate() => Reach::Anchored,
                Role::Derived { lateral: true } => Reach::Maybe,
                Role::Exists | Role::In => Reach::maybe_if(!block.is_joined),
                _ => Reach::Scanned,
            });
            let Some(parent) = block.parent else { return Reach::Scanned };
            block = &self.query[parent];
        }
        reach
    }

    fn by_restrictions(&self, source: SourceId, operands: &dyn Fn(&Predicate) -> Reach) -> Reach {
        let reaches = self.query[source].restrictions.iter().map(|restriction| {
            let most = if restriction.via == Via::Loose { Reach::Maybe } else { Reach::Anchored };
            self.narrows(source, &restriction.condition, operands).min(most)
        });
        reaches.max().unwrap_or(Reach::Scanned)
    }

    /// `operands` says how surely the other side of a predicate is known.
    fn narrows(&self, source: SourceId, condition: &Expr, operands: &dyn Fn(&Predicate) -> Reach) -> Reach {
        let narrows = |part: &Expr| self.narrows(source, part, operands);
        let by_predicates = |condition: &Expr| {
            let predicates = self.query.predicates(condition, source);
            predicates
                .iter()
                .map(|predicate| self.support(source, predicate).min(operands(predicate)))
                .max()
                .unwrap_or(Reach::Scanned)
        };
        match (&condition.kind, condition.negated()) {
            (Kind::And, _) => condition.args.iter().map(narrows).max().unwrap_or(Reach::Scanned),
            (Kind::Or, _) => {
                let live = condition.args.iter().filter(|arm| !self.is_dead(arm));
                // An arm that is constant, but not known here, is folded away by the server when it is false.
                let is_unknown = |arm: &Expr| {
                    arm.sources.is_empty() && arm.subquery().is_none() && !self.query.is_always_true(arm, self.values)
                };
                live.map(|arm| if is_unknown(arm) { Reach::Maybe } else { narrows(arm) }).min().unwrap_or(Reach::Maybe)
            }
            // Servers push NOT inwards, where it turns a range or `<>` into something that an index serves.
            (_, Some(inner)) if inner.column().is_none() => {
                let opposites = inner.walk().filter_map(opposite);
                opposites.map(|opposite| by_predicates(&opposite)).max().unwrap_or(Reach::Scanned).min(Reach::Maybe)
            }
            _ => by_predicates(condition),
        }
    }
}

/// What NOT makes of a test, if an index could serve that. Which way a range goes does not matter here.
fn opposite(test: &Expr) -> Option<Expr> {
    match test.kind {
        Kind::Compare(Comparison::NotEqual) => Some(Expr { kind: Kind::Compare(Comparison::Equal), ..test.clone() }),
        Kind::Compare(Comparison::Equal | Comparison::NullSafeEqual) => None,
        Kind::Compare(_) | Kind::Between => Some(test.clone()),
        _ => None,
    }
}

fn raise(known: &mut Reach, found: Reach) -> bool {
    let raised = found > *known;
    *known = found.max(*known);
    raised
}
