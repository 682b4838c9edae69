//! What the rules about ORDER BY and GROUP BY share.

use super::judge::Judge;

use super::{case_in_where, find_in_set_usage, implicit_type_conversion, like_leading_wildcard};
use super::{non_sargable_expression, regexp_instead_of_like, string_concat_in_where, where_function};
use crate::model::{Block, BlockKind, ColumnRef, Expr, Role, SortKey, Source};
use crate::problem::{Key, MAX_KEYS, NewIndex, needs_prefix};
use crate::rules::Problem;

impl<'a> Judge<'a> {
    /// No table of the block is anchored, and no error or warning about a scan already says why.
    pub fn reads_everything(&self, block: &Block) -> bool {
        let faults = [
            case_in_where::check,
            find_in_set_usage::check,
            implicit_type_conversion::check,
            like_leading_wildcard::check,
            non_sargable_expression::check,
            regexp_instead_of_like::check,
            string_concat_in_where::check,
            where_function::check,
        ];
        let is_reported = |source: &'a Source| {
            self.scan(source).is_some_and(|scan| {
                !scan.is_weak
                    && (self.unindexed(&scan).is_some() || faults.iter().any(|fault| fault(self, &scan).is_some()))
            })
        };
        let mut beneath = self.tables().filter(|source| {
            let mut enclosing = std::iter::successors(Some(source.block), |&inner| self.query[inner].parent);
            enclosing.any(|outer| outer == block.id)
        });
        self.access.scans_all(block) && block.correlated_with.is_empty() && !beneath.any(is_reported)
    }

    /// The column of an ordinary table that `expr` is, if an index on it could give the block its rows in order.
    pub fn ordering_column(&self, expr: &Expr) -> Option<(&'a Source, ColumnRef)> {
        let mut column = expr.column()?;
        loop {
            let source = Some(&self.query[column.source]).filter(|source| !source.optional)?;
            let Some(inner) = source.derived().map(|inner| &self.query[inner]) else {
                return source.base_table().map(|_| (source, column));
            };
            let is_merged =
                inner.kind == BlockKind::Select && !matches!(inner.role, Role::Cte { materialized: true, .. });
            column = inner.outputs.get(column.index)?.expr.column().filter(|_| is_merged && keeps_order(inner))?;
        }
    }

    /// The block sorts all its rows by a column that no index starts with.
    pub fn unindexed_sort(&self, block: &Block, detail: impl Fn(&str, &str) -> String) -> Option<Problem> {
        let first = &block.order_by.first()?.expr;
        let (source, column) = self.ordering_column(first)?;
        let is_indexed = self.access.has_index_on(source.id, &[], &Expr::of_column(column));
        let is_sorted = block.arms().is_empty() && block.role != Role::Exists && keeps_order(block);
        if is_indexed || !is_sorted || !self.reads_everything(block) {
            return None;
        }
        let index =
            NewIndex::btree(self.statement, source.table()?, Vec::new(), self.sort_keys(source, &block.order_by)?);
        let problem = self.in_table(source, detail(&self.name(source), &self.column_names(&[column])), "");
        Some(self.pointing(first, problem).with_indexes(vec![index]))
    }

    /// None if no index can give this order. PostgreSQL can finish the sort itself, and InnoDB needs every key.
    pub fn sort_keys(&self, source: &Source, order: &[SortKey]) -> Option<Vec<Key>> {
        // An index is read in either direction.
        let backwards = order.first()?.descending;
        let keys = order.iter().map_while(|sort| {
            let (_, column) = self.ordering_column(&sort.expr).filter(|(own, _)| own.id == source.id)?;
            let key = self
                .key(&Expr::of_column(column))
                .filter(|_| self.query.column(column).is_some_and(|column| !needs_prefix(column, self.engine)))?;
            let key = if sort.descending == backwards { key } else { key.with("DESC", "desc") };
            Some(match sort.nulls_first.filter(|&first| first != sort.descending) {
                Some(first) if first != backwards => key.with("NULLS FIRST", "nulls"),
                Some(_) => key.with("NULLS LAST", "nulls"),
                None => key,
            })
        });
        let mut distinct: Vec<Key> = Vec::new();
        let mut count = 0;
        for key in keys.inspect(|_| count += 1) {
            if !distinct.contains(&key) {
                distinct.push(key);
            }
        }
        if self.engine.is_postgres() {
            distinct.truncate(MAX_KEYS);
        } else if count < order.len() || distinct.len() > MAX_KEYS {
            return None;
        }
        Some(distinct).filter(|keys| !keys.is_empty())
    }
}

/// Its rows come out in the order in which they are read.
pub(super) fn keeps_order(block: &Block) -> bool {
    !block.is_aggregated() && !block.distinct && block.distinct_on.is_empty() && !block.results().any(Expr::has_window)
}
