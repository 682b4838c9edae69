//! A statement as what must be proved of it, and the steps that could prove it. Only a call's values are missing.

use std::ops::Range;
use std::rc::Rc;

use super::protection::Protection;
use super::term::{Never, Term};
use crate::capture::Value;
use crate::model::Span;
use crate::schema::{Bypass, Table, TypeFamily};

/// One thing that may come to be known: that an occurrence is fenced, that a key of it is pinned to values, or that
/// an outer join's rows of NULLs are all rejected.
pub(super) type Cell = usize;

#[derive(Debug, Default)]
pub(super) struct Proof {
    pub cells: usize,
    pub conditions: Conjunction,
    pub occurrences: Vec<Occurrence>,
    /// What is taken for granted of a recursive CTE's column, as where all of its branches get that column from.
    pub assumptions: Vec<Vec<Origin>>,
    /// Values of `via` columns, which fence if the parents were loaded before.
    pub lazy_loads: Vec<LazyLoad>,
    pub demands: Vec<Demand>,
    /// The slots whose values can change the verdict.
    pub slots: Vec<usize>,
    /// The values in its views, policies and inlined functions.
    pub literals: Vec<Value>,
}

/// One use of a protected table.
#[derive(Clone, Debug)]
pub(super) struct Occurrence {
    pub protection: Rc<Protection>,
    pub usage: Usage,
    pub fenced: Cell,
    /// For each column that is in a key, that it is pinned to values.
    pub pins: Vec<(usize, Cell)>,
    /// Every step that fences it, or nearly does.
    pub attempts: Vec<Rc<Step>>,
    pub alias: String,
    pub span: Span,
    pub place: Place,
    /// The inlined function that it is in.
    pub routine: Option<Rc<str>>,
    pub row_security: Option<RowSecurity>,
}

impl Occurrence {
    pub fn pin(&self, column: usize) -> Option<Cell> {
        self.pins.iter().find(|(own, _)| *own == column).map(|(_, cell)| *cell)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    Read,
    Updated,
    Deleted,
    /// The row that an upsert finds in its way.
    Conflicting,
    /// It needs no fence: it stands for a new row, or is in a policy, or in a view that is only inserted into.
    Unread,
}

/// Where the filter belongs that would fence an occurrence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Where,
    Subquery,
    OuterJoin,
    Merge,
    NotMatchedBySource,
    /// Inside the view that the statement names, with the alias and column that a filter would get there by.
    View {
        name: String,
        column: Option<(String, String)>,
    },
}

/// For the message about an occurrence that is not fenced in spite of its table's policies.
#[derive(Clone, Debug)]
pub(super) enum RowSecurity {
    InForce,
    Bypassed { by: Bypass, view_owner: Option<String> },
}

/// Conditions that all hold.
#[derive(Debug, Default)]
pub(super) struct Conjunction {
    pub steps: Vec<Rc<Step>>,
    /// Each is the branches of an OR.
    pub choices: Vec<Vec<Branch>>,
    /// Conditions that may be constantly false, with the cells of the rows that they would then keep out.
    pub voids: Vec<(Never, Range<Cell>)>,
}

#[derive(Debug)]
pub(super) struct Branch {
    pub conditions: Conjunction,
    pub never: Option<Never>,
    /// Those of its subqueries, which no other branch has to prove.
    pub own_cells: Range<Cell>,
}

/// One direction of one equality: if its origins are all the tenant's, so is its target.
#[derive(Debug)]
pub(super) struct Step {
    pub origins: Vec<Origin>,
    pub target: Cell,
    pub comparison: Comparison,
    /// The outer joins that must count as inner ones for it to apply.
    pub gates: Vec<Cell>,
    /// The outer joins whose rows of NULLs it rejects.
    pub rejects: Vec<Cell>,
    /// Why it does not get to its target.
    pub obstacle: Option<Obstacle>,
    pub is_in_or: bool,
    pub span: Span,
}

impl Step {
    /// One that nothing stands in the way of.
    pub fn new(origins: Vec<Origin>, target: Cell, comparison: Comparison) -> Step {
        let (gates, rejects) = Default::default();
        Step { origins, target, comparison, gates, rejects, obstacle: None, is_in_or: false, span: 0..0 }
    }
}

/// How a step's target is compared with values.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Comparison {
    pub family: TypeFamily,
    /// MySQL would compare a text with a number as numbers, and most texts are 0.
    pub refuses_numbers: bool,
    /// With a NULL, `<=>` would find the rows with no tenant, and an outer join's rows of NULLs.
    pub is_null_safe: bool,
    pub may_be_null: bool,
}

/// Where a compared or written value comes from.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    /// A column of the right domain, in the occurrence with that index.
    Occurrence {
        index: usize,
        is_number: bool,
    },
    /// With its index in [`Proof::assumptions`].
    Assumed(usize),
    /// With its index in [`Proof::lazy_loads`].
    Loaded(usize),
    Value(Term),
    /// The tenant of the row that an upsert tried to insert, with its value if that is one term.
    Proposed(Option<Term>),
    Default,
    /// The NULL that an outer join gives where it finds no row. It equals nothing, but it can be written.
    Padding,
    Unproved(Obstacle),
}

/// What defeats a near miss, from the most telling to the least.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    Limit,
    Recursion,
    Modifying,
    Rollup,
    Grouping,
    Window,
    Numbering,
    DistinctOn,
    Number,
    Null,
    Function(String),
    ArrayInString,
    OuterJoin,
    FullJoin,
    Or,
    Subquery,
    NotUnderstood,
    Computed,
    NoEquality,
    /// It is linked to the occurrence with this index, which is not fenced.
    Partner(usize),
    NoValue,
    PlainJoin,
}

#[derive(Debug)]
pub(super) struct LazyLoad {
    /// The parent's key, as [`Key::label`](super::protection::Key::label) gives it.
    pub key: Rc<str>,
    pub term: Term,
    pub family: TypeFamily,
}

/// What a write must meet, besides fencing the rows that it reads.
#[derive(Debug)]
pub(super) struct Demand {
    pub occurrence: usize,
    pub kind: DemandKind,
    /// Fenced if a policy's WITH CHECK sees to it.
    pub checked: Option<Cell>,
    pub span: Span,
}

#[derive(Debug)]
pub(super) enum DemandKind {
    /// One of the owner columns must be given. For each, where its values come from.
    NewRow { columns: Vec<Vec<Origin>>, is_fixture: bool },
    /// A key without the tenant must not find another tenant's row.
    Conflict { key: String, unless: Unless },
    /// The tenant column gets a value, which must be the one that it has.
    Assignment(Vec<Origin>),
}

#[derive(Debug)]
pub(super) enum Unless {
    /// The row that it finds is fenced.
    Fenced,
    /// One of its columns is auto-increment and gets these, which are all NULL or DEFAULT.
    Generated(Option<Vec<Origin>>),
}

/// A problem that no value can change.
#[derive(Debug)]
pub(super) enum Certain {
    Unanalysed { table: Rc<Table>, reason: String },
    Truncated(Rc<Table>),
}
