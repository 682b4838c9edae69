//! Finds the names that a function's statement uses for its variables. Under `#variable_conflict use_variable`, a
//! column may have such a name too.

use std::ffi::c_char;

use pgrx::pg_sys::{NodeTag, Param, Query, Var};
use query_audit_shared::capture::{Written, WrittenKind};

use crate::{server, tree};

/// Those that mean a variable wherever they stand alone.
///
/// # Safety
/// `query` was analysed from `source`.
pub unsafe fn names(query: &mut Query, source: *const c_char) -> Vec<String> {
    let (mut variables, mut columns) = (Vec::new(), Vec::new());
    // SAFETY: the caller's promise, and the tag tells the node's type.
    unsafe {
        tree::each_node((&raw mut *query).cast(), |node| match (*node).type_ {
            NodeTag::T_Param => variables.push((*node.cast::<Param>()).location),
            NodeTag::T_Var => columns.push((*node.cast::<Var>()).location),
            _ => {}
        });
    }
    // Measuring the source for each statement of a long script would take quadratic time.
    // SAFETY: the caller's promise.
    let source = if variables.iter().any(|&at| at >= 0) { unsafe { server::bytes(source) } } else { &[] };
    variables.retain(|&at| source.get(at as usize).is_some_and(|&first| first != b'$'));
    let Some(text) = str::from_utf8(source).ok().filter(|_| !variables.is_empty()) else { return Vec::new() };
    let tokens = Written::all(text, &server::syntax());
    let name_at = |location: i32| {
        let at = tokens.binary_search_by_key(&(location as usize), |token| token.span.start).ok()?;
        match tokens[at].kind {
            _ if tokens.get(at + 1).is_some_and(|next| next.is(".")) => None,
            WrittenKind::Word => Some(tokens[at].text.to_ascii_lowercase()),
            WrittenKind::QuotedName => Some(tokens[at].text.clone()),
            _ => None,
        }
    };
    let columns: foldhash::HashSet<_> = columns.into_iter().filter_map(name_at).collect();
    let mut names: Vec<_> = variables.into_iter().filter_map(name_at).filter(|name| !columns.contains(name)).collect();
    names.sort();
    names.dedup();
    names
}
