//! What MySQL and MariaDB run of a stored routine without telling a plugin. They report its statements, but not its
//! cursors, nor the expressions of RETURN, IF, WHILE, CASE, DECLARE and a SET of a local variable.

use std::collections::HashMap;

use super::lexer::{Kind, Lexeme, lex};
use super::{Fingerprint, Source, Syntax, normalise};

const REPORTED: &[&str] = &["SELECT", "WITH", "UPDATE", "DELETE", "CALL", "CREATE", "EXECUTE", "PREPARE"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Unreported {
    /// With their values. A variable of the routine has an `@`, since it hides any column of its name.
    pub queries: Vec<String>,
    /// Each name that a bracket follows, with its database.
    pub calls: Vec<(Option<String>, String)>,
    /// For each statement that is reported, the routine's variables among its names.
    pub variables: HashMap<Fingerprint, Vec<String>>,
}

impl Unreported {
    /// `text` is a CREATE of a function, procedure or trigger, or one of MariaDB's compound statements.
    pub fn of(text: &str, syntax: &Syntax) -> Unreported {
        let lexemes = lex(text.as_bytes(), syntax);
        let (parameters, body) = parameters_and_body(&lexemes);
        let mut variables: Vec<_> = items(parameters).filter_map(|item| first_name(item, syntax)).collect();
        let mut found = Unreported::default();
        for statement in body.split(|lexeme| lexeme.is(";")) {
            variables.extend(declared(statement).map(|name| name.name(syntax)));
            let (parts, reported) = unreported_parts(statement);
            if let (Some(first), Some(last)) = (reported.first(), reported.last()) {
                let sql = &text.as_bytes()[first.start..last.start + last.text.len()];
                let names: Vec<_> =
                    reported.iter().filter(|word| is_name(word)).map(|word| word.name(syntax)).collect();
                let used =
                    variables.iter().filter(|variable| names.iter().any(|name| name.eq_ignore_ascii_case(variable)));
                found
                    .variables
                    .insert(normalise(sql, Source::Client, syntax).shape.fingerprint, used.cloned().collect());
            }
            for part in parts {
                found.calls.extend(calls(part, syntax));
                found.queries.extend(queries(part).map(|query| written(query, text, &variables, syntax)));
            }
        }
        found
    }
}

/// The name before each bracket, which may be a stored function's.
pub fn calls_in(text: &str, syntax: &Syntax) -> Vec<(Option<String>, String)> {
    calls(&lex(text.as_bytes(), syntax), syntax).collect()
}

fn calls(lexemes: &[Lexeme], syntax: &Syntax) -> impl Iterator<Item = (Option<String>, String)> {
    (1..lexemes.len()).filter(|&at| lexemes[at].is("(")).filter_map(|at| match &lexemes[..at] {
        [.., last] if !is_name(last) => None,
        [.., database, dot, name] if dot.is(".") => Some((Some(database.name(syntax)), name.name(syntax))),
        before => Some((None, before.last()?.name(syntax))),
    })
}

fn is_name(lexeme: &Lexeme) -> bool {
    matches!(lexeme.kind, Kind::Word | Kind::QuotedName)
}

fn first_name(parameter: &[Lexeme], syntax: &Syntax) -> Option<String> {
    parameter.iter().find(|word| !word.is_any(&["IN", "OUT", "INOUT"])).map(|name| name.name(syntax))
}

/// Those outside any bracket, with their places.
fn outermost<'l, 'a>(lexemes: &'l [Lexeme<'a>]) -> impl Iterator<Item = (usize, &'l Lexeme<'a>)> {
    let mut depth = 0_usize;
    lexemes.iter().enumerate().filter(move |(_, lexeme)| {
        depth = depth.saturating_sub(lexeme.is(")").into());
        let was = depth;
        depth += usize::from(lexeme.is("("));
        was == 0
    })
}

/// What the first lexeme, a bracket, encloses; and what follows that.
fn bracketed<'l, 'a>(lexemes: &'l [Lexeme<'a>]) -> (&'l [Lexeme<'a>], &'l [Lexeme<'a>]) {
    let close = outermost(lexemes).nth(1).map_or(lexemes.len(), |(at, _)| at);
    (&lexemes[1..close], lexemes.get(close + 1..).unwrap_or_default())
}

/// The parts between the outermost commas.
fn items<'l, 'a>(lexemes: &'l [Lexeme<'a>]) -> impl Iterator<Item = &'l [Lexeme<'a>]> {
    let ends = outermost(lexemes).filter(|(_, lexeme)| lexeme.is(",")).map(|(at, _)| at).chain([lexemes.len()]);
    ends.scan(0, |start, end| Some(&lexemes[std::mem::replace(start, end + 1)..end]))
}

fn parameters_and_body<'l, 'a>(lexemes: &'l [Lexeme<'a>]) -> (&'l [Lexeme<'a>], &'l [Lexeme<'a>]) {
    let is_created = lexemes.first().is_some_and(|first| first.is("CREATE"));
    match lexemes.iter().position(|lexeme| lexeme.is_any(&["(", "EACH"])).filter(|_| is_created) {
        Some(at) if lexemes[at].is("(") => bracketed(&lexemes[at..]),
        at => (&[], &lexemes[at.unwrap_or(0)..]),
    }
}

/// The `a` and `b` of `DECLARE a, b INT`.
fn declared<'l, 'a>(statement: &'l [Lexeme<'a>]) -> impl Iterator<Item = &'l Lexeme<'a>> {
    let names = statement.iter().position(|word| word.is("DECLARE")).map_or(&[][..], |at| &statement[at + 1..]);
    let is_variable = !names.iter().any(|word| word.is_any(&["CURSOR", "HANDLER", "CONDITION"]));
    items(names).filter(move |_| is_variable).filter_map(<[_]>::first)
}

