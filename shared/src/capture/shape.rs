//! A normalised statement, as the journal stores it.

use std::fmt;
use std::ops::Range;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::lexer::{Kind, lex};
use super::{Class, Operation, Syntax};
use crate::engine::Server;

/// A statement with more tokens than this, after its lists are shortened, is cut there and not analysed.
pub const MAX_TOKENS: usize = 10_000;

/// The name of a statement: the same on every machine, run and server version, and in every database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(pub u64);

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub server: Server,
    pub fingerprint: Fingerprint,
    /// If the text names its own database, the fingerprint with that name. Version 0.2.0 had no other, so baselines
    /// and suppressions may hold it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_fingerprint: Option<Fingerprint>,
    /// With `?` for each value, one item for each list, and no comments. MySQL's names are in backticks, and its
    /// `||` means concatenation, whatever the connection's `sql_mode` was.
    pub text: String,
    pub class: Class,
    pub operation: Operation,
    /// One for each `?` that stands for a value, in order. A call has a [`Value`](super::Value) for each.
    pub slots: Vec<Slot>,
    /// The text stops early, because the statement is too long or its quoting is broken.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    /// The byte of the text where its `?` is.
    pub at: u32,
    /// How the first of its values was written.
    pub kind: SlotKind,
    /// How many values it stands for: the length of its IN list, or the rows of its VALUES.
    pub items: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SlotKind {
    Number,
    String,
    /// NULL, TRUE or FALSE.
    Keyword,
    /// With its number, from 0. Two slots may share one.
    Parameter(u32),
    /// A name that drivers make up, such as a cursor's, or a word that may be a password.
    Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    /// A quoted name is without its quotes.
    pub text: CompactString,
    /// Its bytes in [`Shape::text`].
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or a bare name. Reserved words are in capitals; PostgreSQL's others are in lower case.
    Word,
    QuotedName,
    /// MySQL's `@name` and `@@name`.
    Variable,
    /// An operator or punctuation.
    Symbol,
    /// A number that is syntax, not a value: a column's position in ORDER BY, or the length of a type.
    Number,
    /// With its index in [`Shape::slots`].
    Slot(usize),
}

impl Token {
    /// Whether this is that keyword, in any case, or that symbol.
    #[inline(always)]
    pub fn is(&self, text: &str) -> bool {
        self.text.len() == text.len()
            && matches!(self.kind, TokenKind::Word | TokenKind::Symbol)
            && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// A keyword too, since only the grammar tells them apart.
    pub fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QuotedName)
    }
}

impl Shape {
    pub fn tokens(&self) -> Vec<Token> {
        let syntax = Syntax::new(self.server);
        let mut slots = self.slots.iter().enumerate().peekable();
        let tokens = lex(self.text.as_bytes(), &syntax).into_iter().map(|lexeme| {
            let kind = match (slots.next_if(|(_, slot)| slot.at as usize == lexeme.start), lexeme.kind) {
                (Some((index, _)), _) => TokenKind::Slot(index),
                (None, Kind::Word) => TokenKind::Word,
                (None, Kind::QuotedName) => TokenKind::QuotedName,
                (None, Kind::Variable) => TokenKind::Variable,
                (None, Kind::Number(_)) => TokenKind::Number,
                (None, _) => TokenKind::Symbol,
            };
            let span = lexeme.start..lexeme.start + lexeme.text.len();
            Token { kind, text: lexeme.unquoted(&self.text[span.clone()]).into(), span }
        });
        tokens.collect()
    }
}
