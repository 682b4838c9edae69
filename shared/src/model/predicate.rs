//! A condition as a test of one source's rows, whichever way round it was written.

use super::{BlockId, ColumnRef, Comparison, Expr, Kind, Query, SourceId, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// `=`, and IN with one item.
    Equal,
    /// IN with more, or with a subquery, and `= ANY`.
    List,
    Range,
    Null,
    /// A boolean on its own, negated or not, and IS TRUE or IS FALSE.
    Truth,
    Like {
        ignores_case: bool,
    },
    Regexp {
        ignores_case: bool,
    },
    /// Another operator, such as `@>`.
    Operator,
    /// A call that is the whole condition, which is then the subject too.
    Function,
}

#[derive(Clone, Debug)]
pub struct Predicate<'a> {
    pub condition: &'a Expr,
    /// The side that depends on the source, and on no other.
    pub subject: &'a Expr,
    pub test: Test,
    /// What it is compared with. None of them depends on the source.
    pub operands: Vec<&'a Expr>,
    /// For IN with a subquery: that block, and the place of the output that the subject meets.
    pub subquery: Option<(BlockId, usize)>,
}

impl Predicate<'_> {
    /// It compares with values, and not with another table.
    pub fn is_filter(&self) -> bool {
        self.subquery.is_none() && self.operands.iter().all(|operand| operand.is_value())
    }

    /// It equates the subject with another table's column, or with a subquery's.
    pub fn is_join(&self) -> bool {
        self.subquery.is_some() || (self.test == Test::Equal && !self.operands[0].sources.is_empty())
    }
}

/// A bare column compared with values, in a condition that every row must meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub column: ColumnRef,
    pub test: Test,
    /// Those among its values.
    pub slots: Vec<usize>,
}

impl Query {
    /// What one condition, with no AND or OR, tests of `source`. A negation tests nothing, and a row several things.
    pub fn predicates<'a>(&self, condition: &'a Expr, source: SourceId) -> Vec<Predicate<'a>> {
        let mut found = Vec::new();
        let mut add = |subject: &'a Expr, test, operands: Vec<&'a Expr>, subquery| {
            if *subject.sources == [source] && !operands.iter().any(|operand| operand.mentions(source)) {
                found.push(Predicate { condition, subject, test, operands, subquery });
            }
        };
        match (&condition.kind, &*condition.args) {
            (Kind::Compare(Comparison::NotEqual), _) => {}
            // No index of PostgreSQL's serves IS NOT DISTINCT FROM.
            (Kind::Compare(Comparison::NullSafeEqual), _) if self.server.engine.is_postgres() => {}
            (Kind::Compare(comparison), [left, right]) => {
                let equal = matches!(comparison, Comparison::Equal | Comparison::NullSafeEqual);
                let (test, compared) = if equal { (Test::Equal, usize::MAX) } else { (Test::Range, 1) };
                for place in 0..cells(left).len().max(cells(right).len()).min(compared) {
                    add(cell(left, place), test, vec![cell(right, place)], None);
                    add(cell(right, place), test, vec![cell(left, place)], None);
                }
            }
            (Kind::In, [operand, items @ ..]) => {
                let test = if self.list_length(items) == 1 { Test::Equal } else { Test::List };
                for (place, subject) in cells(operand).iter().enumerate() {
                    add(subject, test, items.iter().map(|item| cell(item, place)).collect(), None);
                }
            }
            (Kind::InQuery(block), [operand]) => {
                for (place, subject) in cells(operand).iter().enumerate() {
                    add(subject, Test::List, Vec::new(), Some((*block, place)));
                }
            }
            (Kind::InArray, [operand, array]) => add(operand, Test::List, vec![array], None),
            (Kind::Between, [operand, low, high]) => {
                add(operand, Test::Range, vec![low, high], None);
                add(low, Test::Range, vec![operand], None);
                add(high, Test::Range, vec![operand], None);
            }
            (Kind::IsNull, [operand]) => add(operand, Test::Null, Vec::new(), None),
            (Kind::Is(_), [operand]) => add(operand, Test::Truth, Vec::new(), None),
            (Kind::Not, [operand]) if operand.column().is_some() => add(operand, Test::Truth, Vec::new(), None),
            (Kind::Column(_), _) => add(condition, Test::Truth, Vec::new(), None),
            (&Kind::Like { ignores_case }, [text, pattern]) => {
                add(text, Test::Like { ignores_case }, vec![pattern], None)
            }
            (&Kind::Regexp { ignores_case }, [text, pattern, ..]) => {
                add(text, Test::Regexp { ignores_case }, vec![pattern], None);
            }
            (Kind::Operator(_), [left, right]) => {
                add(left, Test::Operator, vec![right], None);
                add(right, Test::Operator, vec![left], None);
            }
            (Kind::Call(_) | Kind::Case, _) => add(condition, Test::Function, Vec::new(), None),
            _ => {}
        }
        found
    }

    /// Those that every row of `source` must meet.
    pub fn required_predicates(&self, source: SourceId) -> impl Iterator<Item = Predicate<'_>> {
        let firm = self[source].restrictions.iter().filter(|restriction| restriction.via != Via::Loose);
        firm.flat_map(move |restriction| self.predicates(&restriction.condition, source))
    }

    pub fn filters(&self, source: SourceId) -> impl Iterator<Item = Filter> {
        self.required_predicates(source).filter(Predicate::is_filter).filter_map(|predicate| {
            let slots = predicate.operands.iter().flat_map(|operand| operand.slots()).collect();
            Some(Filter { column: predicate.subject.column()?, test: predicate.test, slots })
        })
    }
}

/// The parts of a row, or else the expression itself.
pub fn cells(expr: &Expr) -> &[Expr] {
    if expr.kind == Kind::Row { &expr.args } else { std::slice::from_ref(expr) }
}

/// A subquery stands for each part of the row that it is compared with.
fn cell(expr: &Expr, place: usize) -> &Expr {
    cells(expr).get(place).unwrap_or(expr)
}
