use proptest::prelude::*;

use super::*;
use crate::engine::{Engine, Server};

pub fn postgres() -> Syntax {
    Syntax::new(Server { engine: Engine::Postgres, version: 160_000 })
}

pub fn mysql() -> Syntax {
    Syntax::new(Server { engine: Engine::MySql, version: 80_402 })
}

pub fn mariadb() -> Syntax {
    Syntax::new(Server { engine: Engine::MariaDb, version: 101_119 })
}

fn text(sql: &str, syntax: &Syntax) -> String {
    Normalised::with_values(sql, syntax, &[]).0.text
}

fn values(sql: &str) -> Vec<Value> {
    Normalised::with_values(sql, &postgres(), &[]).1
}

fn skim(sql: &[u8], syntax: &Syntax) -> Skim {
    let mut skim = Skim::default();
    skim.read(sql, Source::Client, syntax, ValueKey(7));
    skim
}

#[test]
fn postgres_statements_are_normalised() {
    for (sql, wanted) in [
        ("select A.id,count(*)from \"T\" a where x>=-1.5e-3;", "SELECT a.id, count(*) FROM \"T\" a WHERE x >= ?"),
        (
            "SELECT a -1, a - -1 FROM t ORDER BY 2 DESC, a + 1 LIMIT 5",
            "SELECT a - ?, a - ? FROM t ORDER BY 2 DESC, a + ? LIMIT ?",
        ),
        ("SELECT \"it's 1\", E'\\'', $a$ $$ $a$, U&'x' /* a /* b */ c */", "SELECT \"it's 1\", ?, ?, ?"),
        (
            "SELECT 1 WHERE (a, b) IN ((1, 'x'), ($1, NULL)) AND c IS NOT NULL",
            "SELECT ? WHERE (a, b) IN ((?, ?)) AND c IS NOT NULL",
        ),
        (
            "INSERT INTO t (a, b) VALUES (1, 'x'::date), (2, NULL) RETURNING a, b",
            "INSERT INTO t (a, b) VALUES (?, ?) RETURNING a, b",
        ),
        ("SELECT a::numeric(10, 2), ARRAY[[1, 2], [3, 4]], d ? 'k'", "SELECT a::numeric(10, 2), ARRAY[[?]], d ? ?"),
        ("SELECT a IN (SELECT 1, 2)", "SELECT a IN (SELECT ?, ?)"),
        ("SELECT E'a' -- c\n -- d\r'it\\'s so, isn\\'t it', 'a' -- b", "SELECT ?, ?"),
        ("ALTER ROLE r SET app.key = word", "ALTER role r SET app.key = ?"),
        ("ALTER ROLE r RENAME TO s", "ALTER role r RENAME TO s"),
        ("FETCH FORWARD 10 FROM \"c_1\"", "FETCH forward ? FROM ?"),
        ("CREATE TABLE t (a varchar(20) NOT NULL DEFAULT 'x')", "CREATE TABLE t (a varchar(20) NOT NULL DEFAULT ?)"),
    ] {
        assert_eq!(text(sql, &postgres()), wanted);
    }
}

#[test]
fn mysql_statements_are_normalised() {
    assert_eq!(text("SELECT 1st, t.2nd, _utf8mb4'a' \"b\", 0xFF # c", &mysql()), "SELECT 1st, t.2nd, ?, ?");
    assert_eq!(text("SELECT a--1 FROM t WHERE a<@v || b", &mysql()), "SELECT a - ? FROM t WHERE a < @v OR b");
    assert_eq!(
        text("SELECT \"a'b\" || 'c'", &Syntax { ansi_quotes: true, pipes_as_concat: true, ..mysql() }),
        "SELECT `a'b` || ?"
    );
    assert_eq!(text("SELECT 1e0from t WHERE t.1e0x", &mysql()), "SELECT ? FROM t WHERE t.1e0x");
    assert_eq!(text("SET STATEMENT a = 1 FOR SET STATEMENT b = 2 FOR SELECT a", &mariadb()), "SELECT a");
}

#[test]
fn dollars_quote_on_mysql_since_8_1() {
    let sql = "SELECT $a$ x $a$, $b, c$$, t.$$, @$$, $1st";
    assert_eq!(text(sql, &mysql()), sql.replace("$a$ x $a$", "?"));
    assert_eq!(text(sql, &Syntax::new(Server { engine: Engine::MySql, version: 80_040 })), sql);
    assert_eq!(text(sql, &mariadb()), sql);
}

#[test]
fn the_function_values_is_no_list_of_rows() {
    let sql =
        "INSERT INTO t (a) VALUES (?) ON DUPLICATE KEY UPDATE b = VALUES (a), c = IF (VALUES (a) + VALUES (a), ?, ?)";
    assert_eq!(text(sql, &mysql()), sql);
}

#[test]
fn version_comments_run_where_the_server_runs_them() {
    let sql = "SELECT a /*!50000 , b*/ /*!80000 , c */ /*M!100100 , d */ /*!999999 , e /* f */ , g */ /* /* h */";
    assert_eq!(text(sql, &mysql()), "SELECT a, b, c");
    assert_eq!(text(sql, &mariadb()), "SELECT a, b, d");
}

