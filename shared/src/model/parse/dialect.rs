//! One dialect for every engine. The server has already judged the syntax, so it may accept too much, but it must
//! bind operators as the server does.

use std::any::TypeId;

use compact_str::CompactString;
use sqlparser::ast::{CastKind, DataType, Expr, Ident, ObjectName, UnaryOperator};
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect, Precedence};
use sqlparser::keywords::{Keyword, RESERVED_FOR_TABLE_ALIAS};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Span, Token};

use super::AGAINST;
use crate::capture::is_reserved;

#[derive(Debug)]
pub(super) struct Lenient {
    pub postgres: bool,
}

type Parsed<T> = Result<T, ParserError>;

/// Above every infix operator but `::`, COLLATE and subscripts.
const PREFIX: u8 = 115;
const UNITS: &[&str] = &["microsecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year"];
/// The words that can go on a type's name.
#[rustfmt::skip]
const TYPE_WORDS: &[&str] = &[
    "array", "binary", "char", "character", "int", "integer", "precision", "signed", "unsigned", "varying",
];
const NEVER_OPERANDS: &[&str] =
    &["and", "as", "else", "from", "group", "having", "on", "or", "order", "select", "then", "union", "when", "where"];

macro_rules! always {
    ($($method:ident)*) => { $(fn $method(&self) -> bool { true })* };
}

impl Dialect for Lenient {
    always! {
        allow_extract_custom allow_extract_single_quotes supports_comma_separated_trim supports_cross_join_constraint
        supports_cte_materialization supports_empty_projections supports_filter_during_aggregation
        supports_group_by_expr supports_group_by_with_modifier supports_insert_set supports_limit_comma
        supports_named_fn_args_with_assignment_operator supports_order_by_using_operator
        supports_singular_value_keyword supports_table_hints supports_table_inheritance_markers
         supports_update_order_by supports_window_clause_named_window_reference
    }

    fn dialect(&self) -> TypeId {
        if self.postgres { TypeId::of::<PostgreSqlDialect>() } else { TypeId::of::<MySqlDialect>() }
    }

    // Only sqlparser's tokenizer asks these two, and it never runs.
    fn is_identifier_start(&self, _: char) -> bool {
        false
    }

    fn is_identifier_part(&self, _: char) -> bool {
        false
    }

    fn supports_insert_table_alias(&self) -> bool {
        self.postgres
    }

    fn supports_notnull_operator(&self) -> bool {
        self.postgres
    }

    fn supports_left_associative_joins_without_parens(&self) -> bool {
        false
    }

    /// Else a CASE with a fault in it is read again as a column named `case`, and the fault's place is lost.
    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        matches!(keyword, Keyword::CASE | Keyword::CAST | Keyword::EXISTS | Keyword::NOT)
    }

    fn is_table_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        let hints = [Keyword::USE, Keyword::IGNORE, Keyword::FORCE, Keyword::STRAIGHT_JOIN];
        !RESERVED_FOR_TABLE_ALIAS.contains(keyword) && (self.postgres || !hints.contains(keyword))
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::Xor => 15,
            _ => PostgreSqlDialect {}.prec_value(precedence),
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Parsed<u8>> {
        let of = |precedence| self.prec_value(precedence);
        let precedence = match (&parser.peek_token_ref().token, word(parser, 0).as_str(), self.postgres) {
            (Token::CustomBinaryOperator(symbol), _, false) if symbol == "<=>" => of(Precedence::Eq),
            (Token::CustomBinaryOperator(symbol), _, false) if ["->", "->>", AGAINST].contains(&&**symbol) => {
                PREFIX + 1
            }
            (Token::CustomBinaryOperator(symbol), ..) if symbol == "^" => of(Precedence::Caret),
            (Token::CustomBinaryOperator(_), ..) | (_, "operator", true) => of(Precedence::PgOther),
            (Token::Colon, ..) | (Token::Assignment, _, true) | (_, "match" | "glob" | "div", _) => 0,
            (Token::Assignment, ..) => 1,
            (_, "collate", _) => PREFIX + 1,
            (_, "member", _) if word(parser, 1) != "of" => 0,
            _ => return None,
        };
        Some(Ok(precedence))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parsed<Expr>> {
        let (first, next) = (word(parser, 0), &parser.peek_nth_token_ref(1).token);
        let (is_call, before_string) = (*next == Token::LParen, matches!(next, Token::SingleQuotedString(_)));
        let before_literal = before_string || matches!(next, Token::Number(..));
        Some(match (&parser.peek_token_ref().token, first.as_str()) {
            (Token::CustomBinaryOperator(_), _) => self.prefix_operator(parser),
            (Token::LParen, _) if holds_compound_query(parser) => {
                parser.parse_parenthesized(Parser::parse_query).map(Expr::Subquery)
            }
            (_, "binary") if !self.postgres => {
                let name = parser.next_token().span;
                parser.parse_subexpr(PREFIX).map(|operand| cast(operand, "binary".into(), name))
            }
            (_, "interval") if !self.postgres || before_literal => self.interval(parser),
            (_, "date" | "time" | "timestamp")
                if before_literal || word(parser, 3) == "zone" && word(parser, 1) != "at" =>
            {
                typed_literal(parser)
            }
            (_, name) if NEVER_OPERANDS.contains(&name) && *next != Token::Period => {
                parser.expected_ref("an expression", parser.peek_token_ref())
            }
            (Token::Word(_), name) if !is_call && (!is_reserved(name) || name == "interval") => {
                if self.postgres && before_string {
                    typed_literal(parser)
                } else {
                    parser.parse_identifier().map(Expr::Identifier)
                }
            }
            _ => return None,
        })
    }

    /// Reads any type as one name, whose span covers all of it.
    fn parse_data_type(&self, parser: &mut Parser) -> Option<Parsed<DataType>> {
        Some(type_name(parser).map(|(name, span)| custom_type(name, span)))
    }
}

