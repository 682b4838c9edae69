//! Asks the planner whether an index can serve a table. The chosen plan cannot tell, since on test-sized tables
//! every planner scans. So each index is offered alone, and the planner's own lists are put back afterwards.

use std::ptr::null_mut;

use pgrx::pg_sys::{
    self, IndexClause, IndexOptInfo, IndexPath, List, NodeTag, Oid, Path, PlannerInfo, RTEKind, RangeTblEntry,
    RelOptInfo,
};
use query_audit_shared::schema::PlannerAnswer;

use crate::catalog::table_name;
use crate::server::{self, global};

/// What the planner had, put back on drop.
struct Saved {
    relation: *mut RelOptInfo,
    lists: [*mut List; 4],
    index_scans: bool,
}

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: the relation outlives the hook that made this.
        unsafe {
            let relation = &mut *self.relation;
            [relation.indexlist, relation.pathlist, relation.partial_pathlist, relation.ppilist] = self.lists;
            pg_sys::enable_indexscan = self.index_scans;
        }
    }
}

/// # Safety
/// The arguments are those of `set_rel_pathlist_hook`.
#[cold]
pub unsafe fn ask(root: *mut PlannerInfo, relation: *mut RelOptInfo, entry: &RangeTblEntry) -> Option<PlannerAnswer> {
    let is_stored = matches!(entry.relkind as u8, pg_sys::RELKIND_RELATION | pg_sys::RELKIND_MATVIEW);
    let is_users = entry.relid.to_u32() >= pg_sys::FirstNormalObjectId;
    if entry.rtekind != RTEKind::RTE_RELATION || !is_stored || !is_users || entry.inh || !entry.tablesample.is_null() {
        return None;
    }
    // SAFETY: the caller's promise. Paths are made in the planner's memory, on lists that are ours alone.
    unsafe {
        let named = named_entry(&*root, (*relation).relid);
        let mut answer =
            PlannerAnswer { table: table_name(named.relid), alias: alias(named), ..PlannerAnswer::default() };
        if pg_sys::is_dummy_rel(relation) {
            return Some(PlannerAnswer { never_read: true, ..answer });
        }
        let lists = [(*relation).indexlist, (*relation).pathlist, (*relation).partial_pathlist, (*relation).ppilist];
        let saved = Saved { relation, lists, index_scans: global!(enable_indexscan) };
        let [indexes, .., parameterisations] = saved.lists;
        let offer = |offered: *mut List, answer: &mut PlannerAnswer| {
            ((*relation).indexlist, (*relation).pathlist, (*relation).partial_pathlist) =
                (offered, null_mut(), null_mut());
            (*relation).ppilist = pg_sys::list_copy(parameterisations);
            pg_sys::create_index_paths(root, relation);
            server::nodes::<Path>((*relation).pathlist)
                .filter(|path| narrows(*path))
                .for_each(|path| note(&*root, path, answer));
        };
        for index in server::nodes::<IndexOptInfo>(indexes) {
            offer(pg_sys::lappend(null_mut(), std::ptr::from_ref(index).cast_mut().cast()), &mut answer);
        }
        // The arms of an OR may need an index each.
        if !answer.filter_served && server::nodes::<IndexOptInfo>(indexes).count() > 1 {
            pg_sys::enable_indexscan = false;
            offer(indexes, &mut answer);
        }
        answer.join_served_from.sort();
        answer.join_served_from.dedup();
        Some(answer)
    }
}

/// The entry of the table that the statement names, for which this one may be a partition.
///
/// # Safety
/// `index` is in the planner's range table.
unsafe fn named_entry(root: &PlannerInfo, mut index: pg_sys::Index) -> &RangeTblEntry {
    // SAFETY: both arrays have an item for each entry, if they exist.
    unsafe {
        while let Some(link) =
            (!root.append_rel_array.is_null()).then(|| (*root.append_rel_array.add(index as usize)).as_ref()).flatten()
            && link.parent_reloid != Oid::INVALID
        {
            index = link.parent_relid;
        }
        &**root.simple_rte_array.add(index as usize)
    }
}

fn alias(entry: &RangeTblEntry) -> String {
    // SAFETY: an entry's `eref` is null or valid, with a C string.
    unsafe { entry.eref.as_ref().map_or_else(String::new, |names| server::string(names.aliasname)) }
}

/// Whether the path reads only part of its index, or of the table. IS NOT NULL does not count: it keeps most rows.
///
/// # Safety
/// `path` is a path that the planner made.
unsafe fn narrows(path: *const Path) -> bool {
    // SAFETY: the tag tells the path's type. Bitmap trees are as deep as the planner itself has recursed.
    unsafe {
        match (*path).type_ {
            NodeTag::T_IndexPath => {
                let path = &*path.cast::<IndexPath>();
                let index = &*path.indexinfo;
                let is_usable = |clause: &IndexClause| {
                    let test = (*clause.rinfo).clause;
                    let is_not_null = (*test).type_ == NodeTag::T_NullTest
                        && (*test.cast::<pg_sys::NullTest>()).nulltesttype == pg_sys::NullTestType::IS_NOT_NULL;
                    !is_not_null && (clause.indexcol == 0 || index.relam != pg_sys::BTREE_AM_OID)
                };
                server::nodes(path.indexclauses).any(is_usable) || (!index.indpred.is_null() && index.predOK)
            }
            NodeTag::T_BitmapHeapPath => narrows((*path.cast::<pg_sys::BitmapHeapPath>()).bitmapqual),
            NodeTag::T_BitmapAndPath => {
                server::nodes::<Path>((*path.cast::<pg_sys::BitmapAndPath>()).bitmapquals).any(|arm| narrows(arm))
            }
            NodeTag::T_BitmapOrPath => server::nodes::<Path>((*path.cast::<pg_sys::BitmapOrPath>()).bitmapquals)
                .all(|arm| narrows(arm) || is_for_an_arm(arm)),
            _ => false,
        }
    }
}

/// A partial index serves an arm of an OR that implies its predicate, with no clause of its own.
///
/// # Safety
/// As for [`narrows`].
unsafe fn is_for_an_arm(path: *const Path) -> bool {
    // SAFETY: the tag tells the path's type.
    unsafe { (*path).type_ == NodeTag::T_IndexPath && !(*(*path.cast::<IndexPath>()).indexinfo).indpred.is_null() }
}

/// # Safety
/// `path` is one of `root`'s.
unsafe fn note(root: &PlannerInfo, path: &Path, answer: &mut PlannerAnswer) {
    // SAFETY: the members of a path's outer set are in the planner's range table.
    unsafe {
        let Some(parameters) = path.param_info.as_ref() else {
            answer.filter_served = true;
            return;
        };
        let next = |&member: &i32| {
            Some(pg_sys::bms_next_member(parameters.ppi_req_outer, member)).filter(|&member| member >= 0)
        };
        let outer = std::iter::successors(next(&-1), next).map(|member| named_entry(root, member as pg_sys::Index));
        answer.join_served_from.extend(outer.filter(|entry| entry.rtekind != RTEKind::RTE_JOIN).map(alias));
    }
}
