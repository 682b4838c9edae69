use super::*;
use crate::engine::Engine;
use crate::rules::testing::Shop;

fn model(engine: Engine, sql: &str) -> (Query, Vec<crate::capture::Value>) {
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