#[test]
fn broken_quoting_and_bare_passwords_leak_nothing() {
    for sql in [
        "SELECT a FROM t WHERE b = 'secret",
        "SELECT a FROM t WHERE b = 'it's secret'",
        "SELECT a FROM t WHERE b = 'it's secret, isn't it'",
        "SELECT a FROM t WHERE b = \"secret",
        "CREATE ROLE a PASSWORD secret",
        "ALTER USER a IDENTIFIED BY \"secret\"",
    ] {
        for syntax in [postgres(), mysql()] {
            let shape = normalise(sql.as_bytes(), Source::SyntaxError, &syntax).shape;
            assert!(!shape.text.contains("secret"), "{}", shape.text);
        }
    }
}

#[test]
fn ddl_keeps_no_hash_of_a_password() {
    assert_eq!(values("CREATE ROLE a PASSWORD 'secret'"), [Value::UNKNOWN]);
}

#[test]
fn statements_are_classed_by_their_first_words() {
    for (sql, wanted) in [
        ("/* x */ begin", Class::Begin),
        ("ROLLBACK TO SAVEPOINT a", Class::RollbackToSavepoint),
        ("SET a = 1", Class::Setting),
        ("SET @a = (SELECT 1)", Class::SettingWithQuery),
        ("SET time_zone = 'UTC', @a = f()", Class::SettingWithQuery),
        ("SET @'a' = f()", Class::SettingWithQuery),
        ("SET @@sql_mode = concat(@@sql_mode, ',ANSI')", Class::Setting),
        ("TRUNCATE t", Class::SchemaChange),
        ("SELECT * FROM query_audit.findings", Class::Own),
        ("SELECT `query_audit`.`status` FROM `query_audit`", Class::Call),
        ("SELECT 'query_audit.findings'", Class::Call),
        ("-- nothing", Class::Empty),
    ] {
        assert_eq!(normalise(sql.as_bytes(), Source::Client, &mysql()).shape.class, wanted, "{sql}");
    }
    let shape = normalise(b"PREPARE p (int) AS WITH a AS (SELECT 1) DELETE FROM t", Source::Plan, &postgres()).shape;
    assert_eq!((shape.operation, shape.text.as_str()), (Operation::Delete, "WITH a AS (SELECT ?) DELETE FROM t"));
}

#[test]
fn values_keep_their_facts_and_only_row_counts_keep_a_number() {
    let found =
        values("SELECT 1 FROM t WHERE a = '1' AND b LIKE '%x' AND c IN (2, NULL) AND d IN (3, 3) AND 1 < 2 OFFSET 50");
    assert_eq!(found[0].identity(), found[1].identity());
    assert_eq!((found[0].kind(), found[1].kind()), (ValueKind::Integer, ValueKind::Text));
    assert!(found[2].starts_with_wildcard() && found[3].has_null() && found[3].is_varied() && !found[4].is_varied());
    assert_eq!(found[6].order_against_previous(), Some(std::cmp::Ordering::Greater));
    assert_eq!(found.iter().filter_map(|value| value.row_count()).collect::<Vec<_>>(), [50]);
}

#[test]
fn a_bound_value_equals_its_literal() {
    let key = ValueKey::default();
    let bound = Normalised::with_values("SELECT $2, $1", &postgres(), &[key.text(b"it's"), key.integer(-4)]).1;
    assert_eq!(bound, values("SELECT -4, 'it''s'"));
}

#[test]
fn a_long_list_is_one_slot_and_a_long_statement_is_cut() {
    let list = format!("SELECT a FROM t WHERE a IN ({}0)", "1, ".repeat(99_999));
    let shape = Normalised::with_values(&list, &postgres(), &[]).0;
    assert_eq!((shape.slots.len(), shape.slots[0].items, shape.truncated), (1, 100_000, false));

    let (shape, values) = Normalised::with_values(&format!("SELECT {}0", "1 + ".repeat(20_000)), &postgres(), &[]);
    assert!(shape.truncated);
    assert_eq!((shape.slots.len(), values.len()), (MAX_TOKENS / 2, MAX_TOKENS / 2));
}

#[test]
fn tags_are_read_in_each_style() {
    let read = |sql: &str| skim(sql.as_bytes(), &postgres()).tags(sql.as_bytes(), &postgres());
    let tags = read("SELECT 1 /*file='a%2Fb.py',line='3',test='it\\'s, ok',traceparent='00'*/");
    assert_eq!((tags.origin().unwrap().as_str(), tags.test.unwrap().as_str()), ("a/b.py:3", "it's, ok"));
    assert_eq!(read("/*application:Shop,controller:orders,action:show*/ SELECT 1").origin().unwrap(), "orders#show");
    assert_eq!(read("/* test: fix me */ SELECT 1 /* load one-to-many a:b */"), Tags::default());
    assert_eq!(read("SELECT 1 /*action:a\0b,controller='c%00d'*/").origin().unwrap(), "cd#ab");

    let key = |sql: &str| skim(sql.as_bytes(), &postgres()).tags_key(sql.as_bytes());
    assert_eq!(key("SELECT 1 /*line='1',traceparent='a'*/"), key("SELECT 1 /*line='1',traceparent='b'*/"));
    assert_ne!(key("SELECT 1 /*line='1'*/"), key("SELECT 1 /*line='2'*/"));
}

