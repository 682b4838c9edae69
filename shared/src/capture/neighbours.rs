//! What a lexeme means, as far as its neighbours tell. There is no parser here: any text must get an answer.

use super::keywords::{MYSQL_TABLE_NAMES, reserved};
use super::lexer::{Kind, Lexeme};
use super::{Class, Input, Operation, Syntax};

/// What the lexemes at one depth of brackets are part of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Clause {
    #[default]
    Other,
    Tables,
    /// ORDER BY, GROUP BY or DISTINCT ON, where a bare number names a column.
    Positions,
    RowCounts,
    /// The items of IN or ARRAY.
    List,
    /// The rows after VALUES.
    Rows,
    /// The cells of one row of an INSERT.
    InsertedRow,
    TypeModifiers,
}

pub(super) struct Neighbours<'p, 'a> {
    pub syntax: &'p Syntax,
    pub lexemes: &'p [Lexeme<'a>],
    pub class: Class,
    pub operation: Operation,
}

impl Neighbours<'_, '_> {
    /// Whether the lexeme `offset` away from `at` is one of these.
    pub fn near(&self, at: usize, offset: isize, texts: &[&str]) -> bool {
        self.lexemes.get(at.wrapping_add_signed(offset)).is_some_and(|lexeme| lexeme.is_any(texts))
    }

    pub fn kind(&self, at: usize) -> Option<Kind> {
        self.lexemes.get(at).map(|lexeme| lexeme.kind)
    }

    /// Where a small whole number is a column's position or a type's length.
    pub fn takes_syntax_number(&self, at: usize, clause: Clause) -> bool {
        let ends_item = self.kind(at + 1).is_none_or(|next| next == Kind::Word) || self.near(at, 1, &[",", ")", ";"]);
        let is_position = clause == Clause::Positions
            && self.near(at, -1, &["BY", ",", "("])
            && ends_item
            && !self.near(at, 1, &["IN", "IS", "NOT", "BETWEEN", "AND", "OR", "DIV", "MOD", "LIKE"]);
        is_position || clause == Clause::TypeModifiers
    }

    /// Names that differ from call to call, and a password or a stored setting written without its quotes.
    pub fn is_hidden_name(&self, at: usize) -> bool {
        let starts = |words: &[&str]| self.lexemes[0].is_any(words);
        let is_last = at + 1 == self.lexemes.len();
        if self.operation != Operation::Other && !starts(&["DECLARE"]) {
            return self.near(at, -1, &["OF"]) && self.near(at, -2, &["CURRENT"]);
        }
        let about_account = || {
            self.lexemes.iter().take(4).any(|word| word.is_any(&["USER", "ROLE", "GROUP"]))
                || starts(&["GRANT", "CHANGE", "START"])
        };
        let follows_password =
            self.near(at, -1, &["PASSWORD"]) || (self.near(at, -1, &["BY"]) && self.near(at, -2, &["IDENTIFIED"]));
        let is_stored_setting = || {
            starts(&["ALTER"])
                && self.near(0, 1, &["ROLE", "USER", "DATABASE", "SYSTEM"])
                && self.lexemes[..at].iter().take(8).any(|word| word.is("SET"))
                && !self.near(at, 0, &["DEFAULT"])
        };
        (at == 1 && starts(&["DECLARE", "PREPARE", "EXECUTE"]) && !self.near(at, 0, &["IMMEDIATE"]))
            || (at > 0 && is_last && starts(&["FETCH", "MOVE", "CLOSE", "DEALLOCATE"]) && !self.near(at, 0, &["ALL"]))
            || (at == 2 && starts(&["DROP"]) && self.near(at, -1, &["PREPARE"]))
            || (follows_password && about_account())
            || (self.syntax.is_postgres() && self.near(at, -1, &["=", "TO"]) && is_stored_setting())
    }

    /// Only in a table's name does MySQL mind the case.
    pub fn is_table(&self, at: usize, clause: Clause) -> bool {
        let start = if self.near(at, -1, &["."]) { at.saturating_sub(2) } else { at };
        clause == Clause::Tables && self.near(start, -1, &["FROM", "JOIN", "UPDATE", "INTO", "TABLE", "IGNORE", ","])
    }

    fn starts_row_count(&self, at: usize) -> bool {
        matches!(self.kind(at + 1), Some(Kind::Number(_) | Kind::String(_) | Kind::Parameter(_)))
            || self.near(at, 1, &["(", "FIRST", "NEXT", "CAST"])
    }

