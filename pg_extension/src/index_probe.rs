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
use crate::tree::alias;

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
    // SAFETY: the caller's promise.
    let named = unsafe { named_entry(&*root, (*relation).relid) };
    let mut answer = PlannerAnswer { table: table_name(named.relid), alias: alias(named), ..PlannerAnswer::default() };
    // SAFETY: as above.
    if unsafe { pg_sys::is_dummy_rel(relation) } {
        return Some(PlannerAnswer { never_read: true, ..answer });
    }
    // SAFETY: as above.
    let lists =
        unsafe { [(*relation).indexlist, (*relation).pathlist, (*relation).partial_pathlist, (*relation).ppilist] };
    let saved = Saved { relation, lists, index_scans: global!(enable_indexscan) };
    let [all, .., parameterisations] = saved.lists;
    // SAFETY: paths are made in the planner's memory, on lists that are ours alone.
    let offer = |offered: *mut List, answer: &mut PlannerAnswer| unsafe {
        ((*relation).indexlist, (*relation).pathlist, (*relation).partial_pathlist) = (offered, null_mut(), null_mut());
        (*relation).ppilist = pg_sys::list_copy(parameterisations);
        pg_sys::create_index_paths(root, relation);
        server::nodes::<Path>((*relation).pathlist).for_each(|path| note(&*root, path, narrowing(path), answer));
    };
    // SAFETY: it is the relation's list of indexes, which nothing changes.
    let mut indexes: Vec<IndexOptInfo> = unsafe { server::nodes(all) }.copied().collect();
    let mut all = null_mut();
    for index in &mut indexes {
        // SAFETY: the server calls the field as this type, though some versions declare it with no arguments. The
        // lists are new, and `saved` drops them with every path that points to our copy.
        unsafe {
            (&raw mut index.amcostestimate).cast::<pg_sys::amcostestimate_function>().write(Some(estimate));
            let index = std::ptr::from_mut(index).cast();
            all = pg_sys::lappend(all, index);
            offer(pg_sys::lappend(null_mut(), index), &mut answer);
        }
    }
    // The arms of an OR may need an index each.
    if (!answer.filter_served || answer.by_predicate_alone) && indexes.len() > 1 {
        // SAFETY: a backend has one thread, and `saved` puts it back.
        unsafe { pg_sys::enable_indexscan = false };
        offer(all, &mut answer);
    }
    answer.join_served_from.sort();
    answer.join_served_from.dedup();
    Some(answer)
}

/// Stands in for the index's own estimate, which would run the statement's stable functions once more. The path that
/// narrows most is the cheapest, so the planner keeps it.
unsafe extern "C-unwind" fn estimate(
    _: *mut PlannerInfo,
    path: *mut IndexPath,
    _loops: f64,
    startup_cost: *mut f64,
    total_cost: *mut f64,
    selectivity: *mut f64,
    correlation: *mut f64,
    pages: *mut f64,
) {
    /// Far above the cost of a test's table, and below that of a disabled scan.
    const WHOLE_INDEX: f64 = 1e9;
    // SAFETY: the planner passes a path with its index and clauses, and a place for each result.
    unsafe {
        let share = match narrowing(path.cast()) {
            Narrowing::Keys => 0.001 / server::nodes::<IndexClause>((*path).indexclauses).count() as f64,
            Narrowing::Predicate => 0.1,
            Narrowing::None if is_for_an_arm(path.cast()) && !(*(*path).indexinfo).predOK => 0.001,
            Narrowing::None => 1.0,
        };
        (*startup_cost, *total_cost, *selectivity, *correlation, *pages) = (0.0, WHOLE_INDEX * share, share, 0.0, 1.0);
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

/// What keeps a path from reading the whole table, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Narrowing {
    None,
    /// It reads all of a partial index.
    Predicate,
    Keys,
}

/// IS NOT NULL does not count: it keeps most rows.
///
/// # Safety
/// `path` is a path that the planner made.
unsafe fn narrowing(path: *const Path) -> Narrowing {
    // SAFETY: the tag tells the path's type. Bitmap trees are as deep as the planner itself has recursed.
    unsafe {
        let found = match (*path).type_ {
            NodeTag::T_IndexPath => {
                let path = &*path.cast::<IndexPath>();
                let index = &*path.indexinfo;
                let is_usable = |clause: &IndexClause| {
                    let test = (*clause.rinfo).clause;
                    let is_not_null = (*test).type_ == NodeTag::T_NullTest
                        && (*test.cast::<pg_sys::NullTest>()).nulltesttype == pg_sys::NullTestType::IS_NOT_NULL;
                    !is_not_null && (clause.indexcol == 0 || index.relam != pg_sys::BTREE_AM_OID)
                };
                let by_keys = server::nodes(path.indexclauses).any(is_usable).then_some(Narrowing::Keys);
                by_keys.or((!index.indpred.is_null() && index.predOK).then_some(Narrowing::Predicate))
            }
            NodeTag::T_BitmapHeapPath => Some(narrowing((*path.cast::<pg_sys::BitmapHeapPath>()).bitmapqual)),
            NodeTag::T_BitmapAndPath => server::nodes::<Path>((*path.cast::<pg_sys::BitmapAndPath>()).bitmapquals)
                .map(|arm| narrowing(arm))
                .max(),
            NodeTag::T_BitmapOrPath => server::nodes::<Path>((*path.cast::<pg_sys::BitmapOrPath>()).bitmapquals)
                .map(|arm| if is_for_an_arm(arm) { Narrowing::Keys } else { narrowing(arm) })
                .min(),
            _ => None,
        };
        found.unwrap_or(Narrowing::None)
    }
}

/// A partial index serves an arm of an OR that implies its predicate, with no clause of its own.
///
/// # Safety
/// As for [`narrowing`].
unsafe fn is_for_an_arm(path: *const Path) -> bool {
    // SAFETY: the tag tells the path's type.
    unsafe { (*path).type_ == NodeTag::T_IndexPath && !(*(*path.cast::<IndexPath>()).indexinfo).indpred.is_null() }
}

/// # Safety
/// `path` is one of `root`'s.
unsafe fn note(root: &PlannerInfo, path: &Path, narrowing: Narrowing, answer: &mut PlannerAnswer) {
    if narrowing == Narrowing::None {
        return;
    }
    // SAFETY: it is null, or the planner's.
    let Some(parameters) = (unsafe { path.param_info.as_ref() }) else {
        let had_keys = answer.filter_served && !answer.by_predicate_alone;
        (answer.filter_served, answer.by_predicate_alone) = (true, narrowing == Narrowing::Predicate && !had_keys);
        return;
    };
    // SAFETY: the set is the planner's.
    let after = |member: i32| unsafe { pg_sys::bms_next_member(parameters.ppi_req_outer, member) };
    let members = std::iter::successors(Some(-1), |&member| Some(after(member)).filter(|&next| next >= 0)).skip(1);
    // SAFETY: the members of a path's outer set are in the planner's range table.
    let outer = members.map(|member| unsafe { named_entry(root, member as pg_sys::Index) });
    answer.join_served_from.extend(outer.filter(|entry| entry.rtekind != RTEKind::RTE_JOIN).map(alias));
}
