//! SQL functions that the planner makes part of their caller's query, so that their bodies never run on their own.
//!
//! A plan knows such a function only by a hash. The one hook that learns its OID is the question that the planner
//! asks before it inlines: whether an extension wants to watch the function's calls.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use pgrx::pg_sys::{self, Node, NodeTag, Oid, PlanInvalItem, PlannedStmt, Query, SysCacheIdentifier::PROCOID};
use query_audit_shared::capture::{Fragment, Operation, ValueKey, split_statements};

use crate::backend::OneThread;
use crate::server::{self, CachedRow};
use crate::tree;

const SQL_LANGUAGE: u32 = 14;

static NEXT: OneThread<Cell<pg_sys::needs_fmgr_hook_type>> = OneThread(Cell::new(None));
/// Those that the server has asked about since a statement was last bound.
static ASKED: OneThread<RefCell<BTreeSet<u32>>> = OneThread(RefCell::new(BTreeSet::new()));

pub unsafe fn install() {
    // SAFETY: see `hooks::install`.
    NEXT.0.set(unsafe { (&raw mut pg_sys::needs_fmgr_hook).replace(Some(needs_hook)) });
}

unsafe extern "C-unwind" fn needs_hook(function: Oid) -> bool {
    if let Ok(mut asked) = ASKED.0.try_borrow_mut() {
        asked.insert(function.to_u32());
    }
    // SAFETY: it gets the hook's own argument.
    NEXT.0.get().is_some_and(|next| unsafe { next(function) })
}

/// The functions that this connection has met, by their hash.
#[derive(Default)]
pub struct Functions(foldhash::HashMap<u32, Oid>);

impl Functions {
    /// The title and body of each function that `plan` has inlined. The few that only could have been are judged twice.
    ///
    /// # Safety
    /// `plan` is valid. Call it inside a transaction.
    pub unsafe fn inlined_in(&mut self, plan: &PlannedStmt, key: ValueKey) -> Vec<(String, Fragment)> {
        for function in ASKED.0.take().into_iter().map(Oid::from) {
            let (cache, none) = (PROCOID as i32, pg_sys::Datum::null());
            // SAFETY: it only hashes the OID.
            self.0.insert(unsafe { pg_sys::GetSysCacheHashValue(cache, function.into(), none, none, none) }, function);
        }
        // SAFETY: the caller's promise.
        let used = unsafe { server::nodes::<PlanInvalItem>(plan.invalItems) };
        let used = used.filter(|item| item.cacheId == PROCOID as i32).filter_map(|item| self.0.get(&item.hashValue));
        let used: BTreeSet<_> = used.map(|function| function.to_u32()).collect();
        used.into_iter().filter_map(|function| inlinable_body(function.into(), key)).collect()
    }
}

/// A scalar function is inlined only if it reads no table.
fn inlinable_body(function: Oid, key: ValueKey) -> Option<(String, Fragment)> {
    let (row, syntax) = (CachedRow::find(PROCOID, function)?, server::syntax());
    // SAFETY: that is this cache's catalog.
    let form = unsafe { row.form::<pg_sys::FormData_pg_proc>() };
    let is_inlinable = form.prolang.to_u32() == SQL_LANGUAGE
        && form.proretset
        && !(form.proisstrict || form.prosecdef || form.provolatile as u8 == pg_sys::PROVOLATILE_VOLATILE)
        && row.column(pg_sys::Anum_pg_proc_proconfig).is_none();
    // SAFETY: both columns are text, and the row is pinned.
    let text = |column| row.column(column).map(|text| unsafe { pg_sys::text_to_cstring(text.cast_mut_ptr()) });
    let sql = match is_inlinable.then(|| text(pg_sys::Anum_pg_proc_prosqlbody))? {
        // SAFETY: the column holds the body's tree, of which this makes a copy.
        Some(tree) => unsafe { tree::query_sql(only_query(pg_sys::stringToNode(tree).cast())?) }?,
        // SAFETY: it is a C string.
        None => unsafe { server::bytes(text(pg_sys::Anum_pg_proc_prosrc)?) },
    };
    let statements = split_statements(sql, &syntax).into_iter();
    let mut bodies = statements.map(|statement| Fragment::of_statement(&sql[statement], &syntax, key));
    let body = bodies.next().filter(|body| body.shape.operation == Operation::Select)?;
    let is_alone = bodies.all(|rest| rest.shape.text.is_empty());
    is_alone.then(|| (format!("function {}({})", server::name(&form.proname), parameters(&row, form)), body))
}

/// As in `wanted, $2, VARIADIC rest`. The tenant analysis reads this list, to give the body a call's arguments.
fn parameters(row: &CachedRow, form: &pg_sys::FormData_pg_proc) -> String {
    let column = |number| row.column(number).unwrap_or(pg_sys::Datum::null());
    let (all_names, modes) = (column(pg_sys::Anum_pg_proc_proargnames), column(pg_sys::Anum_pg_proc_proargmodes));
    let mut names = std::ptr::null_mut();
    // SAFETY: it takes these two columns, with 0 for NULL, and the row is pinned.
    let count = unsafe { pg_sys::get_func_input_arg_names(all_names, modes, &raw mut names) };
    let written = (0..i32::from(form.pronargs)).map(|place| {
        // SAFETY: it has made `count` pointers, each null or a C string.
        let name = (place < count).then(|| unsafe { *names.add(place as usize) }).filter(|name| !name.is_null());
        // SAFETY: as above.
        let name = name.map(|name| unsafe { server::string(name) }).filter(|name| !name.contains(['(', ',']));
        let is_variadic = form.provariadic != Oid::INVALID && place + 1 == i32::from(form.pronargs);
        format!("{}{}", if is_variadic { "VARIADIC " } else { "" }, name.unwrap_or_else(|| format!("${}", place + 1)))
    });
    written.collect::<Vec<_>>().join(", ")
}

/// # Safety
/// `body` is a BEGIN ATOMIC body of our own: a query, or a list of one list of them.
unsafe fn only_query(mut body: *mut Node) -> Option<*mut Query> {
    // SAFETY: the caller's promise, and the tag tells a node's type.
    unsafe {
        while body.as_ref()?.type_ == NodeTag::T_List {
            let list = body.cast::<pg_sys::List>();
            body = ((*list).length == 1).then(|| (*(*list).elements).ptr_value.cast())?;
        }
        let query = body.cast::<Query>();
        (*query).isReturn = false;
        ((*query).commandType == pg_sys::CmdType::CMD_SELECT).then_some(query)
    }
}
