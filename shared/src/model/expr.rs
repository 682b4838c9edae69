//! Expressions, with every name resolved and each spelling of one meaning made the same.

use std::ops::Range;
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::{BlockId, SourceId};

/// Bytes of the shape's text.
pub type Span = Range<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnRef {
    pub source: SourceId,
    /// Its place among the table's columns, or among a derived table's outputs.
    pub index: usize,
}

/// Cheap to clone, and at most a few hundred levels deep: chains of one operator are flat.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub args: Rc<[Expr]>,
    pub span: Span,
    /// The sources whose rows it depends on, sorted. For a subquery, those outside it.
    pub sources: SmallVec<[SourceId; 2]>,
    /// Its nodes, a shared one counted each time.
    pub(super) size: usize,
}

/// A negated form, such as NOT IN or IS NOT NULL, is [`Kind::Not`] around the plain one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// With its index in the shape's slots, and in a call's values.
    Slot(usize),
    /// A value that the statement does not show: a variable, a keyword such as DEFAULT, or a number that is syntax.
    Variable(String),
    Column(ColumnRef),
    /// All columns of a source.
    WholeRow(SourceId),
    And,
    Or,
    Not,
    Compare(Comparison),
    /// An operand, then the items of its list.
    In,
    /// An operand, in this subquery. `= ANY (subquery)` too.
    InQuery(BlockId),
    /// An operand, and the array that `= ANY` looks for it in.
    InArray,
    /// An operand, then its two bounds.
    Between,
    IsNull,
    /// IS TRUE, or IS FALSE.
    Is(bool),
    /// An operand, then a pattern.
    Like {
        ignores_case: bool,
    },
    Regexp {
        ignores_case: bool,
    },
    Exists(BlockId),
    Subquery(BlockId),
    /// Any other operator, between each pair of its operands, or before its only one.
    Operator(String),
    /// With its name in lower case.
    Call(String),
    /// `count(*)` has no arguments.
    Aggregate {
        name: String,
        distinct: bool,
    },
    Window {
        name: String,
        partitioned: bool,
    },
    /// With the first word of the type, and `()` after that if it has a length or is an array.
    Cast(String),
    Collate,
    /// Its conditions and results, in the order written.
    Case,
    Row,
    Array,
    /// Not understood, or only in part. It proves nothing, not even an absence.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `<=>` and IS NOT DISTINCT FROM.
    NullSafeEqual,
}

impl Comparison {
    /// The same test with its operands swapped.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::Greater => Comparison::Less,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

/// Built-in functions that give another result, or have an effect, each time that they run.
#[rustfmt::skip]
const VOLATILE: &[&str] = &[
    "clock_timestamp", "gen_random_uuid", "get_lock", "nextval", "pg_sleep", "rand", "random", "random_bytes",
    "random_normal", "release_lock", "setval", "sleep", "sysdate", "timeofday", "uuid", "uuid_generate_v1",
    "uuid_generate_v4", "uuid_short", "uuidv4", "uuidv7",
];

impl Expr {
    pub(super) fn new(kind: Kind, args: Vec<Expr>, span: Span) -> Expr {
        let own = match kind {
            Kind::Column(ColumnRef { source, .. }) | Kind::WholeRow(source) => Some(source),
            _ => None,
        };
        let size = args.iter().fold(1, |size: usize, arg| size.saturating_add(arg.size));
        let mut sources = SmallVec::new();
        args.iter().for_each(|arg| sources.extend_from_slice(&arg.sources));
        Expr { kind, span, size, args: args.into(), sources }.depending_on(own.as_slice())
    }

    /// It is nowhere in the text.
    pub fn of_column(column: ColumnRef) -> Expr {
        Expr::new(Kind::Column(column), Vec::new(), 0..0)
    }

    pub(super) fn depending_on(mut self, more: &[SourceId]) -> Expr {
        self.sources.extend_from_slice(more);
        self.sources.sort_unstable();
        self.sources.dedup();
        if self.sources.spilled() {
            self.sources.shrink_to_fit();
        }
        self
    }

    /// Itself and all below it, but nothing inside a subquery.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending: SmallVec<[&Expr; 8]> = smallvec![self];
        std::iter::from_fn(move || {
            pending.pop().inspect(|next| next.args.iter().rev().for_each(|arg| pending.push(arg)))
        })
    }

    /// The operands of an AND, or else itself.
    pub fn conjuncts(&self) -> &[Expr] {
        if self.kind == Kind::And { &self.args } else { std::slice::from_ref(self) }
    }

