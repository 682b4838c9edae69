use super::RULE;
use crate::rules::Options;
use crate::rules::sequence::testing::Player;

/// Spells out the usual statements: `orders 5` lists five, and `customer 1` or `items 1` looks up by that key.
fn script(short: &str) -> String {
    let line = |line: &str| {
        let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let start = match word {
            "orders" => "SELECT id, customer_id, coupon_code FROM orders ORDER BY id LIMIT",
            "customers" => "SELECT id, name FROM customers ORDER BY id LIMIT",
            "customer" => "SELECT name FROM customers WHERE id =",
            "order" => "SELECT id, customer_id FROM orders WHERE id =",
            "orders_of" => "SELECT id FROM orders WHERE customer_id =",
            "items" => "SELECT id, product_id FROM order_items WHERE order_id =",
            "product" => "SELECT name FROM products WHERE id =",
            "session" => "SELECT amount FROM payments WHERE id =",
            sql => sql,
        };
        format!("{start} {rest}\n")
    };
    short.split(';').map(line).collect()
}

/// `short` once for each `{n}` from 1.
fn each(count: u64, short: &str) -> String {
    (1..=count).map(|n| short.replace("{n}", &n.to_string())).collect::<Vec<_>>().join(";")
}

#[track_caller]
fn finds(short: &str, expected: &[&str]) {
    Player::new(&RULE).finds(&script(short), expected);
}

#[track_caller]
fn is_quiet(short: &str) {
    finds(short, &[]);
}

#[test]
fn names_the_parent_the_counts_and_the_fix() {
    let found = Player::new(&RULE).only(&script("orders 5; customer {i} -- x4; customer 1 -- on=2"));
    let expected = r#""customers" was read 5 times, once for each row of "orders", with 4 different values"#;
    assert_eq!(found.problem.detail, expected);
    assert_eq!(found.problem.fix, "load them together: JOIN customers, or one SELECT ... WHERE id IN (...)");
    assert!(found.problem.parent.unwrap().contains("FROM orders"));
    assert_eq!(found.occurrences, 5);
}

#[test]
fn the_fix_speaks_the_orm() {
    let fix = |child: &str| Player::new(&RULE).only(&script(&format!("orders 3; {child} = {{i}} -- x3"))).problem.fix;
    let django = r#"SELECT "order_items"."id", "order_items"."quantity" FROM "order_items" WHERE order_id"#;
    assert!(fix(django).contains("prefetch_related"));
    assert!(fix("select c1_0.name from customers c1_0 where c1_0.id").contains("JOIN FETCH"));
    assert!(fix("SELECT count(*) FROM order_items WHERE order_id").contains("GROUP BY order_id"));
}

#[test]
fn follows_keys_in_every_direction_and_spelling() {
    finds("orders 3; items {i} -- x3", &["error order_items"]);
    finds("orders 3; SELECT status FROM orders WHERE id = {i} -- x3", &["error orders"]);
    finds("orders 9; SELECT name FROM customers WHERE id IN ({i}) -- x3", &["error customers"]);
    finds("orders 9; SELECT name FROM customers WHERE id = ANY(ARRAY[{i}]) -- x3", &["error customers"]);
    finds("orders 9; SELECT percent_off FROM coupons WHERE code = 'C{i}' -- x3", &["error coupons"]);
    finds(
        "orders 3; SELECT count(*) FROM (SELECT id FROM shipments WHERE order_id = {i}) s -- x3",
        &["error shipments"],
    );
    finds(
        "orders 3; SELECT p.name FROM products p JOIN order_items i ON i.product_id = p.id AND i.order_id = {i} -- x3",
        &["error products"],
    );
    finds("SELECT o.* FROM (SELECT * FROM orders LIMIT 9) o -- rows=9; customer {i} -- x3", &["error customers"]);
    finds("DECLARE c CURSOR FOR SELECT * FROM orders -- unknown; customer {i} -- x3", &["error customers"]);
}

