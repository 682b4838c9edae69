//! Finds the query that a statement runs, which may be all of it, a part, or none.

use super::tokens::{Tokens, made_up};
use crate::capture::{Class, Shape, Token};
use crate::model::Unparsed;

/// What a statement does with its query's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::model) enum Wrapper {
    /// The statement is the query.
    None,
    Cursor,
    /// They go to a table, a file or a variable, or are only measured.
    Other,
}

const QUERIES: &[&str] = &["SELECT", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "VALUES", "TABLE"];

#[rustfmt::skip]
const UTILITIES: &[&str] = &[
    "ANALYSE", "ANALYZE", "BACKUP", "BEGIN", "BINLOG", "CACHE", "CALL", "CHANGE", "CHECK", "CHECKPOINT", "CHECKSUM",
    "CLONE", "CLOSE", "CLUSTER", "COPY", "DEALLOCATE", "DECLARE", "DESC", "DESCRIBE", "DISCARD", "DO", "DROP", "EXECUTE",
    "EXPLAIN", "FETCH", "FLUSH", "GET", "HANDLER", "HELP", "KILL", "LISTEN", "LOAD", "LOCK", "MOVE", "NOTIFY", "OPEN",
    "OPTIMIZE", "PREPARE", "PURGE", "REFRESH", "REINDEX", "REPAIR", "RESIGNAL", "RESTART", "SHOW", "SHUTDOWN", "SIGNAL",
    "START", "STOP", "UNLISTEN", "UNLOCK", "VACUUM",
    // MariaDB's compound statements, whose queries are recorded one by one.
    "CASE", "FOR", "IF", "LOOP", "REPEAT", "WHILE",
];

pub(super) fn query(tokens: &[Token], shape: &Shape) -> Result<Option<(Vec<Token>, Wrapper)>, Unparsed> {
    let starts = |words: &[&str]| tokens.has(0, words);
    let from = |at: usize, wrapper| Ok(starts_query(tokens, at).then(|| (tokens[at..].to_vec(), wrapper)));
    let postgres = shape.server.engine.is_postgres();
    let has_subquery = (0..tokens.len()).any(|at| tokens.has(at, &["("]) && tokens.has(at + 1, &["SELECT", "WITH"]));

    if starts_query(tokens, 0) && !(starts(&["("]) && is_operand(tokens)) {
        from(0, Wrapper::None)
    } else if starts(&["DECLARE"]) {
        from(tokens.until(0, &["FOR"]) + 1, Wrapper::Cursor)
    } else if starts(&["COPY"]) && tokens.has(1, &["("]) {
        Ok(Some((tokens[2..tokens.until(2, &[])].to_vec(), Wrapper::Other)))
    } else if starts(&["EXPLAIN", "DESCRIBE", "DESC"]) || (starts(&["ANALYZE"]) && !postgres) {
        let query = first_query(tokens, 1);
        let runs = tokens[..query].iter().any(|token| token.is("ANALYZE") || token.is("ANALYSE"));
        if runs && !(starts(&["ANALYZE"]) && tokens.has(query, &["TABLE"])) {
            let filled = filling_query(&tokens[query..]).filter(|_| tokens.has(query, &["CREATE"]));
            filled.map_or_else(|| from(query, Wrapper::Other), |filled| Ok(Some((filled.to_vec(), Wrapper::Other))))
        } else {
            Ok(None)
        }
    } else if starts(&["CREATE"]) {
        Ok(filling_query(tokens).map(|query| (query.to_vec(), Wrapper::Other)))
    } else if has_subquery && starts(&["SET", "DO"]) {
        Ok(Some((as_select(&tokens[1..]), Wrapper::Other)))
    } else if shape.class != Class::Call || starts(UTILITIES) {
        Ok(None)
    } else if has_subquery {
        // A PL/pgSQL expression or assignment.
        let assigned = tokens.get(tokens.until(0, &[":="]) + 1..).filter(|value| !value.is_empty());
        Ok(Some((as_select(assigned.unwrap_or(tokens)), Wrapper::Other)))
    } else {
        Err(Unparsed::new("it does not start like any known statement".into()))
    }
}

/// `COPY t TO` as a SELECT, and `COPY t (a, b) FROM` as an INSERT of rows that are not known.
pub(super) fn copied(tokens: &[Token]) -> Option<Vec<Token>> {
    let start = 1 + usize::from(tokens.has(1, &["BINARY"]));
    let direction = tokens.until(start, &["FROM", "TO"]);
    let (verb, last) = (tokens.first().filter(|verb| verb.is("COPY"))?, tokens.get(direction)?);
    Some(if last.is("TO") {
        let name = &tokens[start..tokens.until(start, &["(", "TO"])];
        made_up("SELECT * FROM", verb).chain(name.iter().cloned()).collect()
    } else {
        let target = made_up("INSERT INTO", verb).chain(tokens[start..direction].iter().cloned());
        target.chain(made_up("SELECT * FROM input ( )", last)).collect()
    })
}

fn starts_query(tokens: &[Token], at: usize) -> bool {
    (at..tokens.len()).find(|&at| !tokens.has(at, &["("])).is_some_and(|at| tokens.has(at, QUERIES))
}

/// As the subquery is in `(SELECT count(*) FROM t) > 0`.
fn is_operand(tokens: &[Token]) -> bool {
    tokens.get(tokens.after(0)).is_some_and(|next| next.is("IS") || !next.text.starts_with(char::is_alphabetic))
}

fn first_query(tokens: &[Token], mut at: usize) -> usize {
    while at < tokens.len() && !starts_query(tokens, at) && !tokens.has(at, &["CREATE"]) {
        at = tokens.after(at);
    }
    at
}

/// The query that fills a new table or materialised view.
fn filling_query(tokens: &[Token]) -> Option<&[Token]> {
    const BEFORE_NAME: &[&str] = &["OR", "REPLACE", "GLOBAL", "LOCAL", "TEMP", "TEMPORARY", "UNLOGGED"];
    let object = (1..tokens.len()).find(|&at| !tokens.has(at, BEFORE_NAME))?;
    if !tokens.has(object, &["TABLE", "MATERIALIZED"]) {
        return None;
    }
    // MySQL needs no AS.
    let mut units =
        std::iter::successors(Some(object + 1), |&at| Some(tokens.after(at)).filter(|&next| next < tokens.len()));
    let introducer = units
        .find(|&at| tokens.has(at, &["AS", "SELECT"]) || (tokens.has(at, &["("]) && tokens.has(at + 1, &["SELECT"])))?;
    let start = introducer + usize::from(tokens.has(introducer, &["AS"]));
    let query = tokens.get(start..).filter(|query| starts_query(query, 0))?;
    match query {
        [.., no, data] if no.is("NO") && data.is("DATA") => None,
        [query @ .., with, data] if with.is("WITH") && data.is("DATA") => Some(query),
        _ => Some(query),
    }
}

fn as_select(expressions: &[Token]) -> Vec<Token> {
    made_up("SELECT", &expressions[0]).chain(expressions.iter().cloned()).collect()
}
