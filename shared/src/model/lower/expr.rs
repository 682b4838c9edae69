//! Operators, tests and subqueries.

use sqlparser::ast::{self, BinaryOperator, Expr as Sql, UnaryOperator};

use super::Lowering;
use super::names::idents;
use crate::model::parse::span_of;
use crate::model::{BlockId, Comparison, Expr, Kind, Role, Span};

/// What lies deeper is opaque, so that the model can be walked by recursion. Only a chain of mixed operators gets here.
const MAX_DEPTH: usize = 200;
/// A dropped part that starts with one of these is a clause, and no part of the term before it.
const CLAUSES: &[&str] = &["ASC", "DESC", "FETCH", "FOR", "PROCEDURE", "RETURNING", "ROWS", "WINDOW", "WITH"];

impl Lowering<'_> {
    pub(super) fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Sql>) -> Vec<Expr> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn expr(&mut self, expr: &Sql) -> Expr {
        if self.depth >= MAX_DEPTH {
            return self.opaque(Vec::new(), 0..0);
        }
        self.depth += 1;
        let lowered = self.any_expr(expr);
        self.depth -= 1;
        let is_logic = matches!(lowered.kind, Kind::And | Kind::Or | Kind::Not | Kind::Opaque);
        if !is_logic && self.lost_its_tail(&lowered.span) {
            let span = lowered.span.clone();
            return self.opaque(vec![lowered], span);
        }
        lowered
    }

    fn lost_its_tail(&self, span: &Span) -> bool {
        let next = || self.spans.starting_at(span.end).filter(|next| !CLAUSES.iter().any(|clause| next.is(clause)));
        self.dropped.iter().any(|dropped| next().is_some_and(|next| next.span.start == dropped.start))
    }

    pub(super) fn opaque(&mut self, args: Vec<Expr>, span: Span) -> Expr {
        self.query.partial = true;
        Expr::new(Kind::Opaque, args, span)
    }

    /// Spans its operands.
    pub(super) fn node(&self, kind: Kind, args: Vec<Expr>) -> Expr {
        let span = self.hull(args.iter().map(|arg| arg.span.clone()));
        let flat = |arg: Expr| if arg.kind == kind { arg.args.to_vec() } else { vec![arg] };
        let args = if matches!(kind, Kind::And | Kind::Or) { args.into_iter().flat_map(flat).collect() } else { args };
        Expr::new(kind, args, span)
    }

    pub(super) fn hull(&self, spans: impl IntoIterator<Item = Span>) -> Span {
        let spans = spans.into_iter().filter(|span| !span.is_empty());
        let hull = spans.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end));
        hull.map_or(0..0, |hull| self.spans.balanced(hull))
    }

    fn of<'e>(&mut self, kind: Kind, args: impl IntoIterator<Item = &'e Sql>) -> Expr {
        let args = self.exprs(args);
        self.node(kind, args)
    }

    /// IS NULL and its kin, which end at one of `last`.
    fn postfix(&mut self, kind: Kind, operand: &Sql, last: &[&str], negated: bool) -> Expr {
        let test = self.of(kind, [operand]);
        negate(Expr { span: self.spans.through(test.span.clone(), last), ..test }, negated)
    }

    fn any_expr(&mut self, expr: &Sql) -> Expr {
        const NULL: &[&str] = &["NULL", "ISNULL", "NOTNULL", "UNKNOWN"];
        let (like, ilike) = (Kind::Like { ignores_case: false }, Kind::Like { ignores_case: true });
        let null_safe = Kind::Compare(Comparison::NullSafeEqual);
        match expr {
            Sql::Identifier(name) => self.reference(&[name]),
            Sql::CompoundIdentifier(name) => self.reference(&name.iter().collect::<Vec<_>>()),
            Sql::QualifiedWildcard(name, star) => self.whole_row(&idents(name), span_of(star.0.span)),
            Sql::Value(value) => self.value(span_of(value.span)),
            Sql::Nested(inner) => self.expr(inner),
            Sql::BinaryOp { op, .. } => self.binary(expr, op),
            Sql::UnaryOp { op, expr } => self.unary(op, expr),
            Sql::IsNull(operand) | Sql::IsUnknown(operand) => self.postfix(Kind::IsNull, operand, NULL, false),
            Sql::IsNotNull(operand) | Sql::IsNotUnknown(operand) => self.postfix(Kind::IsNull, operand, NULL, true),
            Sql::IsTrue(operand) => self.postfix(Kind::Is(true), operand, &["TRUE"], false),
            Sql::IsNotTrue(operand) => self.postfix(Kind::Is(true), operand, &["TRUE"], true),
            Sql::IsFalse(operand) => self.postfix(Kind::Is(false), operand, &["FALSE"], false),
            Sql::IsNotFalse(operand) => self.postfix(Kind::Is(false), operand, &["FALSE"], true),
            Sql::IsNotDistinctFrom(left, right) => self.of(null_safe, [&**left, right]),
            Sql::IsDistinctFrom(left, right) => negate(self.of(null_safe, [&**left, right]), true),
            Sql::Between { expr, negated, low, high } => negate(self.of(Kind::Between, [&**expr, low, high]), *negated),
            Sql::In { expr, target: ast::InTarget::List(items), negated, .. } => {
                negate(self.in_list(expr, items), *negated)
            }
            Sql::In { expr, target: ast::InTarget::Subquery(query), negated, .. } => {
                negate(self.in_query(expr, query), *negated)
            }
            Sql::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => self.any(left, right),
            Sql::AllOp { left, compare_op: BinaryOperator::NotEq, right } => negate(self.any(left, right), true),
            Sql::AnyOp { left, right, .. } | Sql::AllOp { left, right, .. } => {
                self.of(Kind::Operator("quantified".into()), [&**left, right])
            }
            Sql::Like { any: true, expr, pattern, .. } | Sql::ILike { any: true, expr, pattern, .. } => {
                self.of(Kind::Operator("quantified".into()), [&**expr, pattern])
            }
            Sql::Like { negated, expr, pattern, .. } => negate(self.of(like, [&**expr, pattern]), *negated),
            Sql::ILike { negated, expr, pattern, .. } => negate(self.of(ilike, [&**expr, pattern]), *negated),
            Sql::RLike { negated, expr, pattern, .. } => {
                negate(self.of(Kind::Regexp { ignores_case: true }, [&**expr, pattern]), *negated)
            }
            Sql::SimilarTo { negated, expr, pattern, .. } => {
                negate(self.of(Kind::Operator("similar".into()), [&**expr, pattern]), *negated)
            }
            Sql::MemberOf(test) => self.of(Kind::Operator("member".into()), [&*test.value, &test.array]),
            Sql::Exists { subquery, negated } => {
                let exists = self.subquery(Role::Exists, subquery, Kind::Exists, None);
                let span = self.spans.with_previous(exists.span.clone());
                let span = if *negated { self.spans.with_previous(span) } else { span };
                negate(Expr { span, ..exists }, *negated)
            }
            Sql::Subquery(query) => self.subquery(Role::Scalar, query, Kind::Subquery, None),
            Sql::Tuple(items) => {
                let row = self.of(Kind::Row, items);
                Expr { span: self.spans.bracketed(row.span.clone()), ..row }
            }
            Sql::Array(array) => self.enclosed(Kind::Array, &array.elem),
            Sql::Case { case_token, end_token, operand, conditions, else_result } => {
                let arms = conditions.iter().flat_map(|when| [&when.condition, &when.result]);
                let args = self.exprs(operand.as_deref().into_iter().chain(arms).chain(else_result.as_deref()));
                Expr::new(Kind::Case, args, span_of(case_token.0.span).start..span_of(end_token.0.span).end)
            }
            _ => self.call_like(expr),
        }
    }

    fn value(&mut self, span: Span) -> Expr {
        let kind = match self.slots.binary_search_by_key(&span.start, |slot| slot.at as usize) {
            Ok(slot) => Kind::Slot(slot),
            Err(_) => Kind::Variable(
                self.spans.starting_at(span.start).map(|token| token.text.to_string()).unwrap_or_default(),
            ),
        };
        Expr::new(kind, Vec::new(), span)
    }

    pub(super) fn whole_row(&mut self, name: &[&ast::Ident], span: Span) -> Expr {
        let kind = self.find_source(name).map_or(Kind::Variable("*".into()), Kind::WholeRow);
        self.leaf(kind, span)
    }

    fn unary(&mut self, op: &UnaryOperator, operand: &Sql) -> Expr {
        let operand = self.expr(operand);
        let mut span = operand.span.clone();
        while self.spans.before(&span).is_some_and(|token| token.is("(")) {
            span = self.spans.balanced(self.spans.with_previous(span));
        }
        let span = self.spans.with_previous(span);
        match op {
            UnaryOperator::Not => Expr { span, ..negate(operand, true) },
            _ => Expr::new(Kind::Operator(op.to_string()), vec![operand], span),
        }
    }

    fn binary(&mut self, whole: &Sql, op: &BinaryOperator) -> Expr {
        let symbol = op.to_string();
        let (kind, negated) = match (symbol.as_str(), self.is_postgres()) {
            ("AND", _) => (Kind::And, false),
            ("OR", _) => (Kind::Or, false),
            ("=", _) => (Kind::Compare(Comparison::Equal), false),
            ("<>", _) => (Kind::Compare(Comparison::NotEqual), false),
            ("<", _) => (Kind::Compare(Comparison::Less), false),
            ("<=", _) => (Kind::Compare(Comparison::LessOrEqual), false),
            (">", _) => (Kind::Compare(Comparison::Greater), false),
            (">=", _) => (Kind::Compare(Comparison::GreaterOrEqual), false),
            ("<=>", false) => (Kind::Compare(Comparison::NullSafeEqual), false),
            ("~~" | "~~*" | "!~~" | "!~~*", true) => {
                (Kind::Like { ignores_case: symbol.ends_with('*') }, symbol.starts_with('!'))
            }
            ("~" | "~*" | "!~" | "!~*", true) => {
                (Kind::Regexp { ignores_case: symbol.ends_with('*') }, symbol.starts_with('!'))
            }
            _ => (Kind::Operator(symbol.clone()), false),
        };
        let is_chain = matches!(kind, Kind::And | Kind::Or | Kind::Operator(_));
        let (mut first, mut operands) = (whole, Vec::new());
        while let Sql::BinaryOp { left, op: next, right } = first
            && next == op
            && (is_chain || operands.is_empty())
        {
            operands.push(&**right);
            first = left;
            while let Sql::Nested(inner) = first {
                first = inner;
            }
        }
        let mut expr = self.of(kind, operands.into_iter().chain([first]).rev());
        // A value goes on the right, so that both ways to write a comparison read the same.
        if let (&Kind::Compare(comparison), [left, right]) = (&expr.kind, &*expr.args)
            && left.sources.is_empty()
            && !right.sources.is_empty()
        {
            expr = Expr::new(Kind::Compare(comparison.mirrored()), vec![right.clone(), left.clone()], expr.span);
        }
        negate(if self.is_postgres() { expr } else { super::call::json_arrow(expr) }, negated)
    }

    fn in_list(&mut self, operand: &Sql, items: &[Sql]) -> Expr {
        match items {
            [Sql::Subquery(query)] => self.in_query(operand, query),
            _ => self.of(Kind::In, [operand].into_iter().chain(items)),
        }
    }

    fn in_query(&mut self, operand: &Sql, query: &ast::Query) -> Expr {
        let operand = self.expr(operand);
        self.subquery(Role::In, query, Kind::InQuery, Some(operand))
    }

    fn any(&mut self, operand: &Sql, set: &Sql) -> Expr {
        match set {
            Sql::Subquery(query) => self.in_query(operand, query),
            _ => self.of(Kind::InArray, [operand, set]),
        }
    }

    pub(super) fn subquery(
        &mut self,
        role: Role,
        query: &ast::Query,
        kind: fn(BlockId) -> Kind,
        operand: Option<Expr>,
    ) -> Expr {
        let block = self.in_new_block(role, |inner| inner.query(query));
        let own = Some(span_of_query(query)).filter(|span| !span.is_empty()).map(|span| self.spans.bracketed(span));
        let span = self.hull(own.into_iter().chain(operand.as_ref().map(|operand| operand.span.clone())));
        Expr::new(kind(block), operand.into_iter().collect(), span).depending_on(&self.query[block].correlated_with)
    }
}

/// Of its first keyword.
fn span_of_query(mut query: &ast::Query) -> Span {
    let mut body = &*query.body;
    loop {
        match (&query.with, body) {
            (Some(with), _) => return span_of(with.with_token.0.span),
            (_, ast::SetExpr::Select(select)) => return span_of(select.select_token.0.span),
            (_, ast::SetExpr::SetOperation { left, .. }) => body = left,
            (_, ast::SetExpr::Query(inner)) => (query, body) = (inner, &inner.body),
            _ => return 0..0,
        }
    }
}

fn negate(expr: Expr, negated: bool) -> Expr {
    match expr.negated() {
        _ if !negated => expr,
        Some(inner) => Expr { span: expr.span.clone(), ..inner.clone() },
        None => Expr::new(Kind::Not, vec![expr.clone()], expr.span),
    }
}
