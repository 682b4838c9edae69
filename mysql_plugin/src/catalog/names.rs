//! The tables that a statement names, found without parsing it.
//!
//! The servers' own table events would come too late and say too little: none under LOCK TABLES, none for a view or
//! a temporary table, and on MySQL 9 some for tables that the statement does not use. A name too many does no harm,
//! such as that of a common table expression, because the catalog does not know it.

use query_audit_shared::capture::{Operation, Token};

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
}

const AFTER_TABLES: &[&str] =
    &["WHERE", "SET", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OF", "VALUES", "DUPLICATE", "RETURNING", "WITH"];
const BEFORE_NAME: &[&str] = &["INTO", "IGNORE", "LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "LATERAL", "TABLE"];

/// Those that rows are read from or written to, in order, each once.
pub fn tables_used(tokens: &[Token]) -> Vec<Mention> {
    let (mut found, mut outer, mut level, mut expected) = (Vec::new(), Vec::new(), Level::default(), false);
    for (at, token) in tokens.iter().enumerate() {
        let after = |words: &[&str]| at > 0 && tokens[at - 1].is_any(words);
        let before_bracket = tokens.get(at + 1).is_some_and(|next| next.is("("));
        let was_expected = std::mem::take(&mut expected);
        match token {
            // As in FOR UPDATE, USE INDEX FOR JOIN, and a column that is named like a keyword.
            _ if after(&["FOR", "."]) && token.is_name() => {}
            _ if token.is("(") => {
                outer.push(std::mem::replace(&mut level, Level { is_query: false, in_tables: was_expected }));
                expected = was_expected;
            }
            _ if token.is(")") => level = outer.pop().unwrap_or_default(),
            _ if token.is_any(&["SELECT", "DELETE"]) => level = Level { is_query: true, in_tables: false },
            _ if was_expected && token.is_any(BEFORE_NAME) => expected = true,
            _ if was_expected && token.is_name() && !token.is_any(&["WITH", "VALUES", "DUAL", "JSON_TABLE"]) => {
                let mention = mention(&tokens[at..]);
                if !found.contains(&mention) {
                    found.push(mention);
                }
            }
            _ if token.is_any(AFTER_TABLES) => level.in_tables = false,
            _ if (token.is("FROM") && level.is_query) || (token.is("UPDATE") && !after(&["KEY", "ON"])) => {
                (level.in_tables, expected) = (true, true);
            }
            _ if token.is_any(&[",", "JOIN", "STRAIGHT_JOIN"]) => expected = level.in_tables,
            _ if token.is("USING") => expected = level.in_tables && !before_bracket,
            _ if token.is_any(&["INSERT", "REPLACE"]) => expected = !before_bracket && !after(&["OR"]),
            _ if token.is("TABLE") => expected = at == 0 || is_query_or_load(&tokens[..at]),
            _ => expected = at == 0 && token.is_any(&["HANDLER", "TRUNCATE"]),
        }
    }
    found
}

/// Whether a TABLE that follows these is one that rows come from or go to, unlike in SHOW CREATE TABLE.
fn is_query_or_load(before: &[Token]) -> bool {
    let starts = ["SELECT", "WITH", "TABLE", "(", "INSERT", "REPLACE", "UPDATE", "DELETE", "SET", "DO", "LOAD"];
    before[0].is_any(&starts) || (before[0].is("CREATE") && before.iter().take(5).any(|token| token.is("TABLE")))
}

/// The tables that it may write to, and the events that their triggers may get.
pub fn tables_written(tokens: &[Token], operation: Operation) -> (Vec<Mention>, Vec<Operation>) {
    let starts_with = |word| tokens.first().is_some_and(|first| first.is(word));
    let has_pair = |one, other| tokens.windows(2).any(|pair| pair[0].is(one) && pair[1].is(other));
    let until = |word| tables_used(tokens.split(|token| token.is(word)).next().unwrap_or_default());
    match operation {
        Operation::Update => (until("SET"), vec![operation]),
        Operation::Delete => (until("WHERE"), vec![operation]),
        _ if operation == Operation::Insert || starts_with("LOAD") => {
            let replaces = (starts_with("REPLACE") || has_pair("REPLACE", "INTO")).then_some(Operation::Delete);
            let updates = has_pair("KEY", "UPDATE").then_some(Operation::Update);
            let events = [Operation::Insert].into_iter().chain(replaces).chain(updates);
            (tables_used(tokens).into_iter().take(1).collect(), events.collect())
        }
        _ => Default::default(),
    }
}

pub fn procedure_called(tokens: &[Token]) -> Option<Mention> {
    matches!(tokens, [call, name, ..] if call.is("CALL") && name.is_name()).then(|| mention(&tokens[1..]))
}

/// One of MariaDB's blocks, conditions or loops outside a routine.
pub fn is_compound(tokens: &[Token]) -> bool {
    tokens.first().is_some_and(|first| first.is_any(&["BEGIN", "IF", "CASE", "WHILE", "REPEAT", "LOOP", "FOR"]))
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
    use query_audit_shared::engine::{Engine, Server};

    use super::*;

    fn tokens(sql: &str) -> Vec<Token> {
        let syntax = Syntax::new(Server { engine: Engine::MySql, version: 80_402 });
        normalise(sql.as_bytes(), Source::Client, &syntax).shape.tokens()
    }

    fn shown(mention: Mention) -> String {
        mention.database.map(|database| database + ".").unwrap_or_default() + &mention.name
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
        ] {
            let found: Vec<_> = tables_used(&tokens(sql)).into_iter().map(shown).collect();
            assert_eq!(found.join(" "), wanted, "{sql}");
        }
    }
}
