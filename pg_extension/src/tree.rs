//! The server's query trees: which tables they use, and what they are as SQL.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::PgSqlErrorCode::ERRCODE_INTERNAL_ERROR;
use pgrx::PgTryBuilder;
use pgrx::pg_sys::{self, List, Node, NodeTag, Oid, Query, RTEKind, RangeTblEntry, ResourceOwner};

use crate::server;

/// # Safety
/// As for [`each_node`].
pub unsafe fn each_query(tree: *mut Node, mut visit: impl FnMut(&mut Query)) {
    // SAFETY: the caller's promise, and the tag tells the node's type.
    unsafe {
        each_node(tree, |node| {
            if (*node).type_ == NodeTag::T_Query {
                visit(&mut *node.cast());
            }
        });
    }
}

/// Visits all but the constants of a tree, the outer nodes first. The walk keeps its own stack, so the server's
/// walkers never call anything of ours that could fail.
///
/// # Safety
/// `tree` is null, an expression or an analysed query.
pub unsafe fn each_node(tree: *mut Node, mut visit: impl FnMut(*mut Node)) {
    unsafe extern "C-unwind" fn note(node: *mut Node, pending: *mut c_void) -> bool {
        // SAFETY: the walkers pass a node or null, and our context.
        unsafe {
            if node.as_ref().is_some_and(|node| node.type_ != NodeTag::T_Const) {
                (*pending.cast::<Vec<*mut Node>>()).push(node);
            }
        }
        false
    }
    let mut pending = Vec::from_iter((!tree.is_null()).then_some(tree));
    while let Some(node) = pending.pop() {
        visit(node);
        let context = (&raw mut pending).cast();
        // SAFETY: the caller's promise, and the tag tells the node's type.
        unsafe {
            if (*node).type_ == NodeTag::T_Query {
                pg_sys::query_tree_walker(node.cast(), Some(note), context, 0);
            } else if (*node).type_ != NodeTag::T_Var {
                pg_sys::expression_tree_walker(node, Some(note), context);
            }
        }
    }
}

/// The table or view of a range table's entry. From PostgreSQL 16, a view is a subquery that keeps its OID.
pub fn relation_of(entry: &RangeTblEntry) -> Option<Oid> {
    let may_have_one = matches!(entry.rtekind, RTEKind::RTE_RELATION | RTEKind::RTE_SUBQUERY);
    (may_have_one && entry.relid != Oid::INVALID).then_some(entry.relid)
}

pub fn alias(entry: &RangeTblEntry) -> String {
    // SAFETY: an entry's `eref` is null or valid, with a C string.
    unsafe { entry.eref.as_ref().map_or_else(String::new, |names| server::string(names.aliasname)) }
}

/// # Safety
/// As for [`each_query`].
pub unsafe fn relations(tree: *mut Node) -> Vec<Oid> {
    let mut found = Vec::new();
    // SAFETY: the caller's promise.
    unsafe { each_query(tree, |query| found.extend(server::nodes(query.rtable).filter_map(relation_of))) };
    found
}

/// The server's deparser locks each table that it meets until the transaction ends, and scribbles on its input. So
/// it gets a copy, and an owner of its own for the locks. None if it would have to wait for one, or gives up.
///
/// # Safety
/// `expression` is valid in `context`, which is null or from `deparse_context_for`. Call it inside a transaction.
unsafe fn deparse<'a>(expression: *const Node, context: *mut List) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise. The text lives as long as the current memory context.
    unsafe {
        let (copy, _locks) = (copy(expression), OwnLocks::new());
        let lock = |table| pg_sys::ConditionalLockRelationOid(table, pg_sys::AccessShareLock as i32);
        let is_locked = relations(copy).into_iter().all(lock);
        let sql = || Some(server::bytes(pg_sys::deparse_expression(copy, context, false, false)));
        // It is made for trees that have not been rewritten. What it holds when it gives up goes with the owner.
        is_locked.then(|| PgTryBuilder::new(sql).catch_when(ERRCODE_INTERNAL_ERROR, |_| None).execute())?
    }
}

/// # Safety
/// `tree` is null or a node.
pub unsafe fn copy<T>(tree: *const T) -> *mut T {
    // SAFETY: the caller's promise.
    unsafe { pg_sys::copyObjectImpl(tree.cast()).cast() }
}

/// # Safety
/// `expression` is about that table, which is locked.
pub unsafe fn expression_sql<'a>(expression: *const Node, table: Oid) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { deparse(expression, pg_sys::deparse_context_for(pg_sys::get_rel_name(table), table)) }
}

/// Names have a schema where the search path would not find them.
///
/// # Safety
/// `query` is analysed, and is no utility statement. Call it inside a transaction.
pub unsafe fn query_sql<'a>(query: *const Query) -> Option<&'a [u8]> {
    // PostgreSQL 14 exports no function for a whole query, and `pg_get_viewdef` would run one of its own.
    let mut subquery = pg_sys::SubLink {
        subLinkType: pg_sys::SubLinkType::EXPR_SUBLINK,
        subselect: query.cast_mut().cast(),
        ..Default::default()
    };
    subquery.xpr.type_ = NodeTag::T_SubLink;
    // SAFETY: the caller's promise.
    unsafe { deparse((&raw const subquery).cast(), null_mut()) }?.strip_prefix(b"(")?.strip_suffix(b")")
}

/// The locks that are taken while this lives go with it.
struct OwnLocks {
    outer: ResourceOwner,
    own: ResourceOwner,
}

impl OwnLocks {
    /// # Safety
    /// Call it inside a transaction.
    unsafe fn new() -> OwnLocks {
        // SAFETY: a transaction has an owner.
        unsafe {
            let outer = pg_sys::CurrentResourceOwner;
            let own = pg_sys::ResourceOwnerCreate(outer, c"query_audit".as_ptr());
            pg_sys::CurrentResourceOwner = own;
            OwnLocks { outer, own }
        }
    }
}

impl Drop for OwnLocks {
    fn drop(&mut self) {
        use pg_sys::ResourceReleasePhase::*;
        // SAFETY: made by `new`, and deleted once. After an error, the transaction's abort does that.
        unsafe {
            pg_sys::CurrentResourceOwner = self.outer;
            if !std::thread::panicking() {
                for phase in [RESOURCE_RELEASE_BEFORE_LOCKS, RESOURCE_RELEASE_LOCKS, RESOURCE_RELEASE_AFTER_LOCKS] {
                    pg_sys::ResourceOwnerRelease(self.own, phase, false, false);
                }
                pg_sys::ResourceOwnerDelete(self.own);
            }
        }
    }
}
