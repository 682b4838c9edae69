//! Gives a text to the statements of a BEGIN ATOMIC function, which the server keeps only as trees.
//!
//! Such a statement's source is empty, so its place there means nothing. Its length is free to say which of our
//! texts is its own, and the server copies that to the plan.

use std::cell::RefCell;
use std::collections::BTreeMap;

use pgrx::pg_sys::{self, CmdType, Oid, Query, RTEKind, RangeTblEntry};

use crate::backend::OneThread;
use crate::{server, tree};

/// The server's own mark for a place that is not known. It then ignores the length.
const NO_PLACE: i32 = -1;

/// A plan may outlive anything but the process, so they are never freed. Each is kept once.
struct Texts {
    numbered: Vec<&'static [u8]>,
    numbers: BTreeMap<&'static [u8], i32>,
}

static TEXTS: OneThread<RefCell<Texts>> =
    OneThread(RefCell::new(Texts { numbered: Vec::new(), numbers: BTreeMap::new() }));

/// Empty for a statement that [`give_text`] has not seen.
#[cold]
pub fn text(location: i32, length: i32) -> &'static [u8] {
    let index = (length as usize).checked_sub(1).filter(|_| location == NO_PLACE);
    index.and_then(|index| TEXTS.0.borrow().numbered.get(index).copied()).unwrap_or_default()
}

/// # Safety
/// `query` is about to be planned, and its source is empty.
#[cold]
pub unsafe fn give_text(query: &mut Query) -> Option<()> {
    // SAFETY: the caller's promise.
    let sql = unsafe { tree::query_sql(as_written(query)) }?;
    let texts = &mut *TEXTS.0.borrow_mut();
    let number = texts.numbers.get(sql).copied().unwrap_or_else(|| {
        let kept = &*sql.to_vec().leak();
        texts.numbered.push(kept);
        *texts.numbers.entry(kept).or_insert(texts.numbered.len() as i32)
    });
    (query.stmt_location, query.stmt_len) = (NO_PLACE, number);
    Some(())
}

/// A copy in which views have their names again.
///
/// # Safety
/// `query` has been rewritten.
unsafe fn as_written(query: &Query) -> *mut Query {
    // SAFETY: the caller's promise, and only the copy is changed.
    unsafe {
        let copy = tree::copy(query);
        tree::each_query(copy.cast(), |query| {
            query.isReturn = false;
            let entries = query.rtable.as_ref().map_or(0, |list| list.length);
            for index in 0..entries {
                let entry = &mut *(*(*query.rtable).elements.add(index as usize)).ptr_value.cast::<RangeTblEntry>();
                if let Some(view) = expanded_view(entry) {
                    (entry.rtekind, entry.relid, entry.relkind) =
                        (RTEKind::RTE_RELATION, view, pg_sys::RELKIND_VIEW as _);
                    (entry.subquery, entry.inh) = (std::ptr::null_mut(), true);
                }
                // The table under an updatable view is the target now, and no longer in a FROM.
                entry.inFromCl &= query.commandType == CmdType::CMD_SELECT || index + 1 != query.resultRelation;
            }
        });
        copy
    }
}

/// # Safety
/// `entry` is valid.
unsafe fn expanded_view(entry: &RangeTblEntry) -> Option<Oid> {
    // SAFETY: the caller's promise.
    let subquery = unsafe { entry.subquery.as_ref() }.filter(|_| entry.rtekind == RTEKind::RTE_SUBQUERY)?;
    // Until PostgreSQL 16, the view is the first entry of its own query, in no FROM.
    // SAFETY: as above.
    let first = || unsafe { server::nodes::<RangeTblEntry>(subquery.rtable) }.next().filter(|first| !first.inFromCl);
    let is_view = |first: &&RangeTblEntry| first.relkind as u8 == pg_sys::RELKIND_VIEW;
    tree::relation_of(entry).or_else(|| first().filter(is_view).and_then(tree::relation_of))
}
