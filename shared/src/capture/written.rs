//! A text's tokens as they were written, for a client that has to edit a statement and keep its values.

use std::ops::Range;

use super::Syntax;
use super::lexer::{Kind, lex};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    pub kind: WrittenKind,
    /// A quoted name is without its quotes.
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrittenKind {
    /// A keyword or a bare name.
    Word,
    QuotedName,
    /// An operator or punctuation.
    Symbol,
    /// A number, a string, or one of MySQL's variables.
    Value,
    /// With its number, from 0.
    Parameter(u32),
}

impl Written {
    /// Comments are left out.
    pub fn all(text: &str, syntax: &Syntax) -> Vec<Written> {
        let tokens = lex(text.as_bytes(), syntax).into_iter().map(|lexeme| {
            let kind = match lexeme.kind {
                Kind::Word => WrittenKind::Word,
                Kind::QuotedName => WrittenKind::QuotedName,
                Kind::Symbol => WrittenKind::Symbol,
                Kind::Parameter(number) => WrittenKind::Parameter(number),
                Kind::Variable | Kind::Number(_) | Kind::String(_) | Kind::Unterminated => WrittenKind::Value,
            };
            Written { kind, text: lexeme.name(syntax), span: lexeme.start..lexeme.start + lexeme.text.len() }
        });
        tokens.collect()
    }

    /// Whether this is that keyword, in any case, or that symbol.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, WrittenKind::Word | WrittenKind::Symbol) && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// A keyword too, since only the grammar tells them apart.
    pub fn is_name(&self) -> bool {
        matches!(self.kind, WrittenKind::Word | WrittenKind::QuotedName)
    }
}
