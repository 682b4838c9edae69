//! One use of a table, and the row that it names.

use std::rc::Rc;

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::hash_of;
use crate::model::{Expr, Filter, Kind, Query, Source, Test};
use crate::rules::Call;
use crate::schema::Table;

/// The same for every version of a table's facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(u64);

impl TableId {
    pub fn new(schema: &str, name: &str) -> TableId {
        TableId(hash_names([schema, name]))
    }

    pub fn of(table: &Table) -> TableId {
        TableId::new(&table.schema, &table.name)
    }
}

fn hash_names<'a>(names: impl IntoIterator<Item = &'a str>) -> u64 {
    names.into_iter().fold(0, |hash, name| xxh3_64_with_seed(name.as_bytes(), hash))
}

/// A row, by the values of one unique key. Another key gives the same row another name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pub table: TableId,
    /// The hash of the key's columns.
    pub key: u64,
    pub values: u64,
}

/// `column = ?`, `column IN (...)` or `column = ANY(?)`.
#[derive(Debug)]
pub struct Lookup {
    pub column: String,
    pub slot: usize,
    pub is_list: bool,
}

impl Lookup {
    fn of(query: &Query, filter: &Filter) -> Option<Lookup> {
        let (&[slot], Test::Equal | Test::List) = (&filter.slots[..], filter.test) else { return None };
        Some(Lookup { column: query.column_name(filter.column).to_owned(), slot, is_list: filter.test == Test::List })
    }
}

#[derive(Debug)]
pub struct TableUse {
    pub table: Rc<Table>,
    pub id: TableId,

    pub lookups: Vec<Lookup>,
    /// How many conditions narrow its rows, lookups included.
    pub conditions: usize,
    /// The columns that the statement's result is made from.
    pub selected: Vec<String>,
    pub is_locked: bool,
    /// The lookups that cover a unique key.
    pub key: SmallVec<[Lookup; 1]>,
    key_hash: u64,
}

impl TableUse {
    /// `results` are the expressions of the statement's select list.
    pub(super) fn of(query: &Query, source: &Source, table: &Rc<Table>, results: &[&Expr]) -> TableUse {
        let key = query.row_key(source.id).unwrap_or_default();
        let key: SmallVec<[Lookup; 1]> =
            key.iter().map(|filter| Lookup::of(query, filter)).collect::<Option<_>>().unwrap_or_default();
        let columns = results.iter().flat_map(|result| result.columns()).map(|column| query.origin(column));
        let mut selected: Vec<_> = columns.filter(|column| column.source == source.id).collect();
        selected.sort_unstable();
        selected.dedup();
        // A row comparison is one condition for each of its columns.
        let width = |condition: &Expr| {
            condition.args.first().filter(|first| first.kind == Kind::Row).map_or(1, |row| row.args.len())
        };
        TableUse {
            table: table.clone(),
            id: TableId::of(table),

            lookups: query.filters(source.id).filter_map(|filter| Lookup::of(query, &filter)).collect(),
            conditions: source.restrictions.iter().map(|restriction| width(&restriction.condition)).sum(),
            selected: selected.into_iter().map(|column| query.column_name(column).to_owned()).collect(),
            is_locked: source.locked,
            key_hash: hash_names(key.iter().map(|lookup| lookup.column.as_str())),
            key,
        }
    }

    /// The one row that a call names by a unique key, if the server passed its values.
    pub fn row(&self, call: &Call) -> Option<Row> {
        let values = || self.key.iter().map(|lookup| call.value(lookup.slot));
        let is_named = !self.key.is_empty() && values().all(|value| value.is_known() && !value.has_null());
        is_named.then(|| Row { table: self.id, key: self.key_hash, values: hash_of(values()) })
    }

    pub fn lookup(&self, column: &str) -> Option<&Lookup> {
        self.lookups.iter().find(|lookup| lookup.column == column)
    }
}
