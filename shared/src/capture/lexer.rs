//! Splits a text into lexemes. It takes any bytes, never fails and never recurses.

use std::borrow::Cow;
use std::ops::Range;

use super::Syntax;
use super::scanner::{PieceKind, Scanner, is_word_byte};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    QuotedName,
    /// MySQL's `@name` and `@@name`.
    Variable,
    /// An operator or punctuation.
    Symbol,
    /// With its place among the text's literals.
    Number(u32),
    String(u32),
    /// With its place among the bound values, from 0.
    Parameter(u32),
    /// A string or name whose closing quote is missing.
    Unterminated,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lexeme<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
}

impl Lexeme<'_> {
    /// Whether this is that keyword, in any case, or that symbol.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text.eq_ignore_ascii_case(text.as_bytes())
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// A name without its quotes.
    pub fn name(&self, syntax: &Syntax) -> String {
        self.unquoted(&syntax.decode(self.text)).into_owned()
    }

    /// The same, given its text decoded.
    #[inline]
    pub fn unquoted<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some(inner) = text.get(1..text.len().wrapping_sub(1)).filter(|_| self.kind == Kind::QuotedName) else {
            return text.into();
        };
        let quote = &text[..1];
        if inner.as_bytes().contains(&self.text[0]) {
            inner.replace(&quote.repeat(2), quote).into()
        } else {
            inner.into()
        }
    }
}

pub(crate) fn lex<'a>(text: &'a [u8], syntax: &Syntax) -> Vec<Lexeme<'a>> {
    let mut lexer = Lexer { text, syntax, lexemes: Vec::with_capacity(text.len().min(4096) / 4), parameters: 0 };
    let (mut code_start, mut literals) = (0, 0);
    for piece in Scanner::new(text, syntax) {
        lexer.code(code_start..piece.whole.start);
        code_start = piece.whole.end;
        let kind = match piece.kind {
            PieceKind::Number(_) => Kind::Number(literals),
            PieceKind::String { .. } => Kind::String(literals),
            PieceKind::Unterminated => Kind::Unterminated,
            PieceKind::Comment => continue,
        };
        literals += 1;
        lexer.lexemes.push(Lexeme { kind, start: piece.whole.start, text: &text[piece.whole] });
    }
    lexer.code(code_start..text.len());
    lexer.lexemes
}

struct Lexer<'a, 's> {
    text: &'a [u8],
    syntax: &'s Syntax,
    lexemes: Vec<Lexeme<'a>>,
    parameters: u32,
}

impl Lexer<'_, '_> {
    /// Lexes a stretch that holds no literal and no comment.
    fn code(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while at < range.end {
            let rest = &self.text[at..range.end];
            if rest[0] <= b' ' {
                at += 1;
                continue;
            }
            let (kind, length) =
                if self.syntax.is_postgres() { postgres_lexeme(rest) } else { self.mysql_lexeme(rest) };
            self.lexemes.push(Lexeme { kind, text: &rest[..length], start: at });
            at += length;
        }
    }

    fn mysql_lexeme(&mut self, rest: &[u8]) -> (Kind, usize) {
        const OPERATORS: [&[u8]; 12] =
            [b"<=>", b"->>", b"->", b"<=", b">=", b"<>", b"!=", b"<<", b">>", b"&&", b"||", b":="];
        match rest {
            [b'`' | b'"', ..] => quoted_name(rest),
            [b'?', ..] => {
                self.parameters += 1;
                (Kind::Parameter(self.parameters - 1), 1)
            }
            [b'@', b'`', ..] => match quoted_name(&rest[1..]) {
                (Kind::QuotedName, length) => (Kind::Variable, 1 + length),
                (kind, length) => (kind, 1 + length),
            },
            [b'@', next, ..] if *next == b'@' || is_word_byte(*next) => {
                (Kind::Variable, 2 + run(&rest[2..], |byte| is_word_byte(byte) || byte == b'.'))
            }
            [first, ..] if is_word_byte(*first) => (Kind::Word, run(rest, is_word_byte)),
            _ => (
                Kind::Symbol,
                OPERATORS.iter().find(|operator| rest.starts_with(operator)).map_or(1, |found| found.len()),
            ),
        }
    }
}

fn postgres_lexeme(rest: &[u8]) -> (Kind, usize) {
    match rest {
        [b'"', ..] => quoted_name(rest),
        [b'$', b'0'..=b'9', ..] => {
            let digits = &rest[1..=run(&rest[1..], |byte| byte.is_ascii_digit())];
            let number =
                digits.iter().fold(0_u32, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
            (Kind::Parameter(number.wrapping_sub(1)), 1 + digits.len())
        }
        [b':', b':' | b'=', ..] => (Kind::Symbol, 2),
        [first, ..] if is_word_byte(*first) => (Kind::Word, run(rest, is_word_byte)),
        _ => (Kind::Symbol, postgres_operator(rest).max(1)),
    }
}

/// An operator ends in `+` or `-` only if it holds a character that SQL's own operators lack, so `>=-1` is `>=`, `-1`.
fn postgres_operator(rest: &[u8]) -> usize {
    const LONGEST: usize = 63;
    let rest = &rest[..rest.len().min(LONGEST)];
    let operator = &rest[..run(rest, |byte| b"+-*/<>=~!@#%^&|`?".contains(&byte))];
    if operator.iter().any(|byte| b"~!@#%^&|`?".contains(byte)) {
        return operator.len();
    }
    operator.iter().rposition(|byte| !matches!(byte, b'+' | b'-')).map_or(1, |last| last + 1)
}

fn quoted_name(rest: &[u8]) -> (Kind, usize) {
    let mut end = 1;
    while let Some(length) = memchr::memchr(rest[0], &rest[end..]) {
        end += length + 1;
        if rest.get(end) != Some(&rest[0]) {
            return (Kind::QuotedName, end);
        }
        end += 1;
    }
    (Kind::Unterminated, rest.len())
}

fn run(bytes: &[u8], wanted: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| wanted(byte)).count()
}
