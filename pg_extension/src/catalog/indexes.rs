//! Reads an index from its catalog rows. Opening it could wait for a lock.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Node, Oid, SysCacheIdentifier};
use query_audit_shared::capture::{Source, normalise};
use query_audit_shared::schema::{Index, IndexKey};

use super::{Relation, column_names, shorts};
use crate::server::{self, CachedRow};
use crate::tree;

/// Columns of `pg_index` that follow its fixed part. PostgreSQL 15 put `indnullsnotdistinct` before them.
const INDEX_KEYS: u32 = if cfg!(feature = "pg14") { 15 } else { 16 };
const INDEX_COLLATIONS: u32 = INDEX_KEYS + 1;
const INDEX_CLASSES: u32 = INDEX_KEYS + 2;
const INDEX_OPTIONS: u32 = INDEX_KEYS + 3;
const INDEX_EXPRESSIONS: u32 = INDEX_KEYS + 4;
const INDEX_PREDICATE: u32 = INDEX_KEYS + 5;

impl Relation {
    pub(super) fn index(&self, oid: Oid) -> Option<Index> {
        let (row, class) =
            (CachedRow::find(SysCacheIdentifier::INDEXRELID, oid)?, CachedRow::find(SysCacheIdentifier::RELOID, oid)?);
        // SAFETY: each row and column is read as the type that its catalog gives it, while the row is pinned.
        let (index, class, [columns, options], [classes, collations], [expressions, predicate]) = unsafe {
            let oids = |vector: Datum| {
                let vector = &*vector.cast_mut_ptr::<pg_sys::oidvector>();
                vector.values.as_slice(vector.dim1 as usize)
            };
            let tree = |text: Datum| pg_sys::stringToNode(pg_sys::text_to_cstring(text.cast_mut_ptr())).cast::<Node>();
            (
                row.form::<pg_sys::FormData_pg_index>(),
                class.form::<pg_sys::FormData_pg_class>(),
                [shorts(row.column(INDEX_KEYS)?), shorts(row.column(INDEX_OPTIONS)?)],
                [oids(row.column(INDEX_CLASSES)?), oids(row.column(INDEX_COLLATIONS)?)],
                [INDEX_EXPRESSIONS, INDEX_PREDICATE].map(|column| row.column(column).map_or(null_mut(), tree)),
            )
        };
        // SAFETY: each is null, or what its column holds: a list of expressions, and one expression.
        let (mut expressions, predicate) = unsafe { (server::nodes::<Node>(expressions.cast()), predicate.as_ref()) };
        // SAFETY: an index's expressions are about its table.
        let normalised = |node: &Node| unsafe { self.normalised(node) };
        let (keys, included) = columns.split_at_checked(index.indnkeyatts as usize)?;
        let key = |(at, &number): (usize, &i16)| IndexKey {
            column: (number != 0).then(|| column_names(self.oid, &[number]).concat()),
            expression: (number == 0).then(|| expressions.next()).flatten().map(normalised),
            operator_class: CachedRow::find(SysCacheIdentifier::CLAOID, classes[at])
                // SAFETY: that is this cache's catalog.
                .map(|row| server::name(unsafe { &row.form::<pg_sys::FormData_pg_opclass>().opcname })),
            collation: (number != 0 && collations[at] != self.collation(number))
                // SAFETY: it returns a C string, or null.
                .then(|| unsafe { server::string(pg_sys::get_collation_name(collations[at])) }),
            prefix: None,
            descending: options[at] & pg_sys::INDOPTION_DESC as i16 != 0,
        };
        Some(Index {
            name: server::name(&class.relname),
            // SAFETY: it returns a C string, or null.
            method: unsafe { server::string(pg_sys::get_am_name(class.relam)) },
            keys: keys.iter().enumerate().map(key).collect(),
            included: column_names(self.oid, included),
            primary: index.indisprimary,
            unique: index.indisunique,
            predicate: predicate.map(normalised),
            unusable: !index.indisvalid,
        })
    }

    fn collation(&self, column: i16) -> Oid {
        let (mut kind, mut modifier, mut collation) = (Oid::INVALID, 0, Oid::INVALID);
        // SAFETY: an indexed column exists.
        unsafe { pg_sys::get_atttypetypmodcoll(self.oid, column, &mut kind, &mut modifier, &mut collation) };
        collation
    }

    /// An index's expression may hold a value, as any DDL may.
    ///
    /// # Safety
    /// `expression` is about this table.
    unsafe fn normalised(&self, expression: *const Node) -> String {
        // SAFETY: the caller's promise.
        let text = unsafe { tree::expression_sql(expression, self.oid) }.unwrap_or_default();
        normalise(text, Source::Client, &server::syntax()).shape.text
    }
}
