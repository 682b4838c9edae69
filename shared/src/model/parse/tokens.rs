//! Our tokens as sqlparser's, and the way back from its tree to the shape's text.

use sqlparser::keywords::{Keyword, RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_TABLE_ALIAS};
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{self as sql, Location, TokenWithSpan};

use crate::capture::{Shape, SlotKind, Token, TokenKind, is_reserved};
use crate::model::Span;

pub(super) trait Tokens {
    /// Whether there is a token at `at`, and it is one of these words or symbols.
    fn has(&self, at: usize, texts: &[&str]) -> bool;
    /// The index after the token at `at`, or after all that it opens.
    fn after(&self, at: usize) -> usize;
    /// The bracket that is open at `at`.
    fn opener(&self, at: usize) -> Option<usize>;
    /// From `at` on and outside brackets: the first of these, else the closing bracket or the end.
    fn until(&self, at: usize, texts: &[&str]) -> usize;
}

impl Tokens for [Token] {
    // Inlined with its loop, it compares with constants, most of which differ from the token in their length.
    #[inline(always)]
    fn has(&self, at: usize, texts: &[&str]) -> bool {
        let Some(token) = self.get(at) else { return false };
        let mut has = false;
        for text in texts {
            has |= token.is(text);
        }
        has
    }

    fn after(&self, at: usize) -> usize {
        let mut depth = 0;
        let closer = (at..self.len()).find(|&next| {
            depth += nesting(&self[next]);
            depth <= 0
        });
        closer.map_or(self.len(), |closer| closer + 1)
    }

    fn opener(&self, at: usize) -> Option<usize> {
        let mut depth = 0;
        (0..at.min(self.len())).rev().find(|&before| {
            depth += nesting(&self[before]);
            depth > 0
        })
    }

    fn until(&self, mut at: usize, texts: &[&str]) -> usize {
        while at < self.len() && nesting(&self[at]) >= 0 && (!self.has(at, texts) || is_qualified(self, at)) {
            at = self.after(at);
        }
        at.min(self.len())
    }
}

fn nesting(token: &Token) -> isize {
    match (token.kind, token.text.as_str()) {
        (TokenKind::Symbol, "(" | "[") => 1,
        (TokenKind::Symbol, ")" | "]") => -1,
        _ => 0,
    }
}

/// Beside a dot, any word is a name.
pub(super) fn is_qualified(tokens: &[Token], at: usize) -> bool {
    tokens[at].kind == TokenKind::Word && (tokens.has(at.wrapping_sub(1), &["."]) || tokens.has(at + 1, &["."]))
}

/// Words and symbols that the text does not have, placed where `like` is.
pub(super) fn made_up<'a>(text: &'a str, like: &'a Token) -> impl Iterator<Item = Token> + 'a {
    text.split(' ').map(|text| {
        let is_word = text.starts_with(char::is_alphabetic);
        let kind = if is_word { TokenKind::Word } else { TokenKind::Symbol };
        Token { kind, text: text.into(), span: like.span.clone() }
    })
}

/// Stands for a part that cannot be read. No server allows an empty name.
pub(super) fn opaque(span: Span) -> Token {
    Token { kind: TokenKind::QuotedName, text: "".into(), span }
}

/// A token's bytes travel as its columns.
pub(super) fn for_parser(tokens: &[Token], shape: &Shape) -> Vec<TokenWithSpan> {
    let location = |byte: usize| Location::new(1, byte as u64);
    let converted = tokens.iter().enumerate().map(|(at, token)| {
        let converted = match token.kind {
            TokenKind::Word => word(&token.text, is_qualified(tokens, at)),
            TokenKind::QuotedName => sql::Token::make_word(&token.text, Some('"')),
            TokenKind::Variable => sql::Token::make_word(&token.text, None),
            TokenKind::Symbol => symbol(&token.text),
            TokenKind::Number => sql::Token::Number(token.text.to_string(), false),
            TokenKind::Slot(slot) => match shape.slots[slot].kind {
                SlotKind::String => sql::Token::SingleQuotedString("1".into()),
                _ => sql::Token::Number("1".into(), false),
            },
        };
        TokenWithSpan::new(converted, sql::Span::new(location(token.span.start), location(token.span.end)))
    });
    converted.collect()
}

