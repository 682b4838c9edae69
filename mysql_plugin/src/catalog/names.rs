//! The tables that a statement names, found without parsing it.
//!
//! The servers' own table events would come too late and say too little: none under LOCK TABLES, none for a view or
//! a temporary table, and on MySQL 9 some for tables that the statement does not use.
//!
//! A name too many does little harm, since the catalog seldom knows it, but a table that is missed is not judged. So a
//! word that may start a list of tables always does, and one ends it only where it cannot be a name or an operator.

use query_audit_shared::capture::{Operation, Token, TokenKind, is_reserved};
use query_audit_shared::engine::Engine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub database: Option<String>,
    pub name: String,
}

/// What the tokens at one depth of brackets are part of.
#[derive(Clone, Copy, Default)]
struct Level {
    /// FROM starts its tables here, unlike in `EXTRACT(YEAR FROM day)`.
    is_query: bool,
    /// A comma is followed by a table.
    in_tables: bool,
    /// A bracket after USING holds columns, unlike in `DELETE FROM a USING (a JOIN b)`.
    has_join: bool,
}

/// Both servers reserve them, so they name no table.
const BEFORE_NAME: &[&str] = &["INTO", "IGNORE", "LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "TABLE", "{", "."];

/// Those that rows are read from or written to, in order, each once.
pub fn tables_used(tokens: &[Token], engine: Engine) -> Vec<Mention> {
    let (mut found, mut outer, mut level, mut expected) = (Vec::new(), Vec::new(), Level::default(), false);
    for (at, token) in tokens.iter().enumerate() {
        let after = |words: &[&str]| near(tokens, at, -1, words);
        let before_bracket = near(tokens, at, 1, &["("]);
        // Next to a dot even a reserved word is a name, as in `order.id`, except in MariaDB's `FROM .task`.
        let is_qualifier = near(tokens, at, 1, &["."]);
        let was_expected = std::mem::take(&mut expected);
        match token {
            _ if token.is("(") => {
                outer.push(std::mem::replace(&mut level, Level { in_tables: was_expected, ..Level::default() }));
                expected = was_expected;
            }
            _ if token.is(")") => level = outer.pop().unwrap_or_default(),
            _ if was_expected && token.is_name() && (is_qualifier && !token.is_any(BEFORE_NAME) || after(&["."])) => {
                add(&mut found, &tokens[at..]);
            }
            _ if after(&["."]) => {}
            _ if token.is_any(&["SELECT", "DELETE"]) && !is_qualifier => {
                level = Level { is_query: true, ..Level::default() };
            }
            _ if was_expected && token.is_any(&["WITH", "VALUES"]) => level.in_tables = false,
            // The second is ODBC's `{ OJ a LEFT JOIN b }`.
            _ if was_expected && (token.is_any(BEFORE_NAME) || after(&["{"])) => expected = true,
            _ if was_expected && before_bracket && token.is_any(&["LATERAL", "JSON_TABLE"]) => {}
            _ if was_expected && token.is_name() && !token.is("DUAL") => add(&mut found, &tokens[at..]),
            _ if !is_qualifier && ends_tables(tokens, at, engine) => level.in_tables = false,
            // The exception is USE INDEX FOR JOIN.
            _ if (token.is("JOIN") && !after(&["FOR"])) || (token.is("STRAIGHT_JOIN") && level.in_tables) => {
                (level.in_tables, level.has_join, expected) = (true, true, true);
            }
            _ if (token.is("FROM") && level.is_query) || (token.is("UPDATE") && !after(&["ON"])) => {
                (level.in_tables, expected) = (true, true);
            }
            _ if token.is(",") => expected = level.in_tables,
            _ if token.is("USING") => expected = level.in_tables && !(before_bracket && level.has_join),
            _ if token.is_any(&["INSERT", "REPLACE"]) => expected = !before_bracket && !after(&["OR"]),
            _ if token.is("TABLE") => expected = !is_about_definition(&tokens[..at]),
            _ => expected = at == 0 && token.is_any(&["HANDLER", "TRUNCATE"]),
        }
    }
    found
}

fn near(tokens: &[Token], at: usize, offset: isize, words: &[&str]) -> bool {
    tokens.get(at.wrapping_add_signed(offset)).is_some_and(|token| token.is_any(words))
}

/// `tokens` start with a table's name. A shape may have a keyword such as `user` in capitals, however it was written.
fn add(found: &mut Vec<Mention>, tokens: &[Token]) {
    let Mention { database, name } = mention(tokens);
    let has_lost_case = database.is_none() && tokens[0].kind == TokenKind::Word && is_reserved(&name);
    let others = (has_lost_case && name == name.to_ascii_uppercase())
        .then(|| [name.to_ascii_lowercase(), name[..1].to_owned() + &name[1..].to_ascii_lowercase()]);
    for name in [name].into_iter().chain(others.into_iter().flatten()) {
        let mention = Mention { database: database.clone(), name };
        if !found.contains(&mention) {
            found.push(mention);
        }
    }
}

/// Whether the token at `at` starts a clause that follows the tables.
fn ends_tables(tokens: &[Token], at: usize, engine: Engine) -> bool {
    let is = |offset, words: &[&str]| near(tokens, at, offset, words);
    is(0, &["WHERE", "SET", "HAVING", "LIMIT", "INTO", ";"])
        || (is(0, &["GROUP", "ORDER"]) && !is(-1, &["FOR"]))
        || (is(0, &["UPDATE", "SHARE"]) && is(-1, &["FOR", "KEY"]))
        || (is(0, &["WINDOW"]) && is(2, &["AS"]) && is(3, &["("]))
        || (is(0, &["RETURNING"]) && engine == Engine::MariaDb)
}

/// Whether a TABLE that follows these is one that no rows come from or go to, as in SHOW CREATE TABLE.
fn is_about_definition(before: &[Token]) -> bool {
    #[rustfmt::skip]
    const VERBS: &[&str] = &[
        "ALTER", "ANALYZE", "CHECK", "CHECKSUM", "DROP", "FLUSH", "GRANT", "IMPORT", "LOCK", "OPTIMIZE", "RENAME",
        "REPAIR", "REVOKE", "SHOW", "UNLOCK",
    ];
    match before {
        [.., last] if last.is("(") => false,
        [first, ..] if first.is("CREATE") => !before.iter().take(5).any(|token| token.is("TABLE")),
        _ => near(before, 0, 0, VERBS),
    }
}

/// The tables that it may write to, and the events that their triggers may get.
pub fn tables_written(tokens: &[Token], operation: Operation, engine: Engine) -> (Vec<Mention>, Vec<Operation>) {
    let starts_with = |word| near(tokens, 0, 0, &[word]);
    let has_pair = |one, other| tokens.windows(2).any(|pair| pair[0].is(one) && pair[1].is(other));
    let until = |word| tables_used(&tokens[..outermost(tokens, word).unwrap_or(tokens.len())], engine);
    match operation {
        Operation::Update => (until("SET"), vec![operation]),
        Operation::Delete => (until("WHERE"), vec![operation]),
        _ if operation == Operation::Insert || starts_with("LOAD") => {
            let replaces = (starts_with("REPLACE") || has_pair("REPLACE", "INTO")).then_some(Operation::Delete);
            let updates = has_pair("KEY", "UPDATE").then_some(Operation::Update);
            let events = [Operation::Insert].into_iter().chain(replaces).chain(updates);
            let used = tables_used(tokens, engine);
            let spellings = used.chunk_by(|a, b| a.database == b.database && a.name.eq_ignore_ascii_case(&b.name));
            (spellings.take(1).flatten().cloned().collect(), events.collect())
        }
        _ => Default::default(),
    }
}

/// Where that keyword first stands outside any bracket.
fn outermost(tokens: &[Token], word: &str) -> Option<usize> {
    let mut depth = 0_isize;
    (0..tokens.len()).find(|&at| {
        depth += isize::from(tokens[at].is("(")) - isize::from(tokens[at].is(")"));
        depth == 0 && tokens[at].is(word) && !near(tokens, at, -1, &["."]) && !near(tokens, at, 1, &["."])
    })
}

pub fn procedure_called(tokens: &[Token]) -> Option<Mention> {
    matches!(tokens, [call, name, ..] if call.is("CALL") && name.is_name()).then(|| mention(&tokens[1..]))
}

/// One of MariaDB's blocks, conditions or loops outside a routine.
pub fn is_compound(tokens: &[Token]) -> bool {
    near(tokens, 0, 0, &["BEGIN", "IF", "CASE", "WHILE", "REPEAT", "LOOP", "FOR"])
}

/// `tokens` start with a name.
fn mention(tokens: &[Token]) -> Mention {
    match tokens {
        [database, dot, name, ..] if dot.is(".") && name.is_name() => {
            Mention { database: Some(database.text.to_string()), name: name.text.to_string() }
        }
        _ => Mention { database: None, name: tokens[0].text.to_string() },
    }
}

#[cfg(test)]
mod tests {
    use query_audit_shared::capture::{Source, Syntax, normalise};
    use query_audit_shared::engine::Server;

    use super::*;

    fn tokens(sql: &str) -> Vec<Token> {
        let syntax = Syntax::new(Server { engine: Engine::MySql, version: 80_402 });
        normalise(sql.as_bytes(), Source::Client, &syntax).shape.tokens()
    }

    fn shown(mentions: Vec<Mention>) -> String {
        let show = |it: Mention| it.database.map(|database| database + ".").unwrap_or_default() + &it.name;
        mentions.into_iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn finds_the_tables_and_nothing_else() {
        for (sql, wanted) in [
            ("SELECT a, b FROM t x, `d`.`U v` AS y WHERE c IN (SELECT e, f FROM w) ORDER BY g, h", "t d.U v w"),
            ("SELECT 1 FROM (a JOIN b ON a.x = f(p, q), c) LEFT JOIN d USING (k, l), e", "a b c d e"),
            ("SELECT 1 FROM (SELECT m, n FROM a) s, b, JSON_TABLE(j, '$' COLUMNS (c INT PATH '$')) k", "a b"),
            ("SELECT EXTRACT(YEAR FROM day), REPLACE(a, b, c), t.update FROM t FOR UPDATE OF t, u", "t"),
            ("SELECT STRAIGHT_JOIN a FROM t USE INDEX FOR JOIN (i, j) STRAIGHT_JOIN u", "t u"),
            ("SELECT 1 FROM a UNION SELECT x, y FROM b UNION TABLE c", "a b c"),
            ("SELECT 1 FROM user JOIN Offset JOIN end", "user Offset end"),
            ("INSERT IGNORE INTO t (a, b) SELECT c, d FROM u ON DUPLICATE KEY UPDATE a = 1, b = 2", "t u"),
            ("REPLACE t SET a = 1, b = 2", "t"),
            ("UPDATE LOW_PRIORITY a, b JOIN c ON x = y SET p = 1, q = 2", "a b c"),
            ("DELETE FROM a USING a JOIN b WHERE x = 1", "a b"),
            ("LOAD DATA INFILE 'f' REPLACE INTO TABLE t (a, b)", "t"),
            ("TRUNCATE t", "t"),
            ("TRUNCATE TABLE d.t", "d.t"),
            ("CREATE TABLE a AS TABLE b", "b"),
            ("INSERT INTO a TABLE b", "a b"),
            ("SHOW CREATE TABLE t", ""),
            ("SELECT 1 FROM DUAL", ""),
            ("SHOW COLUMNS FROM t", ""),
            ("ANALYZE TABLE t", ""),
            ("SELECT 1 FROM a INTO x, y", "a"),
            ("SELECT 1 FROM a FOR SHARE OF a, x", "a"),
            ("SELECT 1 FROM a WINDOW x AS (), y AS ()", "a"),
            ("SELECT 1 FROM (VALUES ROW(1), ROW(x)) v, LATERAL (SELECT p, q FROM a) w", "a"),
            ("DELETE FROM a RETURNING x, y", "a"),
            ("SELECT 1 FROM a JOIN b ON x, User", "a b USER user User"),
        ] {
            assert_eq!(shown(tables_used(&tokens(sql), Engine::MariaDb)), wanted, "{sql}");
        }
    }

    #[test]
    fn misses_no_table() {
        for sql in [
            "SELECT 1 FROM a JOIN b ON x MEMBER OF (y), task",
            "SELECT 1 FROM a FOR SYSTEM_TIME AS OF now() h, task",
            "SELECT 1 FROM a FOR SYSTEM_TIME FROM x TO y, task",
            "SELECT 1 FROM a USE INDEX FOR ORDER BY (i), task",
            "SELECT 1 FROM { OJ task LEFT OUTER JOIN a ON x }",
            "SELECT 1 FROM a duplicate, b returning, c JOIN d ON window = VALUES(x), task",
            "SELECT 1 FROM a JOIN b ON order.id = select.id AND a.limit, task",
            "SELECT 1 FROM .task",
            "SELECT 1 FROM a, .task",
            "INSERT INTO .task VALUES (1)",
            "DELETE FROM t USING (task t JOIN a)",
            "EXPLAIN ANALYZE TABLE task",
            "CALL p((TABLE task))",
            "SHOW TABLES WHERE EXISTS (TABLE task)",
            "SET STATEMENT a = 1 FOR SET STATEMENT b = 1 FOR SELECT 1 FROM task",
        ] {
            assert!(shown(tables_used(&tokens(sql), Engine::MySql)).split(' ').any(|name| name == "task"), "{sql}");
        }
    }

    #[test]
    fn finds_the_tables_that_are_written() {
        for (sql, operation, wanted) in [
            ("WITH c AS (SELECT 1 WHERE x) DELETE FROM t WHERE y IN (TABLE u)", Operation::Delete, "t"),
            ("UPDATE a JOIN b ON CAST(x AS CHAR CHARACTER SET l), t SET y = (TABLE u)", Operation::Update, "a b t"),
            ("INSERT user SELECT x FROM u", Operation::Insert, "USER user User"),
        ] {
            assert_eq!(shown(tables_written(&tokens(sql), operation, Engine::MySql).0), wanted, "{sql}");
        }
    }
}