impl Lenient {
    /// MySQL's `!` is NOT. Any other prefix operator is only some function of its operand.
    fn prefix_operator(&self, parser: &mut Parser) -> Parsed<Expr> {
        let is_not = parser.next_token().token == Token::CustomBinaryOperator("!".into());
        let op = if is_not { UnaryOperator::Not } else { UnaryOperator::BitwiseNot };
        Ok(Expr::UnaryOp { op, expr: Box::new(parser.parse_subexpr(PREFIX)?) })
    }

    fn interval(&self, parser: &mut Parser) -> Parsed<Expr> {
        let start = parser.next_token().span;
        let amount = if self.postgres {
            Expr::Value(parser.parse_value()?)
        } else {
            parser.parse_subexpr(self.prec_value(Precedence::Like))?
        };
        let span = skip_units(parser).map_or(start, |units| start.union(&units));
        Ok(cast(amount, "interval".into(), span))
    }
}

/// The unquoted word `ahead` tokens on, in lower case, or nothing.
fn word(parser: &Parser, ahead: usize) -> CompactString {
    match &parser.peek_nth_token_ref(ahead).token {
        Token::Word(word) if word.quote_style.is_none() => {
            let mut word = CompactString::new(&word.value);
            word.make_ascii_lowercase();
            word
        }
        _ => CompactString::default(),
    }
}

/// Such as `DAY`, `DAY_HOUR` or `DAY TO HOUR`.
fn skip_units(parser: &mut Parser) -> Option<Span> {
    let mut last = None;
    while word(parser, 0).split('_').all(|part| UNITS.contains(&part)) || (last.is_some() && word(parser, 0) == "to") {
        last = Some(parser.next_token().span);
    }
    last
}

/// The index after the bracket at `opener` is closed.
fn after_brackets(parser: &Parser, opener: usize) -> usize {
    let mut depth = 0;
    let closer = (opener..).find(|&at| {
        match parser.token_at(at).token {
            Token::LParen | Token::LBracket => depth += 1,
            Token::RParen | Token::RBracket => depth -= 1,
            Token::EOF => depth = 0,
            _ => {}
        }
        depth == 0
    });
    closer.unwrap_or(opener) + 1
}

/// sqlparser takes a bracket for a subquery only if SELECT or WITH comes next.
fn holds_compound_query(parser: &Parser) -> bool {
    let is = |at: usize, keywords: &[Keyword]| matches!(&parser.token_at(at).token, Token::Word(word) if keywords.contains(&word.keyword));
    let inside = parser.index() + 1;
    parser.token_at(inside).token == Token::LParen
        && is(after_brackets(parser, inside), &[Keyword::UNION, Keyword::EXCEPT, Keyword::INTERSECT])
}

fn typed_literal(parser: &mut Parser) -> Parsed<Expr> {
    let (name, span) = type_name(parser)?;
    Ok(cast(Expr::Value(parser.parse_value()?), name, span))
}

fn cast(operand: Expr, name: String, span: Span) -> Expr {
    Expr::Cast {
        kind: CastKind::DoubleColon,
        expr: Box::new(operand),
        data_type: custom_type(name, span),
        format: None,
    }
}

fn custom_type(name: String, span: Span) -> DataType {
    DataType::Custom(ObjectName::from(vec![Ident::with_span(span, name)]), Vec::new())
}

/// The type's first word, with `()` after it if it has a length or is an array.
fn type_name(parser: &mut Parser) -> Parsed<(String, Span)> {
    let Token::Word(first) = &parser.peek_token_ref().token else {
        return parser.expected_ref("a type", parser.peek_token_ref());
    };
    let (mut name, start) = (first.value.to_ascii_lowercase(), parser.next_token().span);
    loop {
        let length = match (&parser.peek_token_ref().token, word(parser, 0).as_str(), word(parser, 1).as_str()) {
            (Token::Period, ..) => {
                if let Token::Word(unqualified) = &parser.peek_nth_token_ref(1).token {
                    name = unqualified.value.to_ascii_lowercase();
                }
                2
            }
            (Token::LParen | Token::LBracket, ..) => {
                name.push_str("()");
                after_brackets(parser, parser.index()) - parser.index()
            }
            (_, "with" | "without", "time") | (_, "character", "set") => 3,
            (_, "charset", _) => 2,
            (_, "varying", _) if name != "bit" => {
                name = "varchar".into();
                1
            }
            (_, next, _) if TYPE_WORDS.contains(&next) => 1,
            (_, next, _) if name == "interval" && (UNITS.contains(&next) || next == "to") => 1,
            _ => return Ok((name, start.union(&parser.get_current_token().span))),
        };
        (0..length).for_each(|_| parser.advance_token());
    }
}
