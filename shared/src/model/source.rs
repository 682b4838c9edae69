//! What a block takes its rows from.

use std::rc::Rc;

use super::indexes::IndexShape;
use super::{BlockId, Restriction, Span};
use crate::schema::{Column, Table, TableKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceId(pub(super) usize);

/// One use of a table, or of anything else that gives rows.
#[derive(Debug)]
pub struct Source {
    pub id: SourceId,
    pub block: BlockId,
    pub kind: SourceKind,
    /// What the statement calls it: its alias, or else its name.
    pub alias: String,
    pub span: Span,
    /// The conditions that narrow its rows, wherever in the statement they stand.
    pub restrictions: Vec<Restriction>,
    /// An outer join may give NULLs in its place.
    pub optional: bool,
    /// The block's locking clause covers it.
    pub locked: bool,
    pub has_index_hint: bool,
    /// TABLESAMPLE, or something that was not understood, may narrow its rows.
    pub(super) doubtful: bool,
    /// Its columns, as the statement knows them, unless its table's facts give them.
    pub(super) column_names: Vec<String>,
    /// One for each index of its table.
    pub(super) indexes: Vec<IndexShape>,
}

#[derive(Debug)]
pub enum SourceKind {
    /// A table or view, of any kind.
    Table(Rc<Table>),
    /// A derived table or a CTE.
    Derived(BlockId),
    /// A function, or a table that the server did not resolve. Any name may be one of its columns.
    Unknown,
}

impl Source {
    /// The application's table or view that it is.
    pub fn table(&self) -> Option<&Rc<Table>> {
        match &self.kind {
            SourceKind::Table(table) if table.kind != TableKind::System => Some(table),
            _ => None,
        }
    }

    /// The same, if it is an ordinary table, whose indexes are known and worth having.
    pub fn base_table(&self) -> Option<&Rc<Table>> {
        self.table().filter(|table| table.kind == TableKind::Table)
    }

    pub fn derived(&self) -> Option<BlockId> {
        if let SourceKind::Derived(block) = self.kind { Some(block) } else { None }
    }

    pub(super) fn known_columns(&self) -> &[Column] {
        if let SourceKind::Table(table) = &self.kind { &table.columns } else { &[] }
    }
}