    pub fn column(&self) -> Option<ColumnRef> {
        if let Kind::Column(column) = self.kind { Some(column) } else { None }
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnRef> {
        self.walk().filter_map(Expr::column)
    }

    /// The slot that it is, under any casts.
    pub fn slot(&self) -> Option<usize> {
        match &self.kind {
            Kind::Slot(slot) => Some(*slot),
            Kind::Cast(_) | Kind::Collate => self.args[0].slot(),
            _ => None,
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.walk().filter_map(|part| if let Kind::Slot(slot) = part.kind { Some(slot) } else { None })
    }

    pub fn subquery(&self) -> Option<BlockId> {
        match self.kind {
            Kind::InQuery(block) | Kind::Exists(block) | Kind::Subquery(block) => Some(block),
            _ => None,
        }
    }

    /// What it negates.
    pub fn negated(&self) -> Option<&Expr> {
        (self.kind == Kind::Not).then(|| &self.args[0])
    }

    pub fn mentions(&self, source: SourceId) -> bool {
        self.sources.binary_search(&source).is_ok()
    }

    pub fn is_call(&self, names: &[&str]) -> bool {
        matches!(&self.kind, Kind::Call(name) if names.contains(&name.as_str()))
    }

    pub fn is_count(&self) -> bool {
        matches!(&self.kind, Kind::Aggregate { name, .. } if name == "count")
    }

    pub fn is_operator(&self, symbols: &[&str]) -> bool {
        matches!(&self.kind, Kind::Operator(symbol) if symbols.contains(&symbol.as_str()))
    }

    /// The same for every row: a literal, a parameter, an expression with no column or an uncorrelated subquery.
    pub fn is_value(&self) -> bool {
        self.sources.is_empty() && !self.has_aggregate() && !self.has_window() && !self.has_opaque()
    }

    pub fn has_aggregate(&self) -> bool {
        self.walk().any(|part| matches!(part.kind, Kind::Aggregate { .. }))
    }

    pub fn has_window(&self) -> bool {
        self.walk().any(|part| matches!(part.kind, Kind::Window { .. }))
    }

    pub fn has_opaque(&self) -> bool {
        self.walk().any(|part| part.kind == Kind::Opaque)
    }

    pub fn is_volatile(&self) -> bool {
        self.walk()
            .any(|part| part.is_call(VOLATILE) || matches!(&part.kind, Kind::Call(name) if name.contains("advisory")))
    }

    /// The columns that cannot be NULL where this condition is true.
    pub fn non_null_columns(&self) -> Vec<ColumnRef> {
        match (&self.kind, self.negated().map(|inner| (&inner.kind, inner))) {
            (Kind::And, _) => self.args.iter().flat_map(Expr::non_null_columns).collect(),
            (Kind::Or, _) => {
                let arms = self.args.iter().map(Expr::non_null_columns);
                arms.reduce(|common, arm| common.into_iter().filter(|column| arm.contains(column)).collect())
                    .unwrap_or_default()
            }
            (Kind::Is(_) | Kind::InQuery(_), _) => self.args[0].nulling_columns(),
            (_, Some((Kind::IsNull, test))) => test.args[0].nulling_columns(),
            _ => self.nulling_columns(),
        }
    }

    /// The columns of which any NULL makes this NULL. Most functions do that, and any unknown one is taken to.
    fn nulling_columns(&self) -> Vec<ColumnRef> {
        match &self.kind {
            Kind::Column(column) => vec![*column],
            Kind::In | Kind::InArray | Kind::Between => self.args[0].nulling_columns(),
            Kind::Compare(Comparison::NullSafeEqual) => Vec::new(),
            Kind::Call(_)
                if self.is_call(&["coalesce", "concat", "concat_ws", "greatest", "if", "ifnull", "least"]) =>
            {
                Vec::new()
            }
            Kind::Not
            | Kind::Compare(_)
            | Kind::Like { .. }
            | Kind::Regexp { .. }
            | Kind::Operator(_)
            | Kind::Call(_)
            | Kind::Cast(_)
            | Kind::Collate
            | Kind::Row => self.args.iter().flat_map(Expr::nulling_columns).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the two read the same, whatever their values are.
    pub fn same_form(&self, other: &Expr) -> bool {
        (self.slot().is_some() && other.slot().is_some())
            || (self.kind == other.kind
                && self.args.len() == other.args.len()
                && self.args.iter().zip(other.args.iter()).all(|(own, other)| own.same_form(other)))
    }
}
