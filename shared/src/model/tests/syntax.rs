//! Valid SQL that sqlparser alone rejects or misreads. Each statement's `{filter}` is a filter that must stay in sight.

use super::model;
use crate::engine::Engine;
use crate::model::Test;

fn check(engine: Engine, statements: &str) {
    let lost: Vec<_> = (statements.lines().filter(|line| !line.is_empty()))
        .filter(|line| {
            let (statement, _) =
                crate::rules::testing::Shop::new(engine).statement(&line.replace("{filter}", "status = 'a'"));
            let Ok(query) = &statement.query else { return true };
            let mut filters = query.tables_read().flat_map(|(source, _)| query.filters(source.id));
            !filters.any(|filter| filter.test == Test::Equal && query.column_name(filter.column) == "status")
        })
        .collect();
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
fn postgres_filters_stay_in_sight() {
    check(Engine::Postgres, include_str!("postgres.sql"));
}

#[test]
fn mysql_filters_stay_in_sight() {
    check(Engine::MySql, include_str!("mysql.sql"));
}

#[test]
fn a_dropped_part_proves_no_absence() {
    let (query, values) = model(Engine::Postgres, "DELETE FROM orders WHERE total = 1 AND id IS OF (int)");
    assert!(query.partial && !query.access(&values).is_scanned(&query.sources[0]));
    let (query, values) = model(Engine::Postgres, "DELETE FROM orders WHERE true IS OF (bool)");
    assert!(!query.is_unrestricted(query.root().unwrap(), &values));
}