pub(in crate::model) fn span_of(span: sql::Span) -> Span {
    span.start.column as usize..span.end.column as usize
}

/// sqlparser gives an error's place only in its message.
pub(super) fn named_by(error: &ParserError, tokens: &[Token]) -> Option<usize> {
    let byte: usize = error.to_string().rsplit_once("Column: ")?.1.parse().ok()?;
    tokens.iter().position(|token| token.span.start == byte)
}

/// What only other dialects reserve, such as `top` and `sample`, is a name.
fn word(text: &str, qualified: bool) -> sql::Token {
    if qualified {
        return sql::Token::Word(sql::Word { value: text.to_owned(), quote_style: None, keyword: Keyword::NoKeyword });
    }
    let mut token = sql::Token::make_word(text, None);
    if let sql::Token::Word(word) = &mut token
        && word.keyword != Keyword::NoKeyword
    {
        let reserved =
            [RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_TABLE_ALIAS].iter().any(|all| all.contains(&word.keyword));
        if reserved && !is_reserved(text) && word.keyword != Keyword::TABLESAMPLE {
            word.keyword = Keyword::NoKeyword;
        }
    }
    token
}

fn symbol(text: &str) -> sql::Token {
    use sql::Token::*;
    match text {
        "," => Comma,
        "(" => LParen,
        ")" => RParen,
        "[" => LBracket,
        "]" => RBracket,
        "{" => LBrace,
        "}" => RBrace,
        "." => Period,
        ":" => Colon,
        "::" => DoubleColon,
        ";" => SemiColon,
        ":=" => Assignment,
        "=>" => RArrow,
        "=" => Eq,
        "<>" => Neq,
        "<" => Lt,
        "<=" => LtEq,
        ">" => Gt,
        ">=" => GtEq,
        "+" => Plus,
        "-" => Minus,
        "*" => Mul,
        "/" => Div,
        "%" => Mod,
        _ => CustomBinaryOperator(text.to_owned()),
    }
}

/// Completes spans, since sqlparser keeps only those of names and values.
pub(in crate::model) struct Spans(Vec<Token>);

impl Spans {
    pub fn new(tokens: Vec<Token>) -> Spans {
        Spans(tokens)
    }

    fn index(&self, byte: usize) -> usize {
        self.0.partition_point(|token| token.span.start < byte)
    }

    pub fn starting_at(&self, byte: usize) -> Option<&Token> {
        self.0.get(self.index(byte))
    }

    pub fn within(&self, span: &Span) -> &[Token] {
        self.0.get(self.index(span.start)..self.index(span.end)).unwrap_or_default()
    }

    pub fn before(&self, span: &Span) -> Option<&Token> {
        self.0.get(self.index(span.start).wrapping_sub(1))
    }

    /// Grown until its brackets match.
    pub fn balanced(&self, span: Span) -> Span {
        let (mut first, mut end) = (self.index(span.start), self.index(span.end));
        let (mut depth, mut lowest) = (0, 0);
        for token in self.0.get(first..end).unwrap_or_default() {
            depth += nesting(token);
            lowest = lowest.min(depth);
        }
        if lowest == 0 && depth == 0 {
            return span;
        }
        for _ in lowest..0 {
            first = self.0.opener(first).unwrap_or(first);
        }
        for _ in lowest..depth {
            end = (self.0.until(end, &[]) + 1).min(self.0.len());
        }
        self.0[first].span.start..self.0[end - 1].span.end
    }

    /// With the brackets around it.
    pub fn bracketed(&self, span: Span) -> Span {
        let span = self.balanced(span);
        match self.0.opener(self.index(span.start)) {
            Some(opener) => self.balanced(self.0[opener].span.start..span.end),
            None => span,
        }
    }

    pub fn with_previous(&self, span: Span) -> Span {
        self.before(&span).map_or(span.start, |token| token.span.start)..span.end
    }

    /// Up to the next of these tokens, and all that it opens.
    pub fn through(&self, span: Span, texts: &[&str]) -> Span {
        let last = (self.index(span.end)..self.0.len()).find(|&at| self.0.has(at, texts));
        self.balanced(span.start..last.map_or(span.end, |last| self.0[last].span.end))
    }
}
