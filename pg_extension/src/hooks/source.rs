//! Cuts one statement, with its comments, out of the text that the client sent.

use std::ffi::c_char;

use query_audit_shared::capture::{leading_comments_start, only_comments};

use crate::server;

/// How far past a statement's semicolon to look for comments that end the text.
const TRAILER_BYTES: usize = 4096;

/// # Safety
/// `source` is null or a C string that outlives the result, and the numbers are the server's for a statement in it.
#[inline(always)]
pub unsafe fn statement<'a>(source: *const c_char, location: i32, length: i32) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { if location <= 0 && length <= 0 { server::bytes(source) } else { part(source, location, length) } }
}

unsafe fn part<'a>(source: *const c_char, location: i32, length: i32) -> &'a [u8] {
    // SAFETY: a statement's text is read at once.
    if let Some(given) = unsafe { super::textless::text(location, length) } {
        return given;
    }
    let (start, length) = (location.max(0) as usize, length.max(0) as usize);
    // A function with a BEGIN ATOMIC body has locations but no text, so they do not point into it. Only
    // the statement's own end is measured, or a long script would take quadratic time.
    // SAFETY: `strnlen` stops at the string's end, and the bytes before `start` exist unless the text is empty.
    let known = unsafe {
        if source.is_null() || *source == 0 {
            return &[];
        }
        let most = if length == 0 { isize::MAX as usize } else { length + TRAILER_BYTES };
        std::slice::from_raw_parts(source.cast::<u8>(), start + libc::strnlen(source.add(start), most))
    };
    let end = if length == 0 { known.len() } else { known.len().min(start + length) };
    let trailer = known[end..].strip_prefix(b";").unwrap_or_default().trim_ascii();
    let ends_in_comments =
        trailer.starts_with(b"/*") && known.len() < end + TRAILER_BYTES && only_comments(trailer, &server::syntax());
    // From PostgreSQL 18, a statement's location is past the comments before it.
    let start = if start == 0 { 0 } else { leading_comments_start(&known[..start], &server::syntax()) };
    &known[start..if ends_in_comments { known.len() } else { end }]
}
