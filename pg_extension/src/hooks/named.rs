//! Binds a utility statement to the tables that it names. No planner sees them.

use pgrx::pg_sys::{self, Node, NodeTag, Oid, RangeVar};
use query_audit_shared::journal::Ref;
use query_audit_shared::recorder::{Recorder, Text};

use crate::catalog::Relation;
use crate::server;
use crate::tables::Tables;

pub struct Named {
    tables: Vec<Oid>,
    cascades: bool,
}

/// These touch rows, so they need their tables before they run: they may fail half way, or have to be refused.
pub fn touches_rows(tag: NodeTag) -> bool {
    matches!(tag, NodeTag::T_CopyStmt | NodeTag::T_TruncateStmt)
}

impl Named {
    /// None if it names no table that is there.
    ///
    /// # Safety
    /// `statement` gives a node with this tag, if that is of COPY, TRUNCATE, CREATE INDEX or ALTER TABLE.
    pub unsafe fn by(tag: NodeTag, statement: impl FnOnce() -> *mut Node) -> Option<Named> {
        // SAFETY: the caller's promise.
        unsafe {
            let name = match tag {
                NodeTag::T_CopyStmt => (*statement().cast::<pg_sys::CopyStmt>()).relation,
                NodeTag::T_IndexStmt => (*statement().cast::<pg_sys::IndexStmt>()).relation,
                NodeTag::T_AlterTableStmt => (*statement().cast::<pg_sys::AlterTableStmt>()).relation,
                NodeTag::T_TruncateStmt => {
                    let truncate = &*statement().cast::<pg_sys::TruncateStmt>();
                    let tables = server::nodes(truncate.relations).map(find).collect::<Option<_>>()?;
                    return Some(Named { tables, cascades: truncate.behavior == pg_sys::DropBehavior::DROP_CASCADE });
                }
                _ => return None,
            };
            Some(Named { tables: vec![find(name.as_ref()?)?], cascades: false })
        }
    }

    /// For DDL that has run, and holds its lock: the table has held rows.
    pub fn has_pages(&self) -> bool {
        self.tables.iter().filter_map(|&table| Relation::open(table)).any(|table| table.has_pages())
    }

    pub fn bind(self, text: &Text, are_locked: bool, tables: &mut Tables, recorder: &mut Recorder) -> Option<Ref> {
        tables.named(self.tables, self.cascades, are_locked, recorder)?.bind(text, Vec::new(), recorder)
    }
}

fn find(name: &RangeVar) -> Option<Oid> {
    let (lock, missing_ok) = (pg_sys::NoLock as i32, pg_sys::RVROption::RVR_MISSING_OK);
    // SAFETY: inside the transaction of the statement that has this name. It would raise any error itself.
    let table = unsafe { pg_sys::RangeVarGetRelidExtended(name, lock, missing_ok, None, std::ptr::null_mut()) };
    (table != Oid::INVALID).then_some(table)
}
