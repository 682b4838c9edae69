//! The planner's switches and memory.

use query_audit_shared::engine::Engine;

use crate::advise::case::Case;
use crate::advise::plan::Plan;
use crate::advise::server::Settings;

const MEGABYTES: [u64; 2] = [16, 64];
/// From 12 tables on, PostgreSQL stops searching and guesses.
const MOST_TABLES_TO_ORDER: usize = 11;

/// Each group is raised together.
const MYSQL_MEMORY: [&[&str]; 3] =
    [&["sort_buffer_size"], &["join_buffer_size"], &["tmp_table_size", "max_heap_table_size"]];
/// Those that MySQL has no hint of its own for, here.
const MYSQL_SWITCHES: &[&str] =
    &["prefer_ordering_index", "index_merge", "subquery_to_derived", "condition_fanout_filter"];
#[rustfmt::skip]
const MARIADB_SWITCHES: &[&str] = &[
    "semijoin", "materialization", "firstmatch", "loosescan", "exists_to_in", "derived_merge", "derived_with_keys",
    "split_materialized", "index_merge", "index_merge_sort_intersection", "rowid_filter", "mrr", "subquery_cache",
];
/// No join buffers, hash joins, and batched key access.
const JOIN_CACHE_LEVELS: [&str; 3] = ["0", "4", "8"];

pub fn for_statement(case: &Case, plan: &Plan, current: &Settings) -> Vec<Settings> {
    let engine = case.statement.shape.server.engine;
    let groups = if engine.is_postgres() { postgres(plan, current) } else { mysql(engine, current) };
    let is_change = |(name, value): (&String, &String)| {
        current.get(name).is_some_and(|now| match (bytes(name, value), now.parse::<u64>()) {
            (Some(wanted), Ok(now)) => wanted > now * if engine.is_postgres() { 1024 } else { 1 },
            _ => now != value,
        })
    };
    groups.into_iter().filter(|group| group.iter().any(is_change)).collect()
}

/// For a setting of memory.
pub fn bytes(name: &str, value: &str) -> Option<u64> {
    match name {
        "work_mem" => Some(value.strip_suffix("MB")?.parse::<u64>().ok()? << 20),
        _ if MYSQL_MEMORY.concat().contains(&name) => value.parse().ok(),
        _ => None,
    }
}

fn set(names: &[&str], value: impl ToString) -> Settings {
    names.iter().map(|name| (name.to_string(), value.to_string())).collect()
}

pub fn no_jit() -> Settings {
    set(&["jit"], "off")
}

fn flipped(state: &str) -> &'static str {
    if state == "on" { "off" } else { "on" }
}

fn postgres(plan: &Plan, current: &Settings) -> Vec<Settings> {
    let switches = current.iter().filter(|(name, _)| name.starts_with("enable_"));
    let mut all: Vec<_> = switches.map(|(name, state)| set(&[name], flipped(state))).collect();
    all.extend(MEGABYTES.map(|size| set(&["work_mem"], format!("{size}MB"))));
    // The plan has the tables under views too, but lacks those that the planner removed.
    let tables = plan.steps.iter().filter(|step| !step.is_plumbing()).count();
    let limits = ["join_collapse_limit", "from_collapse_limit"];
    if limits.iter().any(|name| current.get(*name).and_then(|now| now.parse().ok()).is_some_and(|now| tables > now)) {
        all.push(set(&limits, tables.min(MOST_TABLES_TO_ORDER)));
    }
    all.extend([
        set(&limits[..1], 1),
        set(&limits, 1),
        set(&["random_page_cost"], 1.1),
        set(&["max_parallel_workers_per_gather"], 0),
        no_jit(),
    ]);
    all
}

fn mysql(engine: Engine, current: &Settings) -> Vec<Settings> {
    let wanted = if engine == Engine::MariaDb { MARIADB_SWITCHES } else { MYSQL_SWITCHES };
    let switches = current.get("optimizer_switch").into_iter().flat_map(|all| all.split(','));
    let switches = switches.filter_map(|switch| switch.split_once('=')).filter(|(name, _)| wanted.contains(name));
    let mut all: Vec<_> =
        switches.map(|(name, state)| set(&["optimizer_switch"], format!("{name}={}", flipped(state)))).collect();
    all.extend(JOIN_CACHE_LEVELS.map(|level| set(&["join_cache_level"], level)));
    all.extend(MYSQL_MEMORY.iter().flat_map(|names| MEGABYTES.map(|size| set(names, size << 20))));
    all
}