#[test]
fn follows_undeclared_and_polymorphic_keys() {
    let rule = Player::new(&RULE).with(|shop| {
        shop.with_table("notes: subject_id bigint *, subject_type varchar")
            .with_table("visits: customer_id bigint, host_id bigint")
    });
    rule.finds(&script("SELECT * FROM notes LIMIT 9; product {i} -- x3"), &["error products"]);
    rule.finds(
        &script("orders 9; SELECT * FROM notes WHERE subject_type = 'o' AND subject_id = {i} -- x3"),
        &["error notes"],
    );
    rule.finds(&script("SELECT * FROM visits LIMIT 9; customer {i} -- x3"), &["error customers"]);
    // Nothing says what `host_id` refers to, so only one lookup for each row is evidence.
    rule.finds(&script("SELECT * FROM visits LIMIT 3; product {i} -- x3"), &["error products"]);
    rule.is_quiet(&script("SELECT * FROM visits LIMIT 9; product {i} -- x3"));
}

#[test]
fn is_quiet_when_the_rows_cannot_supply_the_keys() {
    is_quiet("orders 4; product {i} -- x4");
    is_quiet("orders 2; customer {i} -- x4");
    is_quiet("order 1; customer {i} -- x3");
    is_quiet("SELECT status FROM orders LIMIT 9; customer {i} -- x3");
    is_quiet("SELECT * FROM orders WHERE customer_id = 1 -- rows=9; customer {i} -- x3");
}

#[test]
fn finds_each_level_of_nested_loops() {
    let both = &["error order_items", "error orders"];
    finds(&format!("customers 3; {}", each(3, "orders_of {n} -- rows=20; items {n}0{i} -- x20")), both);
    finds("customers 3; orders_of {i} -- x3 rows=2; items {i} -- x6", both);
    finds(&format!("customers 3; {}", each(3, "orders_of {n}; items {n}")), both);
}

#[test]
fn twice_is_enough_only_with_good_evidence() {
    finds("orders 2; items {i} -- x2", &["error order_items"]);
    finds("orders 9; customer {i} -- x2", &["error customers"]);
    is_quiet("orders 9; customer 1; product 1; customer 2");
    is_quiet("orders 9; items {i} -- x2");
    is_quiet("order {i} -- x2; items {i} -- x2");
}

#[test]
fn identical_lookups_count_only_if_each_row_had_one() {
    finds("orders 4; customer 1 -- x4", &["error customers"]);
    is_quiet("orders 5; customer 1 -- x4");
    is_quiet("orders 4; order 1 -- x4");
    is_quiet("orders 2; customer 1; product 1; customer 1");
    is_quiet("orders 3; SELECT name FROM customers WHERE id IN (1, 2) -- x3");
    is_quiet("customer 1; orders 4; customer 1 -- x4");
}

#[test]
fn is_quiet_on_assertions_about_a_few_rows() {
    is_quiet("orders 9; order {i} -- x3; order 1 -- x2");
    is_quiet("orders 3; order {i} -- x3; order {i} -- x3");
    is_quiet("orders_of {i} -- x2 rows=3; items {i} -- x3");
    finds(&format!("orders 3; {}", each(3, "items {n} -- x2")), &["error order_items"]);
}

#[test]
fn with_no_parent_five_keys_in_a_row_are_a_warning() {
    finds("customer {i} -- x5", &["warning customers"]);
    is_quiet("customer {i} -- x4");
    is_quiet("SELECT count(*) FROM coupons WHERE code = 'C{i}' -- x9");
    is_quiet(&each(5, "customer {n}; product 1"));
    is_quiet("SELECT id FROM customers WHERE name = 'n{i}' -- x9");
    is_quiet("UPDATE customers SET name = 'A' WHERE id < 9; customer {i} -- x5");
}

#[test]
fn is_quiet_on_batches_and_pages() {
    is_quiet("orders 9; SELECT name FROM customers WHERE id IN ({i}, 1{i}) -- x5");
    is_quiet("orders 3; SELECT name FROM customers WHERE id IN (1, 2); SELECT name FROM customers WHERE id IN (3)");
    is_quiet("orders 3; SELECT id FROM order_items WHERE order_id = 1 ORDER BY id LIMIT 1 OFFSET {i} -- x3");
    let pages = each(5, "SELECT id, customer_id FROM orders WHERE id > {n} LIMIT 8; customer {n}");
    is_quiet(&pages);
    is_quiet(&format!("orders 8; customer 9; {pages}"));
    finds(
        "orders 3; SELECT id FROM shipments WHERE carrier IN ('a', 'b') AND order_id = {i} -- x3",
        &["error shipments"],
    );
}

