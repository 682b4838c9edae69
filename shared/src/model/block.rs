//! The blocks of a statement.

use std::ops::Range;

use super::{ColumnRef, Expr, SourceId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub(super) usize);

/// One SELECT, VALUES list, set operation or write.
#[derive(Debug)]
pub struct Block {
    pub id: BlockId,
    pub kind: BlockKind,
    pub role: Role,
    pub parent: Option<BlockId>,
    /// In the order written. A write's target comes first, unless MySQL's statement puts it elsewhere.
    pub sources: Vec<SourceId>,
    /// Each comes after the joins under it.
    pub joins: Vec<Join>,
    /// Its WHERE.
    pub filter: Option<Expr>,
    /// The select list or RETURNING, with `*` spelled out. For a set operation, the first arm's.
    pub outputs: Vec<Output>,
    pub distinct: bool,
    pub distinct_on: Vec<Expr>,
    /// Aliases and positions are replaced by what they name, here and in `order_by`.
    pub group_by: Vec<Expr>,
    /// It has ROLLUP, CUBE or GROUPING SETS.
    pub rolls_up: bool,
    pub having: Option<Expr>,
    pub order_by: Vec<SortKey>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub lock: Option<Lock>,
    /// The rows of VALUES. Rows that read the same are one, as in the shape.
    pub rows: Vec<Vec<Expr>>,
    /// What an UPDATE, a DELETE, an INSERT or a MERGE writes to.
    pub targets: Vec<SourceId>,
    /// Those of an UPDATE, an upsert or a MERGE.
    pub assignments: Vec<Assignment>,
    pub insert: Option<Insert>,
    /// A MERGE's clauses, but for those that do nothing.
    pub whens: Vec<When>,
    /// The PARTITION BY of each of its window functions.
    pub window_keys: Vec<Vec<Expr>>,
    /// What has no field of its own: a table function's arguments, the conditions of an upsert and of MERGE's WHENs.
    pub other: Vec<Expr>,
    /// The sources outside it that it refers to.
    pub correlated_with: Vec<SourceId>,
    /// It is a subquery in its parent's select list.
    pub in_select_list: bool,
    /// It is an IN or EXISTS subquery, negated or not, that is a conjunct of WHERE or ON.
    pub is_joined: bool,
    /// It is that, and negated.
    pub is_anti_joined: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Select,
    Values,
    /// A chain of UNION, INTERSECT and EXCEPT.
    SetOperation {
        arms: Vec<BlockId>,
        has_union_distinct: bool,
    },
    Insert,
    Update,
    Delete,
    Merge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The statement itself, or the query of a cursor.
    Outermost,
    /// The query in COPY, EXPLAIN ANALYZE, CREATE TABLE AS or SET, whose rows no application reads.
    Embedded,
    Derived {
        lateral: bool,
    },
    Cte {
        recursive: bool,
        materialized: bool,
    },
    Arm,
    InsertSource,
    Exists,
    In,
    /// Any other subquery in an expression.
    Scalar,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Option<String>,
    pub expr: Expr,
    /// It comes from `*` or `t.*`.
    pub starred: bool,
}

#[derive(Clone, Debug)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    /// As NULLS FIRST or NULLS LAST says.
    pub nulls_first: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    /// Its operands, as places in the block's `sources`.
    pub left: Range<usize>,
    pub right: Range<usize>,
    /// USING and NATURAL are written out as equalities.
    pub on: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Comma,
    Cross,
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug)]
pub struct Lock {
    /// FOR UPDATE and FOR NO KEY UPDATE, as against the shared forms.
    pub exclusive: bool,
    pub wait: Wait,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Forever,
    NoWait,
    SkipLocked,
    /// MariaDB's `WAIT n`.
    Timeout,
}

#[derive(Debug)]
pub struct Assignment {
    /// None if the table has no such column.
    pub column: Option<ColumnRef>,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Insert {
    /// What each cell of a row goes to: the listed columns, or else all of the table's.
    pub columns: Vec<Option<ColumnRef>>,
    pub lists_columns: bool,
    /// Its VALUES or query. `INSERT ... SET` is VALUES with one row, and DEFAULT VALUES has none.
    pub source: Option<BlockId>,
    pub on_conflict: OnConflict,
    /// The plain columns of the key that ON CONFLICT names, by them or by its constraint.
    pub conflict_key: Vec<ColumnRef>,
    /// The WHERE of DO UPDATE.
    pub conflict_filter: Option<Expr>,
    /// What an upsert calls the row that it tried to insert: `excluded`, or MySQL's alias.
    pub proposed_as: Option<String>,
}

#[derive(Debug)]
pub struct When {
    pub rows: WhenRows,
    pub condition: Option<Expr>,
    /// Its places in the block's `assignments`.
    pub assignments: Range<usize>,
    /// The cells of the row that it inserts.
    pub inserted: Vec<Assignment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenRows {
    Matched,
    /// NOT MATCHED, which inserts.
    OnlyInSource,
    /// NOT MATCHED BY SOURCE.
    OnlyInTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    Fail,
    /// DO NOTHING, and INSERT IGNORE.
    Skip,
    /// DO UPDATE, and ON DUPLICATE KEY UPDATE.
    Update,
    Replace,
}

impl Block {
    pub(super) fn new(id: BlockId, role: Role, parent: Option<BlockId>) -> Block {
        Block {
            id,
            kind: BlockKind::Select,
            role,
            parent,
            sources: Vec::new(),
            joins: Vec::new(),
            filter: None,
            outputs: Vec::new(),
            distinct: false,
            distinct_on: Vec::new(),
            group_by: Vec::new(),
            rolls_up: false,
            having: None,
            order_by: Vec::new(),
            limit: None,
            offset: None,
            lock: None,
            rows: Vec::new(),
            targets: Vec::new(),
            assignments: Vec::new(),
            insert: None,
            whens: Vec::new(),
            window_keys: Vec::new(),
            other: Vec::new(),
            correlated_with: Vec::new(),
            in_select_list: false,
            is_joined: false,
            is_anti_joined: false,
        }
    }

    /// Its WHERE and each ON.
    pub fn conditions(&self) -> impl Iterator<Item = &Expr> {
        self.filter.iter().chain(self.joins.iter().filter_map(|join| join.on.as_ref()))
    }

    /// All of its expressions but its conditions.
    pub fn results(&self) -> impl Iterator<Item = &Expr> {
        (self.outputs.iter().map(|output| &output.expr))
            .chain(self.order_by.iter().map(|key| &key.expr))
            .chain(self.assignments.iter().map(|assignment| &assignment.value))
            .chain([&self.distinct_on, &self.group_by, &self.other].into_iter().chain(&self.rows).flatten())
            .chain([&self.having, &self.limit, &self.offset].into_iter().flatten())
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.conditions().chain(self.results())
    }

    pub fn arms(&self) -> &[BlockId] {
        if let BlockKind::SetOperation { arms, .. } = &self.kind { arms } else { &[] }
    }

    pub fn is_write(&self) -> bool {
        matches!(self.kind, BlockKind::Insert | BlockKind::Update | BlockKind::Delete | BlockKind::Merge)
    }

    pub fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || self.rolls_up
    }

    /// It has GROUP BY or an aggregate.
    pub fn is_aggregated(&self) -> bool {
        self.is_grouped() || self.having.is_some() || self.results().any(Expr::has_aggregate)
    }

    /// It aggregates all of its rows into one.
    pub fn is_one_aggregate(&self) -> bool {
        self.kind == BlockKind::Select && !self.is_grouped() && self.results().any(Expr::has_aggregate)
    }
}
