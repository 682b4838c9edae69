//! What kind of statement a text is, told from its first words.

use serde::{Deserialize, Serialize};

use super::lexer::{Kind, Lexeme};
use super::{Source, Syntax};
use crate::views;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Call,
    /// DDL, and TRUNCATE.
    SchemaChange,
    /// A SET with a query or a function in it, which is judged but not counted.
    SettingWithQuery,
    Setting,
    Begin,
    Commit,
    Rollback,
    RollbackToSavepoint,
    /// Other transaction control, such as SAVEPOINT.
    Control,
    /// It uses query_audit's own views or functions.
    Own,
    Empty,
}

impl Class {
    /// Whether the journal keeps such a statement's text.
    pub fn is_recorded(self) -> bool {
        matches!(self, Class::Call | Class::SchemaChange | Class::SettingWithQuery)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Select,
    Insert,
    Update,
    Delete,
    Merge,
    Other,
}

impl Operation {
    pub const ALL: [Operation; 6] = [
        Operation::Select,
        Operation::Insert,
        Operation::Update,
        Operation::Delete,
        Operation::Merge,
        Operation::Other,
    ];

    pub fn name(self) -> &'static str {
        ["select", "insert", "update", "delete", "merge", "other"][self as usize]
    }
}

/// The statement itself, without a final semicolon or a prefix that only says how to run it.
pub(super) fn unwrap<'l, 'a>(mut lexemes: &'l [Lexeme<'a>], source: Source) -> &'l [Lexeme<'a>] {
    while let [rest @ .., last] = lexemes
        && last.is(";")
    {
        lexemes = rest;
    }
    loop {
        let separator = match lexemes {
            [first, ..] if first.is("PREPARE") && source == Source::Plan => "AS",
            [first, second, ..] if first.is("SET") && second.is("STATEMENT") => "FOR",
            _ => return lexemes,
        };
        let Some(at) = lexemes.iter().position(|lexeme| lexeme.is(separator)) else { return lexemes };
        lexemes = &lexemes[at + 1..];
    }
}

/// PL/pgSQL plans its conditions and assignments, such as `n := (SELECT ...)`, from their own text.
pub(super) fn bare_expression<'l, 'a>(lexemes: &'l [Lexeme<'a>]) -> Option<&'l [Lexeme<'a>]> {
    let is_statement =
        operation(lexemes) != Operation::Other || lexemes.first()?.is_any(&["COPY", "EXPLAIN", "REFRESH"]);
    let assignment = lexemes.iter().take_while(|lexeme| !lexeme.is("(")).position(|lexeme| lexeme.is(":="));
    (!is_statement).then(|| &lexemes[assignment.map_or(0, |at| at + 1)..])
}

pub(super) fn class(lexemes: &[Lexeme], source: Source, syntax: &Syntax) -> Class {
    const DDL: &[&str] = &[
        "CREATE",
        "ALTER",
        "DROP",
        "TRUNCATE",
        "RENAME",
        "COMMENT",
        "GRANT",
        "REVOKE",
        "SECURITY",
        "REASSIGN",
        "IMPORT",
        "INSTALL",
        "UNINSTALL",
    ];
    let Some((first, rest)) = lexemes.split_first() else { return Class::Empty };
    let then = |word: &str| rest.first().is_some_and(|second| second.is(word));
    let has = |word: &str| rest.iter().any(|lexeme| lexeme.is(word));
    if uses_own_objects(lexemes, syntax) {
        Class::Own
    } else if first.is("DROP") && then("PREPARE") {
        Class::Call
    } else if first.is_any(DDL) {
        Class::SchemaChange
    } else if source == Source::SyntaxError {
        Class::Call
    } else if first.is_any(&["SET", "RESET", "USE"]) {
        // A stored function may run one.
        let is_user_variable = |it: &Lexeme| it.text.starts_with(b"@") && !it.text.starts_with(b"@@");
        if has("SELECT") || (rest.iter().any(is_user_variable) && has("(")) {
            Class::SettingWithQuery
        } else {
            Class::Setting
        }
    } else if (first.is("BEGIN") && !has("ATOMIC")) || (first.is("START") && then("TRANSACTION")) {
        Class::Begin
    } else if first.is_any(&["COMMIT", "END"]) {
        Class::Commit
    } else if first.is_any(&["ROLLBACK", "ABORT"]) {
        if has("TO") { Class::RollbackToSavepoint } else { Class::Rollback }
    } else if first.is_any(&["SAVEPOINT", "RELEASE", "XA"]) || (first.is("PREPARE") && then("TRANSACTION")) {
        Class::Control
    } else {
        Class::Call
    }
}

fn uses_own_objects(lexemes: &[Lexeme], syntax: &Syntax) -> bool {
    const OWN: &str = "query_audit";
    let is_own = |name: &Lexeme| name.is(OWN) || (name.kind == Kind::QuotedName && name.name(syntax) == OWN);
    let about_us = matches!(lexemes, [_, object, ..] if object.is_any(&["EXTENSION", "PLUGIN", "DATABASE", "SCHEMA"]));
    let is_own_object = |name: &[Lexeme]| {
        name[1].is(".")
            && name[0].text.len() >= OWN.len()
            && is_own(&name[0])
            && views::is_own_name(&name[2].name(syntax))
    };
    // An application's table may be called `query_audit`, and have a column `status`.
    let is_table = |at: usize| is_own(&lexemes[at]) && !lexemes.get(at + 1).is_some_and(|next| next.is("."));
    (lexemes.windows(3).any(is_own_object) && !(0..lexemes.len()).any(is_table))
        || (about_us && lexemes.iter().take(6).any(is_own))
}

pub(super) fn operation(lexemes: &[Lexeme]) -> Operation {
    let verb = |lexeme: &Lexeme| match lexeme {
        _ if lexeme.is_any(&["SELECT", "TABLE", "VALUES", "DECLARE"]) => Some(Operation::Select),
        _ if lexeme.is_any(&["INSERT", "REPLACE"]) => Some(Operation::Insert),
        _ if lexeme.is("UPDATE") => Some(Operation::Update),
        _ if lexeme.is("DELETE") => Some(Operation::Delete),
        _ if lexeme.is("MERGE") => Some(Operation::Merge),
        _ => None,
    };
    match lexemes.first() {
        Some(first) if first.is("(") => Operation::Select,
        Some(first) if first.is("WITH") => {
            let mut depth = 0_isize;
            let mut outermost = lexemes.iter().filter(|lexeme| {
                depth += isize::from(lexeme.is("(")) - isize::from(lexeme.is(")"));
                depth == 0
            });
            outermost.find_map(verb).unwrap_or(Operation::Select)
        }
        first => first.and_then(verb).unwrap_or(Operation::Other),
    }
}
