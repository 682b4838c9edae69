//! Gives a text to what the server keeps only as a tree: a statement of a BEGIN ATOMIC function, or a rule's action.
//!
//! Such a query has no place in its source, so its length is free to say which of our texts is its own. The server
//! copies that to the plan.

use std::cell::{LazyCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use pgrx::pg_sys::Query;
use query_audit_shared::journal::Loss;

use crate::backend::OneThread;
use crate::rewritten;
use crate::settings::STORE;

/// The server's own mark for a place that is not known. It then ignores the length.
const NO_PLACE: i32 = -1;

/// A rule's action has the values of the statement that fired it, so there may be no end of texts.
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Texts {
    /// How many were forgotten to make room.
    forgotten: usize,
    numbered: Vec<Rc<[u8]>>,
    numbers: HashMap<Rc<[u8]>, usize>,
    bytes: usize,
}

static TEXTS: OneThread<LazyCell<RefCell<Texts>>> = OneThread(LazyCell::new(RefCell::default));

pub fn has_text(location: i32, length: i32) -> bool {
    location == NO_PLACE && length > 0
}

/// None for a statement that [`give_text`] has not seen.
///
/// # Safety
/// The result is not used after the next query is planned.
#[inline]
pub unsafe fn text<'a>(location: i32, length: i32) -> Option<&'a [u8]> {
    let number = has_text(location, length).then_some(length as usize)?;
    let texts = TEXTS.0.borrow();
    let Some(text) = number.checked_sub(texts.forgotten + 1).and_then(|index| texts.numbered.get(index)) else {
        STORE.lose(Loss::TableFacts);
        return Some(&[]);
    };
    // SAFETY: only `give_text` frees it.
    Some(unsafe { &*Rc::as_ptr(text) })
}

/// # Safety
/// `query` is about to be planned.
#[cold]
pub unsafe fn give_text(query: &mut Query) -> Option<()> {
    // SAFETY: the caller's promise.
    let Some(sql) = (unsafe { rewritten::sql(query) }) else {
        STORE.lose(Loss::TableFacts);
        return None;
    };
    let texts = &mut *TEXTS.0.borrow_mut();
    if texts.bytes > MOST_BYTES {
        *texts = Texts { forgotten: texts.forgotten + texts.numbered.len(), ..Texts::default() };
    }
    let number = *texts.numbers.entry(sql.into()).or_insert_with_key(|sql| {
        texts.bytes += sql.len();
        texts.numbered.push(sql.clone());
        texts.forgotten + texts.numbered.len()
    });
    (query.stmt_location, query.stmt_len) = (NO_PLACE, number.try_into().ok()?);
    Some(())
}
