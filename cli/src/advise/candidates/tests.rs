use std::rc::Rc;

use query_audit_shared::schema::{Column, Index, IndexKey, Table, TableKind, TypeFamily};

use super::*;
use crate::advise::plan::Step;
use crate::advise::server::{Catalog, Relation};
use crate::advise::testing::syntax;

/// `orders` and `items`, each with only its primary key, and the view `open_orders`.
fn catalog() -> Catalog {
    let relation = |name: &str, columns: &str, definition: Option<&str>| {
        let column = |name: &str| {
            let family = if name == "data" { TypeFamily::Json } else { TypeFamily::Other };
            Column { name: name.into(), family, ..Column::default() }
        };
        let keys = vec![IndexKey { column: Some("id".into()), ..IndexKey::default() }];
        let table = Table {
            name: name.into(),
            kind: if definition.is_some() { TableKind::View } else { TableKind::Table },
            columns: columns.split(' ').map(column).collect(),
            indexes: vec![Index {
                name: "PRIMARY".into(),
                method: "btree".into(),
                unique: true,
                keys,
                ..Index::default()
            }],
            ..Table::default()
        };
        Relation { table: Rc::new(table), visible: true, rows: Some(1e6), definition: definition.map(Into::into) }
    };
    let mut catalog = Catalog::default();
    catalog.relations.extend([
        relation("orders", "id status email placed data", None),
        relation("items", "id order_id sku price", None),
    ]);
    catalog.relations.push(relation(
        "open_orders",
        "id mail",
        Some("SELECT id, email AS mail FROM orders WHERE status = 'open'"),
    ));
    catalog
}

/// What each candidate is on. The plan got the rows that it expected of all but `misestimated`.
fn proposed(sql: &str, misestimated: &str) -> Vec<String> {
    let step = Step { alias: Some(misestimated.into()), actual_rows: Some(500.0), ..Step::default() };
    let (plan, mut catalog) = (Plan { steps: vec![step], ..Plan::default() }, catalog());
    catalog.relations.retain(|relation| relation.definition.is_none() || sql.contains(&relation.table.name));
    let all = for_tables(sql, &catalog, &plan, &syntax(Engine::Postgres));
    let part = |ddl: &Ddl| {
        let statements = ddl.statements(Engine::Postgres);
        statements
            .iter()
            .find_map(|sql| sql.split_once(" ON "))
            .map_or(statements[0].clone(), |(_, rest)| rest.to_owned())
    };
    all.iter().map(|candidate| candidate.ddl.iter().map(part).collect::<Vec<_>>().join(" + ")).collect()
}

#[test]
fn indexes_serve_filters_joins_and_sorts() {
    let cases: &[(&str, &[&str])] = &[
        ("FROM orders WHERE id = 1 AND status = 'a'", &[]),
        ("FROM orders WHERE id > 1 ORDER BY id", &[]),
        ("FROM orders WHERE placed > 1 AND status = 'a'", &["orders (status, placed)"]),
        (
            "FROM orders WHERE status = 'a' ORDER BY placed DESC, id",
            &["orders (status)", "orders (status, placed, id DESC)"],
        ),
        ("FROM orders ORDER BY placed DESC NULLS LAST", &["orders (placed NULLS FIRST)"]),
        ("FROM orders o JOIN items i ON i.order_id = o.id", &["items (order_id)"]),
        (
            "FROM orders o WHERE 5 < (SELECT max(price) FROM items WHERE order_id = o.id)",
            &["items (price)", "items (order_id)", "items (order_id, price)"],
        ),
        ("FROM orders WHERE status = 'a' OR email = 'b'", &["orders (status) + orders (email)"]),
        ("FROM orders o WHERE LOWER(o.data ->> 'kind') IN ('a', 'b')", &["orders ((LOWER(data ->> 'kind')))"]),
        ("FROM orders o WHERE o.id IN (1, 2) OR o.placed::date = '2024-01-01'", &["orders ((placed::date))"]),
        ("FROM orders WHERE email LIKE 'a%'", &["orders (email text_pattern_ops)"]),
        ("FROM orders WHERE email LIKE '%a'", &["orders USING gin (email gin_trgm_ops)"]),
        ("FROM orders WHERE data @> '{}'", &["orders USING gin (data)"]),
        ("FROM open_orders WHERE mail = 'a'", &["orders (status, email)"]),
    ];
    for (rest, expected) in cases {
        assert_eq!(proposed(&format!("SELECT 1 {rest}"), ""), *expected, "{rest}");
    }
}

#[test]
fn statistics_are_for_a_misestimated_filter() {
    let sql = "SELECT 1 FROM orders o WHERE o.status = 'a' AND o.data ->> 'by' = 'b'";
    assert_eq!(proposed(sql, "o")[..2], ["ANALYZE orders", "status, (data ->> 'by') FROM orders"]);
    assert_eq!(proposed(sql, "").len(), 1);
}

#[test]
fn only_a_plain_index_is_taken_from_a_file() {
    let taken = |text| Ddl::script(&Ddl::indexes_in(text, &syntax(Engine::MySql)), Engine::MySql);
    assert_eq!(
        taken("DROP TABLE a; create index `B` on s.a (b(255), (c + 1));"),
        ["CREATE INDEX `B` ON s.a (b(255), (c + 1))"]
    );
    for text in
        ["CREATE INDEX i ON a (b), DROP COLUMN (c)", "CREATE INDEX i ON a (b; DROP TABLE a)", "CREATE INDEX i ON a ()"]
    {
        assert_eq!(taken(text), [""; 0], "{text}");
    }
}

/// The text with the hint that has this label.
fn hinted(engine: Engine, sql: &str, label: &str, settings: &[(&str, &str)]) -> String {
    let hints = hints::for_statement(&catalog().analyse(sql, &syntax(engine)), &Plan::default());
    let hints = vec![hints.into_iter().find(|hint| hint.label == label).expect(label)];
    let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Candidate { hints, settings, ddl: Vec::new() }.apply("EXPLAIN ", sql, &syntax(engine)).unwrap()
}

#[test]
fn a_hint_goes_into_its_own_block() {
    let sql = "select /*+ BKA(o) */ 'select' from orders as o where id in (select order_id from (items, orders))";
    assert_eq!(
        hinted(Engine::MySql, sql, "JOIN_PREFIX(items)", &[("sort_buffer_size", "1")]),
        "EXPLAIN select /*+ SET_VAR(sort_buffer_size = 1) BKA(o) */ 'select' from orders as o \
         where id in (select /*+ JOIN_PREFIX(items) */ order_id from (items, orders))"
    );
    assert_eq!(
        hinted(Engine::MariaDb, sql, "o FORCE INDEX (PRIMARY)", &[("optimizer_switch", "mrr=on")]),
        format!(
            "SET STATEMENT optimizer_switch = 'mrr=on' FOR EXPLAIN {}",
            sql.replace("as o", "as o FORCE INDEX (PRIMARY)")
        )
    );
}
