mod limits;
mod syntax;

use super::*;
use crate::capture::Value;
use crate::engine::Engine;
use crate::rules::testing::Shop;

fn model(engine: Engine, sql: &str) -> (Query, Vec<Value>) {
    let (statement, values) = Shop::new(engine).statement(sql);
    (statement.query.unwrap_or_else(|unparsed| panic!("{sql}: {}", unparsed.reason)), values)
}

#[test]
fn a_key_lookup_names_its_row() {
    let (query, _) = model(Engine::Postgres, "SELECT name FROM customers c WHERE country = 'DE' AND 5 = c.id LIMIT 21");
    let (source, table) = query.tables_read().next().unwrap();
    let key = query.row_key(source.id).unwrap();
    assert_eq!(
        (table.name.as_str(), query.column_name(key[0].column), &key[0].slots[..]),
        ("customers", "id", &[1][..])
    );
    assert!(query.is_single_row(source.id));
}

#[test]
fn single_rows_follow_unique_keys_but_not_lists_or_children() {
    let single = |sql: &str| {
        let (query, _) = model(Engine::MySql, sql);
        query.tables_read().map(|(source, _)| query.is_single_row(source.id)).collect::<Vec<_>>()
    };
    assert_eq!(
        single("SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id IN (1)"),
        [true, true]
    );
    assert_eq!(single("SELECT 1 FROM customers c JOIN orders o ON c.id = o.customer_id WHERE c.id = 1"), [true, false]);
    assert_eq!(single("SELECT 1 FROM orders WHERE id IN (1, 2)"), [false]);
    assert_eq!(single("SELECT 1 FROM (SELECT id AS n FROM orders) d WHERE n = 1"), [true]);
    assert_eq!(single("SELECT 1 FROM orders o LEFT JOIN coupons c ON o.id = 1 AND c.id = 1"), [false, true]);
}

#[test]
fn a_write_is_unrestricted_when_its_where_is_always_true() {
    for (sql, wanted) in [
        ("UPDATE IGNORE orders SET total := 0", true),
        ("DELETE LOW_PRIORITY QUICK FROM orders WHERE 1 = 1 AND TRUE", true),
        ("DELETE FROM orders WHERE id = 1 OR 2 > 1", true),
        ("DELETE FROM orders WHERE id = id", true),
        ("DELETE FROM orders WHERE 'a' = 'a'", true),
        ("DELETE FROM orders WHERE coupon_code = coupon_code", false),
        ("DELETE FROM orders WHERE 1 = 0", false),
        ("DELETE FROM orders LIMIT 5", false),
        ("DELETE o.* FROM orders o JOIN customers c ON c.id = o.customer_id", false),
        ("UPDATE orders o LEFT JOIN customers c ON c.id = o.customer_id SET o.status = c.name", true),
        ("UPDATE orders o, customers c SET o.status = c.name WHERE c.id = o.customer_id", false),
    ] {
        let (query, values) = model(Engine::MySql, sql);
        assert_eq!(query.is_unrestricted(query.root().unwrap(), &values), wanted, "{sql}");
    }
}

#[test]
fn an_insert_has_its_columns_and_row_count() {
    for (sql, rows) in [
        ("INSERT INTO coupons (code, percent_off) VALUES ('a', 1), ('b', DEFAULT), ('c', 3)", 3),
        ("INSERT IGNORE INTO coupons SET code = 'a', percent_off = 1", 1),
    ] {
        let (query, _) = model(Engine::MySql, sql);
        let insert = query.root().unwrap().insert.as_ref().unwrap();
        let source = &query[insert.source.unwrap()];
        assert_eq!(query.column_name(insert.columns[0].unwrap()), "code");
        assert_eq!((query.row_count(source), source.rows[0][0].slot()), (rows, Some(0)));
        assert_eq!(insert.on_conflict == OnConflict::Skip, sql.contains("IGNORE"));
    }
}

