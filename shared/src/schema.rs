//! What the server's catalog said about a table when a statement ran. These types are stored in the journal as
//! JSON: a new field needs a default, and an existing one keeps its name and meaning.

use serde::{Deserialize, Serialize};

use crate::capture::{Fragment, Shape};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    /// On MySQL, the database.
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    /// In the table's own order.
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    pub foreign_keys: Vec<ForeignKey>,
    /// For a partition, the name of the table at the root.
    pub partition_of: Option<String>,
    /// For a partition, the schema of that table.
    pub partition_root_schema: Option<String>,
    /// The columns that a partitioned table is split by. A filter on one prunes partitions.
    pub partitioned_by: Vec<String>,
    /// A view's query, if it could be read. Its outputs are `columns` by position, whatever it calls them. Its
    /// names resolve among the tables of the statement that used the view, as that statement's own do.
    pub definition: Option<Fragment>,
    /// The role that a PostgreSQL view reads its tables as: its owner, or None with `security_invoker`.
    pub runs_as: Option<String>,
    /// All that the table has, if row-level security is enabled. [`RowSecurity`] says which were in force.
    pub policies: Vec<Policy>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub name: String,
    pub command: PolicyCommand,
    pub restrictive: bool,
    pub using: Option<Fragment>,
    pub with_check: Option<Fragment>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PolicyCommand {
    #[default]
    All,
    Select,
    Insert,
    Update,
    Delete,
}

/// What a table's row-level security meant for one role when a statement ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowSecurity {
    /// A view's [`Table::runs_as`], or None for the role that ran the statement.
    pub role: Option<String>,
    /// Why it was not in force.
    pub bypass: Option<Bypass>,
    /// The names of the policies that apply to the role. In force with no permissive one, it admits no row.
    pub policies: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bypass {
    Superuser,
    /// The role has BYPASSRLS.
    Attribute,
    /// The role owns the table, and the policies are not forced.
    Owner,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    /// Materialised views too, since they have rows and indexes of their own.
    #[default]
    Table,
    View,
    Temporary,
    /// A foreign table or a sequence, or a table whose facts could not be read: its indexes are unknown.
    Opaque,
    /// Part of a system catalog, or of query_audit. Only its name is recorded.
    System,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Column {
    pub name: String,
    pub family: TypeFamily,
    /// As the server names it, such as `character varying` or `varchar(20)`.
    pub type_name: String,
    pub nullable: bool,
    /// MySQL's, for a string column.
    pub charset: Option<String>,
    /// For a generated column on MySQL, its expression, normalised.
    pub generated_as: Option<String>,
    /// A SELECT of its default, if it has one. Mere constants and a sequence's next value are left out.
    pub default: Option<Shape>,
    /// PostgreSQL's identity and serial columns too.
    pub auto_increment: bool,
    /// MySQL leaves it out of `*`, a NATURAL JOIN and an INSERT that lists no columns.
    pub invisible: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TypeFamily {
    /// MySQL's `TINYINT(1)` and `BIT(1)` too.
    Boolean,
    Integer,
    /// Decimals and floats.
    Decimal,
    Text,
    Binary,
    Enum,
    /// MySQL's SET.
    Set,
    Temporal,
    Uuid,
    Json,
    Array,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Index {
    pub name: String,
    /// In lower case: `btree`, `hash`, `gin`, `gist`, `spgist`, `brin`, `fulltext`, `spatial`, ...
    pub method: String,
    pub keys: Vec<IndexKey>,
    /// The columns of PostgreSQL's INCLUDE.
    pub included: Vec<String>,
    pub primary: bool,
    /// True for the primary key too.
    pub unique: bool,
    /// A partial index's WHERE, normalised.
    pub predicate: Option<String>,
    /// Invalid, invisible or ignored: the planner may not use it.
    pub unusable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IndexKey {
    /// None for an expression.
    pub column: Option<String>,
    /// Normalised, as in `lower(email::text)`.
    pub expression: Option<String>,
    /// PostgreSQL's, such as `int8_ops`, `varchar_pattern_ops` or `gin_trgm_ops`.
    pub operator_class: Option<String>,
    /// PostgreSQL's, where it is not the column's own.
    pub collation: Option<String>,
    /// How many leading characters MySQL indexes, if not all.
    pub prefix: Option<u32>,
    pub descending: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ForeignKey {
    pub name: String,
    pub columns: Vec<String>,
    pub parent_schema: String,
    pub parent_table: String,
    pub parent_columns: Vec<String>,
    /// NOT VALID or NOT ENFORCED: some rows may break it.
    pub not_valid: bool,
}

/// What PostgreSQL's planner said about one use of a table, asked one index at a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannerAnswer {
    /// A partition answers under the name of the table that the statement names.
    pub table: String,
    /// The table's name, if the statement gives it no alias. Subqueries may use one alias twice.
    pub alias: String,
    /// An index serves a filter, with values, with an outer query's columns, or with what equalities imply.
    pub filter_served: bool,
    /// The only way that one does is to read all of a partial index, whose predicate the filters imply.
    pub by_predicate_alone: bool,
    /// The aliases of the other tables in the same query whose rows an index can look this one up by.
    pub join_served_from: Vec<String>,
    /// The planner proved that no row matches, as for `WHERE false`, so the table is not read at all.
    pub never_read: bool,
}
