//! The SQL of a query that the server has rewritten. Its deparser is made for queries as they were written, so a copy
//! is first put back into such a form.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, CmdType, Oid, Query, RTEKind, RangeTblEntry, TargetEntry};

use crate::catalog::Relation;
use crate::{server, tree};

/// # Safety
/// `query` has been rewritten. Call it inside a transaction.
pub unsafe fn sql<'a>(query: &Query) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise, and only the copy is changed.
    unsafe {
        let copy = tree::copy(query);
        tree::each_query(copy.cast(), |query| name_views(query));
        if query.commandType == CmdType::CMD_INSERT {
            leave_out_defaults(&mut *copy);
            select_rows(&mut *copy);
        }
        tree::query_sql(copy)
    }
}

/// With their places, which start at 1.
///
/// # Safety
/// `query` is a copy of our own, and nothing else refers to its entries while these are used.
unsafe fn entries<'a>(query: &Query) -> impl Iterator<Item = (i32, &'a mut RangeTblEntry)> + use<'a> {
    // SAFETY: the caller's promise.
    (1..).zip(unsafe { server::nodes_mut(query.rtable) })
}

/// # Safety
/// `query` is a copy of our own.
unsafe fn name_views(query: &mut Query) {
    query.isReturn = false;
    // SAFETY: the caller's promise.
    for (place, entry) in unsafe { entries(query) } {
        // SAFETY: as above.
        if let Some(view) = unsafe { expanded_view(entry) } {
            (entry.rtekind, entry.relid, entry.relkind) = (RTEKind::RTE_RELATION, view, pg_sys::RELKIND_VIEW as _);
            (entry.subquery, entry.inh) = (null_mut(), true);
        }
        // Rewriting makes a target of the table under a view, and joins a rule's action to the first target.
        entry.inFromCl = place != query.resultRelation;
    }
}

/// # Safety
/// `entry` is valid.
unsafe fn expanded_view(entry: &RangeTblEntry) -> Option<Oid> {
    // SAFETY: the caller's promise.
    let subquery = unsafe { entry.subquery.as_ref() }.filter(|_| entry.rtekind == RTEKind::RTE_SUBQUERY)?;
    if server::SERVER.major() >= 16 {
        return tree::relation_of(entry);
    }
    // Before that, the view is the first entry of its own query, as `old`, and in no FROM.
    // SAFETY: as above.
    let first = unsafe { server::nodes::<RangeTblEntry>(subquery.rtable) }.next()?;
    let is_view = first.relkind as u8 == pg_sys::RELKIND_VIEW && !first.inFromCl && tree::alias(first) == "old";
    tree::relation_of(first).filter(|_| is_view)
}

/// Rewriting has added a cell for each column that the INSERT leaves to its default.
///
/// # Safety
/// `insert` is a copy of our own, and the transaction has a lock on its target.
unsafe fn leave_out_defaults(insert: &mut Query) -> Option<()> {
    // SAFETY: the caller's promise.
    let (_, target) = unsafe { entries(insert) }.find(|(place, _)| *place == insert.resultRelation)?;
    let (table, mut given) = (Relation::open(target.relid)?, null_mut());
    // SAFETY: as above.
    for cell in unsafe { server::nodes_mut::<TargetEntry>(insert.targetList) } {
        // SAFETY: a cell that is no junk is for a column of the table. Only a client's value has a place in a text.
        let is_default = !cell.resjunk
            && unsafe {
                pg_sys::exprLocation(cell.expr.cast()) < 0
                    && pg_sys::equal(
                        cell.expr.cast(),
                        pg_sys::build_column_default(table.raw(), cell.resno.into()).cast(),
                    )
            };
        if !is_default {
            // SAFETY: the list is new.
            given = unsafe { pg_sys::lappend(given, (&raw mut *cell).cast()) };
        }
    }
    insert.targetList = given;
    Some(())
}

/// The deparser takes an INSERT's one subquery for its rows, cell for cell, and looks at no FROM or WHERE. Rewriting
/// has put the cells in the table's order, and has joined a rule's action to the statement that fired it. So all
/// of that moves into a subquery.
///
/// # Safety
/// `insert` is a copy of our own.
unsafe fn select_rows(insert: &mut Query) {
    // SAFETY: the caller's promise, and every INSERT has a join tree.
    let (rows, from) = unsafe { (&mut *tree::copy(insert), &mut *insert.jointree) };
    (rows.commandType, rows.resultRelation) = (CmdType::CMD_SELECT, 0);
    (rows.onConflict, rows.returningList) = (null_mut(), null_mut());
    let is_one_row = from.fromlist.is_null() && from.quals.is_null();
    // SAFETY: it is null, or the copy's.
    let excluded = unsafe { insert.onConflict.as_ref() }.map(|conflict| conflict.exclRelIndex);
    let mut target = null_mut();
    // SAFETY: the caller's promise.
    for (place, entry) in unsafe { entries(insert) } {
        if place == insert.resultRelation {
            target = entry;
        } else if Some(place) != excluded {
            // It keeps its place, but gives up its name, or the deparser would find another for it in `rows`.
            (entry.rtekind, entry.alias) = (RTEKind::RTE_RESULT, null_mut());
            // SAFETY: every entry has its names, and nothing writes to this one.
            unsafe { (*entry.eref).aliasname = c"*RESULT*".as_ptr().cast_mut() };
        }
    }
    if !is_one_row {
        (from.fromlist, from.quals, insert.cteList) = (null_mut(), null_mut(), null_mut());
        // SAFETY: every INSERT has a target, whose entry serves as a pattern.
        let source = unsafe { &mut *tree::copy(target) };
        (source.rtekind, source.relid, source.subquery) = (RTEKind::RTE_SUBQUERY, Oid::INVALID, rows);
        // SAFETY: the list is the copy's.
        insert.rtable = unsafe { pg_sys::lappend(insert.rtable, (&raw mut *source).cast()) };
    }
}