    /// The string at `at` is what ANY searches, perhaps inside brackets, a SELECT and a cast.
    pub fn is_array_literal(&self, at: usize) -> bool {
        let mut before = self.lexemes[..at].iter().rev().take(7).skip_while(|it| it.is_any(&["(", "CAST", "SELECT"]));
        self.syntax.is_postgres() && before.next().is_some_and(|lexeme| lexeme.is_any(&["ANY", "SOME"]))
    }

    /// MySQL's `_utf8mb4` before a string.
    pub fn is_introducer(&self, at: usize) -> bool {
        !self.syntax.is_postgres()
            && self.lexemes[at].text.starts_with(b"_")
            && matches!(self.kind(at + 1), Some(Kind::String(_) | Kind::Number(_)))
    }

    /// NULL, TRUE and FALSE where they are values, which a driver could have bound.
    pub fn constant(&self, at: usize, keyword: &str) -> Option<Input> {
        let constant = match keyword {
            "NULL" if self.class == Class::SchemaChange && !self.near(at, -1, &["=", "<>", "!=", "(", ","]) => {
                return None;
            }
            // SQL/JSON's `NULL ON ERROR` and `ABSENT ON NULL`.
            "NULL" if self.near(at, 1, &["ON"]) && self.near(at, 2, &["EMPTY", "ERROR", "NULL"]) => return None,
            "NULL" if self.near(at, -1, &["ON"]) && self.near(at, -2, &["NULL", "ABSENT"]) => return None,
            "NULL" => Input::NULL,
            "TRUE" | "FALSE" => Input::boolean(keyword == "TRUE"),
            _ => return None,
        };
        let is_test = self.near(at, -1, &["IS"]) || (self.near(at, -1, &["NOT"]) && self.near(at, -2, &["IS"]));
        (!is_test).then_some(constant)
    }

    /// What the bracket at `at` opens.
    pub fn clause_inside(&self, at: usize, clause: Clause, is_outermost: bool) -> Clause {
        const SIZED_TYPES: &str = "varchar char character varying numeric decimal bit binary varbinary timestamp \
            timestamptz datetime time float int tinyint bigint vector";
        let follows_type = || SIZED_TYPES.split(' ').any(|name| self.near(at, -1, &[name]));
        let names_type = self.class == Class::SchemaChange || self.near(at, -2, &["::", "AS", "character"]);
        match clause {
            _ if self.near(at, -1, &["IN", "ARRAY"]) && !self.near(at, 1, &["WITH"]) => Clause::List,
            _ if self.near(at, -1, &["ON"]) && self.near(at, -2, &["DISTINCT"]) => Clause::Positions,
            _ if names_type && follows_type() && !self.near(at, -2, &["DEFAULT", "=", "SELECT"]) => {
                Clause::TypeModifiers
            }
            Clause::List if self.near(at, 0, &["["]) && self.near(at, -1, &["[", ","]) => Clause::List,
            Clause::Rows if self.operation == Operation::Insert && is_outermost => Clause::InsertedRow,
            Clause::RowCounts => Clause::RowCounts,
            _ => Clause::Other,
        }
    }

    /// The word at `at` in capitals, if it is syntax here.
    pub fn keyword(&self, at: usize, clause: Clause) -> Option<&'static str> {
        let qualified = self.near(at, -1, &["."]) || self.near(at, 1, &["."]);
        let names_table = |keyword: &str| {
            let is_function = self.near(at, -1, &["FROM"]) && self.near(at, 1, &["("]);
            !self.syntax.is_postgres()
                && self.is_table(at, clause)
                && MYSQL_TABLE_NAMES.contains(&keyword)
                && !is_function
        };
        reserved(self.lexemes[at].text).filter(|keyword| !qualified && !names_table(keyword))
    }

    /// The clause that the keyword at `at` starts, or else the one that it is in.
    pub fn clause_after(&self, at: usize, keyword: &str, clause: Clause) -> Clause {
        match keyword {
            "FROM" | "JOIN" | "UPDATE" | "INTO" | "TABLE" => Clause::Tables,
            "BY" if self.near(at, -1, &["ORDER", "GROUP"]) => Clause::Positions,
            // A column may be named `offset` in MySQL; a count follows the clause's keyword at once.
            "LIMIT" | "OFFSET" | "FETCH" if self.starts_row_count(at) => Clause::RowCounts,
            "VALUES" if self.near(at, 1, &["(", "ROW"]) => Clause::Rows,
            "SELECT" | "WHERE" | "SET" | "ON" | "USING" | "HAVING" | "WINDOW" | "UNION" | "EXCEPT" | "INTERSECT"
            | "FOR" | "RETURNING" => Clause::Other,
            _ if clause == Clause::Rows => Clause::Other,
            _ => clause,
        }
    }
}
