//! Which sources and blocks give at most one row.

use super::{Block, BlockId, BlockKind, ColumnRef, Expr, Filter, Kind, Predicate, Query, SourceId, Test, Via};
use crate::capture::Value;

#[derive(Debug, Default)]
pub(super) struct OneRow {
    sources: Vec<bool>,
    blocks: Vec<bool>,
}

impl OneRow {
    pub fn of(query: &Query) -> OneRow {
        let blocks = query
            .blocks
            .iter()
            .map(|block| block.is_one_aggregate() || (block.kind == BlockKind::Values && query.row_count(block) == 1));
        let mut known = OneRow { sources: vec![false; query.sources.len()], blocks: blocks.collect() };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for source in &query.sources {
                let is_one = || {
                    source.derived().map_or_else(|| known.is_pinned(query, source.id), |block| known.blocks[block.0])
                };
                if !known.sources[source.id.0] && is_one() {
                    (known.sources[source.id.0], changed) = (true, true);
                }
            }
            for block in query
                .blocks
                .iter()
                .filter(|block| !matches!(block.kind, BlockKind::Values | BlockKind::SetOperation { .. }))
            {
                let is_one = || match &block.insert {
                    Some(insert) => insert.source.is_none_or(|rows| known.blocks[rows.0]),
                    None => block.sources.iter().all(|source| known.sources[source.0]),
                };
                if !known.blocks[block.id.0] && is_one() {
                    (known.blocks[block.id.0], changed) = (true, true);
                }
            }
        }
        known
    }

    fn is_pinned(&self, query: &Query, source: SourceId) -> bool {
        let mut pinned = Vec::new();
        for restriction in query[source].restrictions.iter().filter(|restriction| restriction.via <= Via::Derived) {
            // A correlated subquery runs for one outer row at a time.
            let is_fixed = |other: &SourceId| {
                self.sources[other.0] || (restriction.via == Via::Own && query[*other].block != query[source].block)
            };
            let predicates = query.predicates(&restriction.condition, source).into_iter();
            let equalities =
                predicates.filter(|predicate| predicate.test == Test::Equal && !predicate.operands[0].has_opaque());
            pinned.extend(
                equalities
                    .filter(|equality| equality.operands[0].sources.iter().all(is_fixed))
                    .map(|equality| equality.subject),
            );
        }
        query.covers_unique_key(source, &pinned)
    }
}

impl Query {
    /// Equalities with values, or with a single-row source's columns, cover one of its unique indexes.
    pub fn is_single_row(&self, source: SourceId) -> bool {
        self.one_row.sources[source.0]
    }

    /// All its sources are single-row, or it is one aggregate, or its LIMIT is 1, or it inserts one row.
    pub fn returns_one_row(&self, block: BlockId, values: &[Value]) -> bool {
        self.one_row.blocks[block.0] || self[block].limit_count(values).is_some_and(|limit| limit <= 1)
    }

    /// The equalities with values that cover a unique index, in its order. The primary key is preferred.
    pub fn row_key(&self, source: SourceId) -> Option<Vec<Filter>> {
        let equalities: Vec<_> = self.filters(source).filter(|filter| filter.test == Test::Equal).collect();
        let unique = self.indexes_of(source).filter(|(index, shape)| index.unique && self.implies(source, shape));
        let covered = unique.filter_map(|(index, shape)| {
            let on =
                |column: Option<ColumnRef>| equalities.iter().find(|filter| Some(filter.column) == column).cloned();
            let key = shape.keys.iter().map(|spellings| on(spellings.first().and_then(Expr::column)));
            Some((index.primary, key.collect::<Option<Vec<_>>>()?))
        });
        covered.min_by_key(|(primary, _)| !primary).map(|(_, key)| key)
    }

    /// Whether these columns and expressions include all keys of a unique index of `source`.
    pub fn covers_unique_key(&self, source: SourceId, known: &[&Expr]) -> bool {
        self.indexes_of(source).any(|(index, shape)| {
            index.unique
                && !shape.keys.is_empty()
                && (0..shape.keys.len()).all(|place| known.iter().any(|expr| shape.has_key(place, expr)))
                && self.implies(source, shape)
        })
    }

    /// What the source's required equalities test, with values and with other tables.
    pub fn equated<'a>(&'a self, source: SourceId, wanted: impl Fn(&Predicate<'a>) -> bool) -> Vec<&'a Expr> {
        let equalities = self.required_predicates(source).filter(|predicate| predicate.test == Test::Equal);
        equalities.filter(wanted).map(|equality| equality.subject).collect()
    }
}

impl Block {
    /// Its LIMIT in one call, if that is a plain number.
    pub fn limit_count(&self, values: &[Value]) -> Option<u64> {
        match &self.limit.as_ref()?.kind {
            Kind::Variable(implied) => implied.parse().ok(),
            _ => values.get(self.limit.as_ref()?.slot()?)?.row_count(),
        }
    }

    pub fn offset_count(&self, values: &[Value]) -> Option<u64> {
        values.get(self.offset.as_ref()?.slot()?)?.row_count()
    }

    /// It has a LIMIT that limits something.
    pub fn is_limited(&self, values: &[Value]) -> bool {
        let value = self.limit.as_ref().and_then(Expr::slot).and_then(|slot| values.get(slot));
        self.limit.is_some() && !value.copied().is_some_and(is_no_limit)
    }
}

/// NULL, or the huge number by which MySQL's clients say "no limit".
pub(super) fn is_no_limit(value: Value) -> bool {
    value.has_null() || (value.is_known() && value.row_count().is_none_or(|count| count >= i32::MAX as u64))
}