#[test]
fn statements_are_split_outside_strings_and_keep_their_comments() {
    let sql = "SELECT ';';; /* a */ SELECT 2; -- end";
    let parts: Vec<_> = split_statements(sql.as_bytes(), &postgres()).into_iter().map(|part| &sql[part]).collect();
    assert_eq!(parts, ["SELECT ';'", " /* a */ SELECT 2"]);
    assert_eq!(leading_comments_start(b"SELECT 1; /* a */ /* b */ ", &postgres()), 10);
    assert_eq!(leading_comments_start(b"SELECT 1 /* a */; -- b */\n", &postgres()), 26);
}

#[test]
fn a_value_in_the_place_of_a_position_is_another_variant() {
    for value in ["1000000", "1.5", "1.0"] {
        let [first, second] = [value, "1"].map(|number| format!("SELECT a FROM t ORDER BY {number}").into_bytes());
        let recipe = normalise(&first, Source::Client, &mysql()).recipe;
        assert_ne!(recipe.variant(&skim(&first, &mysql()).literals), recipe.variant(&skim(&second, &mysql()).literals));
    }
}

#[test]
fn reserved_words_are_sorted() {
    assert!(keywords::RESERVED.is_sorted());
}

#[test]
fn fingerprints_stay_as_users_stored_them() {
    let shape = Normalised::with_values("SELECT name FROM authors WHERE id IN (1, 2) ORDER BY 1", &postgres(), &[]).0;
    assert_eq!(shape.fingerprint.to_string(), "a73c44887502c1be");
}

/// `#N` and `#S` stand for a number and a string.
pub fn fragments() -> impl Strategy<Value = Vec<&'static str>> {
    let fragments = vec![
        "SELECT ",
        " a",
        "\"",
        "`",
        "'",
        "\\",
        "$",
        "$$",
        "$1",
        "$2",
        "?",
        "#N",
        "#S",
        "-",
        "+",
        "/*",
        "*/",
        "/*!",
        "--",
        "#",
        "\n",
        " ",
        ".",
        ",",
        "(",
        ")",
        "[",
        "]",
        " IN ",
        " VALUES ",
        "ARRAY",
        " ORDER BY ",
        " LIMIT ",
        "NULL",
        "::",
        "e",
        "é",
        "@",
        ";",
        "INSERT ",
        "=",
        "test='",
        "0x",
    ];
    prop::collection::vec(prop::sample::select(fragments), 0..40)
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    /// The scanner has a short way for an integer after a space, and none after a line break.
    #[test]
    fn an_integer_is_the_same_by_the_short_way(digits in "[0-9]{1,21}", after in "[ ,).e_x;:\n]?", engine in 0..3_usize) {
        let syntax = [postgres(), mysql(), mariadb()][engine];
        let [short, long] = [' ', '\n'].map(|space| Normalised::with_values(&format!("SELECT{space}{digits}{after}"), &syntax, &[]));
        prop_assert_eq!(short, long);
    }

    /// The cache is sound: texts that the skim takes for one are one statement.
    #[test]
    fn texts_with_one_skim_key_have_one_shape(parts in fragments(), engine in 0..3_usize) {
        let syntax = [postgres(), mysql(), mariadb()][engine];
        let [first, second] = [("1", "'a'"), ("22", "'bc'")].map(|(number, string)| {
            let sql = parts.concat().replace("#N", number).replace("#S", string);
            let (skim, normalised) = (skim(sql.as_bytes(), &syntax), normalise(sql.as_bytes(), Source::Client, &syntax));
            let mut values = Vec::new();
            normalised.recipe.values(&skim, |_, _| Input::UNKNOWN, ValueKey(7), &mut values);
            let mut quickly = vec![Value(1); 3];
            normalised.recipe.unbound_values(&skim, ValueKey(7), &mut quickly);
            assert_eq!(values, quickly, "the short way to read literals gives the same values");
            assert!(values.len() >= normalised.shape.slots.len());
            let (mut whole, bound) = (Vec::new(), &[0, 1, 20][..]);
            normalised.recipe.values(&skim, |number, items| bound.input(number, ValueKey(7), items), ValueKey(7), &mut whole);
            let unbound_length = values.len();
            normalised.recipe.bind(&skim, bound, ValueKey(7), &mut values, unbound_length);
            assert_eq!(values, whole, "the short way to bind gives the same values");
            skim.tags(sql.as_bytes(), &syntax);
            normalised.shape.tokens();
            (skim, normalised)
        });
        let variant = |of: &Skim| first.1.recipe.variant(&of.literals);
        if first.0.key == second.0.key && variant(&first.0) == variant(&second.0) {
            prop_assert_eq!(&first.1.shape, &second.1.shape);
        }
    }
}