#[test]
fn locking_clauses_go_to_their_block_and_tables() {
    let sql = "SELECT 1 FROM orders o, customers c WHERE o.id IN (SELECT id FROM payments) FOR NO KEY UPDATE OF c SKIP LOCKED";
    let (query, _) = model(Engine::Postgres, sql);
    assert_eq!(query.sources.iter().map(|source| source.locked).collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(
        query.root().unwrap().lock.as_ref().map(|lock| (lock.exclusive, lock.wait)),
        Some((true, Wait::SkipLocked))
    );
}

#[test]
fn only_a_statement_that_runs_a_query_has_blocks() {
    let reads_orders = |engine, sql: &str| model(engine, sql).0.tables_read().any(|(_, table)| table.name == "orders");
    for sql in [
        "DECLARE c NO SCROLL CURSOR WITH HOLD FOR SELECT id FROM orders",
        "COPY (SELECT id FROM orders) TO STDOUT",
        "EXPLAIN (ANALYZE, BUFFERS) SELECT id FROM orders",
        "CREATE TEMP TABLE copy (n) AS SELECT id FROM orders WITH DATA",
        "total := (SELECT count(*) FROM orders)",
        "(SELECT count(*) FROM orders) > 0",
        "NOT EXISTS (SELECT FROM orders)",
    ] {
        assert!(reads_orders(Engine::Postgres, sql), "{sql}");
    }
    for sql in [
        "SET @a = 1, @b = (SELECT max(id) FROM orders)",
        "CREATE TABLE copy SELECT id FROM orders",
        "ANALYZE SELECT id FROM orders",
    ] {
        assert!(reads_orders(Engine::MariaDb, sql), "{sql}");
    }
    for sql in [
        "COPY orders FROM STDIN",
        "EXPLAIN SELECT id FROM orders",
        "PREPARE p AS SELECT id FROM orders",
        "CREATE VIEW v AS SELECT id FROM orders",
        "CREATE TABLE copy AS SELECT id FROM orders WITH NO DATA",
        "ANALYZE TABLE orders",
        "DO $$ BEGIN END $$",
    ] {
        assert!(
            [Engine::Postgres, Engine::MariaDb].iter().all(|&engine| model(engine, sql).0.blocks.is_empty()),
            "{sql}"
        );
    }
}

#[test]
fn a_name_that_is_no_column_is_a_value() {
    let (query, _) = model(Engine::Postgres, "UPDATE products SET stock = stock - amount WHERE id = NEW.product_id");
    let update = query.root().unwrap();
    assert!(query.is_single_row(update.targets[0]));
    assert_eq!(update.assignments[0].value.columns().count(), 1);
}

#[test]
fn the_signature_changes_only_with_what_can_change_a_verdict() {
    let signature = |sql: &str| {
        let (query, values) = model(Engine::Postgres, sql);
        query.value_signature(&values)
    };
    let same = |template: &str, one: &str, other: &str| {
        signature(&template.replace('#', one)) == signature(&template.replace('#', other))
    };
    assert!(same("SELECT 1 FROM orders WHERE id = # LIMIT #", "5", "6"));
    assert!(same("UPDATE orders SET status = # WHERE id = 1", "'%a'", "NULL"));
    assert!(!same("SELECT 1 FROM orders WHERE status LIKE #", "'%a'", "'a%'"));
    assert!(!same("SELECT 1 FROM orders OFFSET #", "999", "1000"));
    assert!(!same("SELECT 1 FROM orders WHERE total > 5 AND total > #", "5", "6"));
    assert!(!same("DELETE FROM orders WHERE 'a' = #", "'a'", "'b'"));
}

#[test]
fn spans_cover_whole_expressions() {
    for condition in [
        "(total + ?) * ? > (?)",
        "NOT (status IS NOT NULL)",
        "CAST(total AS numeric(10, 2)) IN (?)",
        "EXTRACT(year FROM placed_at) = lower(?)::int",
        "NOT EXISTS (SELECT ? FROM coupons)",
        "(id, total) IN (SELECT id, percent_off FROM coupons)",
        "CASE WHEN id > ? THEN ? END = ANY (ARRAY[?])",
    ] {
        let (statement, _) = Shop::new(Engine::Postgres)
            .statement(&format!("SELECT id FROM orders WHERE {} LIMIT 1", condition.replace('?', "1")));
        let filter = statement.query.as_ref().unwrap().root().unwrap().filter.as_ref().unwrap();
        assert_eq!(statement.shape.text[filter.span.clone()].to_lowercase(), condition.to_lowercase());
    }
}