#[test]
fn is_quiet_on_lookups_for_the_sake_of_a_write() {
    const WRITE: &str = "UPDATE customers SET name = 'A' WHERE id = 1";
    is_quiet(&format!("orders 5; {WRITE}; customer {{i}} -- x5"));
    is_quiet(&format!("orders 5; customer {{i}} -- x5; {WRITE}"));
    is_quiet(&format!("orders 5; {}", each(5, &format!("customer {{n}}; product 1; {WRITE}"))));
    is_quiet(&format!("customer {{i}} -- x5; {WRITE} -- in=9"));
    is_quiet("orders 5; SELECT name FROM customers WHERE id = {i} FOR UPDATE -- x5");
    finds(&format!("orders 5; customer {{i}} -- x5; product 1; {WRITE}; customer 1"), &["error customers"]);
    finds(&format!("orders 3; {}", each(3, "customer {n}; DELETE FROM coupons WHERE id = {n}")), &["error customers"]);
}

#[test]
fn is_quiet_on_validation() {
    is_quiet("orders 5; SELECT 1 FROM customers WHERE id = {i} LIMIT 1 -- x5");
    is_quiet("orders 5; SELECT count(*) FROM customers WHERE id = {i} -- x5");
    let probe = "SELECT EXISTS (SELECT 1 FROM shipments WHERE order_id = {n})";
    is_quiet(&format!("orders 3; {}", each(3, &format!("{probe}; INSERT INTO payments (amount) VALUES (1)"))));
    finds(&format!("orders 3; {}", each(3, probe)), &["error shipments"]);
}

#[test]
fn tells_requests_from_a_loop_that_reads_the_users_table() {
    is_quiet(&format!("session 9; orders 3; {}", each(3, "session {n}; customer {n}; items {n}")));
    is_quiet(&format!("customer 9; orders 3; {}", each(3, "customer 9; items {n}")));
    is_quiet(&format!("customer 9; orders 8; {}", each(3, "customer {n}; items {n}")));
    finds(
        &format!("customer 1; orders 3; {}", each(3, "customer {n}; items {n}")),
        &["error customers", "error order_items"],
    );
    finds("customer 9; orders 3; customer {i} -- x3; customer 9", &["error customers"]);
    finds("session 1; orders 3; customer {i} -- x3; session 1; order 1; customer 7", &["error customers"]);
}

#[test]
fn a_loop_must_be_near_its_parent_and_keep_going() {
    let others = |count| each(count, "DELETE FROM coupons AS c{n} WHERE id = 1");
    finds(&format!("orders 3; {}; customer {{i}} -- x3", others(6)), &["error customers"]);
    is_quiet(&format!("orders 3; {}; customer {{i}} -- x3", others(7)));
    finds(&format!("orders 3; {}", each(3, "customer {n}; product 1 -- x15")), &["error customers"]);
    is_quiet(&format!("orders 3; {}", each(3, "customer {n}; product 1 -- x16")));
}

#[test]
fn lookups_from_different_lines_are_no_loop() {
    is_quiet(&format!("orders 5; {}", each(5, "customer {n} -- line={n}")));
    finds("orders 5 -- line=1; customer {i} -- x5 line=2", &["error customers"]);
}

#[test]
fn unmarked_tests_end_at_a_rollback() {
    let unmarked = Player::new(&RULE).unmarked();
    let across_savepoint = script("orders 3; ROLLBACK TO SAVEPOINT s; customer {i} -- x3");
    unmarked.is_quiet(&across_savepoint);
    Player::new(&RULE).finds(&across_savepoint, &["error customers"]);
    unmarked.is_quiet(&script("BEGIN; DELETE FROM coupons WHERE id = 1; orders 3; ROLLBACK; customer {i} -- x3"));
    let sessions = each(5, "BEGIN; customer {n}; ROLLBACK");
    unmarked.is_quiet(&script(&format!("BEGIN; orders 9; ROLLBACK; {sessions}")));
    unmarked.finds(&script(&format!("BEGIN; orders 5; ROLLBACK; {sessions}")), &["error customers"]);
    unmarked.finds(&script("BEGIN; orders 9; customer {i} -- x3; ROLLBACK; BEGIN; customer 4"), &["error customers"]);
}

#[test]
fn a_higher_threshold_has_no_exceptions() {
    let mut rule = Player::new(&RULE);
    rule.options = Options::of(vec![6.0]);
    rule.is_quiet(&script("orders 2; customer {i} -- x2"));
    rule.is_quiet(&script("orders 5; customer {i} -- x5"));
    rule.finds(&script("orders 6; customer {i} -- x6"), &["error customers"]);
}