/// `statement` is all between two semicolons: conditions and the starts of blocks, and then one simple statement.
/// That one is returned too, if it may be reported.
fn unreported_parts<'l, 'a>(statement: &'l [Lexeme<'a>]) -> (Vec<&'l [Lexeme<'a>]>, &'l [Lexeme<'a>]) {
    let (mut loops, mut is_cursor) = (0, false);
    for (at, word) in outermost(statement) {
        let (before, after) = (&statement[..at], &statement[at + 1..]);
        let is_qualified = before.last().is_some_and(|last| last.is_any(&[".", "CHARACTER"]));
        let is_function = after.first().is_some_and(|next| next.is("("));
        match word {
            _ if is_qualified => {}
            _ if word.is("CURSOR") => is_cursor = true,
            _ if is_cursor && word.is_any(&["FOR", "IS"]) => return (vec![after], &[]),
            _ if word.is("WHILE") || (word.is("FOR") && after.get(1).is_some_and(|next| next.is("IN"))) => loops += 1,
            _ if word.is("DO") && loops > 0 => loops -= 1,
            _ if word.is("SET") => {
                let is_local = |item: &&[Lexeme]| item.first().is_some_and(|target| target.kind != Kind::Variable);
                return ([before].into_iter().chain(items(after).filter(is_local)).collect(), &statement[at..]);
            }
            _ if word.is("DO") || word.is_any(REPORTED) || (word.is_any(&["INSERT", "REPLACE"]) && !is_function) => {
                return (vec![before], &statement[at..]);
            }
            _ => {}
        }
    }
    (vec![statement], &[])
}

/// The outermost queries in an expression, or a cursor's own.
fn queries<'l, 'a>(mut rest: &'l [Lexeme<'a>]) -> impl Iterator<Item = &'l [Lexeme<'a>]> {
    std::iter::from_fn(move || {
        // Any other TABLE is that of ALTER TABLE and its kin.
        let is_table_query = |at: usize| rest[at].is("TABLE") && (at == 0 || rest[at - 1].is("("));
        let start = (0..rest.len()).find(|&at| rest[at].is_any(&["SELECT", "WITH"]) || is_table_query(at))?;
        let query;
        (query, rest) = match start.checked_sub(1).filter(|&before| rest[before].is("(")) {
            Some(bracket) => bracketed(&rest[bracket..]),
            None => (&rest[start..], &[][..]),
        };
        Some(query)
    })
}

fn written(query: &[Lexeme], text: &str, variables: &[String], syntax: &Syntax) -> String {
    let (mut sql, mut copied) = (Vec::new(), query[0].start);
    for (at, lexeme) in query.iter().enumerate().skip(1) {
        let is_operand = !query[at - 1].is_any(&[".", "AS", "FROM", "JOIN", "LIMIT", "OFFSET"])
            && !query.get(at + 1).is_some_and(|next| next.is_any(&[".", "("]));
        let is_variable = || variables.iter().any(|name| name.eq_ignore_ascii_case(&lexeme.name(syntax)));
        if is_name(lexeme) && is_operand && is_variable() {
            sql.extend(&text.as_bytes()[copied..lexeme.start]);
            sql.push(b'@');
            sql.extend(lexeme.name(syntax).bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' }));
            copied = lexeme.start + lexeme.text.len();
        }
    }
    let last = &query[query.len() - 1];
    sql.extend(&text.as_bytes()[copied..last.start + last.text.len()]);
    String::from_utf8_lossy(&sql).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Engine, Server};

    fn unreported(text: &str) -> Unreported {
        Unreported::of(text, &Syntax::new(Server { engine: Engine::MariaDb, version: 101_119 }))
    }

    #[test]
    fn finds_the_queries_that_no_event_tells_of() {
        let found = unreported(
            "CREATE FUNCTION f(IN org DECIMAL(5, 2), `b` INT) RETURNS TEXT CHARACTER SET latin1 BEGIN
             DECLARE v, w INT DEFAULT (SELECT 1 FROM t WHERE t.org = org);
             DECLARE c CURSOR FOR SELECT 2 FROM t WHERE (a) = w;
             DECLARE EXIT HANDLER FOR NOT FOUND DO (SELECT 0);
             SET v = (SELECT 3), @u = (SELECT 0), w = 1 + (SELECT (SELECT 4));
             WHILE EXISTS (SELECT 5 AS b) DO IF (SELECT 6) THEN UPDATE t SET a = (SELECT 0); END IF; END WHILE;
             SELECT (SELECT 0) INTO v; INSERT INTO t SELECT 0; ALTER TABLE t ADD a INT; -- (SELECT 0)
             IF EXISTS (TABLE u) THEN TRUNCATE TABLE t; END IF;
             RETURN REPLACE((SELECT ';'), b, v); END",
        );
        let wanted = [
            "SELECT 1 FROM t WHERE t.org = @org",
            "SELECT 2 FROM t WHERE (a) = @w",
            "SELECT 3",
            "SELECT (SELECT 4)",
            "SELECT 5 AS b",
            "SELECT 6",
            "TABLE u",
            "SELECT ';'",
        ];
        assert_eq!(found.queries, wanted);
    }

    #[test]
    fn finds_the_calls_of_a_triggers_conditions() {
        let found = unreported("CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW IF d.f(NEW.a) THEN CALL p(); END IF");
        assert_eq!(found.calls, [(Some("d".into()), "f".into())]);
    }

    #[test]
    fn takes_any_text() {
        for text in ["", "CREATE (", "(SELECT", "DECLARE", "SET", "IF (WITH) ) ) (", "CURSOR FOR", "CREATE EACH"] {
            assert!(unreported(text).queries.len() <= 1, "{text}");
        }
    }
}
