//! The columns that USING and NATURAL make one of two.

use std::ops::Range;

use super::Lowering;
use crate::model::{ColumnRef, Comparison, Expr, Join, JoinKind, Kind, Output, Span};

#[derive(Clone)]
pub(super) struct Merged {
    name: String,
    /// The column of the operand whose rows the join keeps or, in a full join, the first of the two that is not NULL.
    expr: Expr,
    /// Its join's first place in the block's sources.
    place: usize,
    /// What a bare name and `*` no longer mean.
    replaces: Vec<ColumnRef>,
}

impl Lowering<'_> {
    /// The names that both operands have, in the order of the left one.
    pub(super) fn common_columns(&mut self, join: &Join) -> Vec<(String, Span)> {
        let [left, right] = [&join.left, &join.right].map(|side| self.block().sources[side.clone()].to_vec());
        let mut common: Vec<(String, Span)> = Vec::new();
        for source in left {
            for name in self.visible_columns(source).into_iter().map(|column| self.written_name(column)) {
                let is_visible = |column: ColumnRef| self.visible_columns(column.source).contains(&column);
                let other = right.iter().find(|&&other| self.listed_column(other, &name).is_some_and(is_visible));
                let is_new = !name.is_empty() && common.iter().all(|(known, _)| !self.same_name(known, &name));
                common.extend(other.filter(|_| is_new).map(|&other| (name, self.query[other].span.clone())));
            }
        }
        common
    }

    /// Returns the equalities that they stand for.
    pub(super) fn merge_columns(&mut self, names: Vec<(String, Span)>, join: &Join) -> Vec<Expr> {
        let (mut equalities, mut merged) = (Vec::new(), Vec::new());
        for (name, span) in names {
            let mut replaces = Vec::new();
            let sides = [&join.left, &join.right].map(|side| self.operand_column(side, &name, &span, &mut replaces));
            let expr = match join.kind {
                JoinKind::Full => Expr::new(Kind::Call("coalesce".into()), sides.to_vec(), span.clone()),
                JoinKind::Right => sides[1].clone(),
                _ => sides[0].clone(),
            };
            merged.push(Merged { name, expr, place: join.left.start, replaces });
            equalities.push(Expr::new(Kind::Compare(Comparison::Equal), sides.into(), span));
        }
        // `*` shows an outer join's before those of the joins under it.
        self.scope().merged.splice(..0, merged);
        equalities
    }

    /// What the name means in one operand. That may be an earlier merged column, which the new one supersedes.
    fn operand_column(&mut self, side: &Range<usize>, name: &str, span: &Span, replaces: &mut Vec<ColumnRef>) -> Expr {
        let sources = self.block().sources[side.clone()].to_vec();
        let listed = sources.iter().find_map(|&source| self.listed_column(source, name));
        let Some(column) = listed.or_else(|| sources.iter().find_map(|&source| self.column_of(source, name))) else {
            return self.leaf(Kind::Opaque, span.clone());
        };
        let earlier = self.scope().merged.extract_if(.., |merged| merged.replaces.contains(&column)).next();
        replaces.extend(earlier.as_ref().map_or(std::slice::from_ref(&column), |earlier| &earlier.replaces));
        let expr = earlier.map_or_else(|| Expr::of_column(column), |earlier| earlier.expr);
        self.merged_at(expr, span.clone())
    }

    pub(super) fn merged_into(&self, column: ColumnRef) -> Option<Expr> {
        let mut all = self.scopes.iter().flat_map(|scope| &scope.merged);
        all.find(|merged| merged.replaces.contains(&column)).map(|merged| merged.expr.clone())
    }

    /// A use of the merged column at that place in the text.
    pub(super) fn merged_at(&mut self, merged: Expr, span: Span) -> Expr {
        merged.sources.iter().for_each(|&source| self.correlate(source));
        Expr { span, ..merged }
    }

    /// A bare `*`, in which a join's merged columns come before its others.
    pub(super) fn all_columns(&mut self, span: &Span, outputs: &mut Vec<Output>) {
        let merged = self.scope().merged.clone();
        let replaced: Vec<_> = merged.iter().flat_map(|merged| merged.replaces.iter().copied()).collect();
        for (place, source) in self.block().sources.clone().into_iter().enumerate() {
            for Merged { name, expr, .. } in merged.iter().filter(|merged| merged.place == place).cloned() {
                outputs.push(Output { name: Some(name), expr: self.merged_at(expr, span.clone()), starred: true });
            }
            self.star(source, span, &replaced, outputs);
        }
    }
}
