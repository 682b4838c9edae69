//! From a shape's tokens to sqlparser's tree: find the query, mend what sqlparser would misread, parse, recover.

mod dialect;
mod locate;
mod mend;
mod recover;
mod tokens;

use sqlparser::ast;
use sqlparser::parser::{Parser, ParserError};

pub(super) use locate::Wrapper;
pub(super) use mend::LockClause;
pub(super) use tokens::{Spans, span_of};

use super::{Span, Unparsed};
use crate::capture::{MAX_TOKENS, Shape, Token};
use dialect::Lenient;

/// Counts brackets, CASE, and each JOIN that still lacks its ON.
const MAX_DEPTH: usize = 64;
/// sqlparser's own count, which one level of ours raises several times.
const RECURSION_LIMIT: usize = 4 * MAX_DEPTH;

/// The operator that MySQL's `MATCH (...) AGAINST (...)` is read as.
pub(super) const AGAINST: &str = "<against>";

pub(super) struct Parsed<T> {
    pub tree: T,
    pub spans: Spans,
    pub locks: Vec<LockClause>,
    /// What recovery left out, or replaced with an empty name.
    pub dropped: Vec<Span>,
    /// How many SELECTs it had before recovery.
    pub selects: usize,
}

pub(super) type Located = (Parsed<ast::Statement>, Wrapper);

/// None if the statement runs no query.
pub(super) fn statement(shape: &Shape) -> Result<Option<Located>, Unparsed> {
    let all = shape.tokens();
    locate::query(&all, shape)?.map(|(query, wrapper)| located(query, wrapper, all, shape)).transpose()
}

/// None unless the statement is a COPY of a table.
pub(super) fn copy(shape: &Shape) -> Result<Option<Located>, Unparsed> {
    let all = shape.tokens();
    locate::copied(&all).map(|query| located(query, Wrapper::Other, all, shape)).transpose()
}

fn located(query: Vec<Token>, wrapper: Wrapper, all: Vec<Token>, shape: &Shape) -> Result<Located, Unparsed> {
    if shape.truncated {
        return Err(Unparsed::new(format!("it has more than {MAX_TOKENS} tokens, or a quote that is not closed")));
    }
    if depth(&query) > MAX_DEPTH {
        return Err(Unparsed::new(format!("it is nested more than {MAX_DEPTH} levels deep")));
    }
    let (mut query, locks) = mend::mend(&query, shape.server.engine);
    let is_select = |&at: &usize| query[at].is("SELECT") && !tokens::is_qualified(&query, at);
    let selects = (0..query.len()).filter(is_select).count();
    let (tree, dropped) = recover::parse(&mut query, shape)?;
    Ok((Parsed { tree, spans: Spans::new(all), locks, dropped, selects }, wrapper))
}

/// An index's expression or predicate.
pub(super) fn expression(shape: &Shape) -> Option<Parsed<ast::Expr>> {
    let all = shape.tokens();
    let tree = (depth(&all) <= MAX_DEPTH).then(|| attempt(&all, shape, |parser| parser.parse_expr()))?.ok()?;
    Some(Parsed { tree, spans: Spans::new(all), locks: Vec::new(), dropped: Vec::new(), selects: 0 })
}

/// The index of the token at which the parser gave up, which is past the last if it wanted more.
type Fault = usize;

/// Fails unless the parser used every token.
fn attempt<T>(
    tokens: &[Token],
    shape: &Shape,
    parse: impl FnOnce(&mut Parser) -> Result<T, ParserError>,
) -> Result<T, Fault> {
    let dialect = Lenient { postgres: shape.server.engine.is_postgres() };
    let parser = Parser::new(&dialect).with_recursion_limit(RECURSION_LIMIT);
    let mut parser = parser.with_tokens_with_locations(tokens::for_parser(tokens, shape));
    match parse(&mut parser) {
        Ok(tree) if parser.index() >= tokens.len() => Ok(tree),
        Ok(_) => Err(parser.index()),
        Err(error) => Err(tokens::named_by(&error, tokens).unwrap_or(parser.index().min(tokens.len()))),
    }
}

fn depth(tokens: &[Token]) -> usize {
    let (mut outer_joins, mut joins, mut depth, mut deepest) = (Vec::new(), 0, 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        if token.is("(") || token.is("[") || token.is("CASE") {
            outer_joins.push(std::mem::take(&mut joins));
            depth += 1;
        } else if (token.is(")") || token.is("]") || token.is("END"))
            && let Some(outer) = outer_joins.pop()
        {
            depth -= 1 + std::mem::replace(&mut joins, outer);
        } else if (token.is("JOIN") || token.is("STRAIGHT_JOIN")) && !(at > 0 && tokens[at - 1].is("CROSS")) {
            (joins, depth) = (joins + 1, depth + 1);
        } else if (token.is("ON") || token.is("USING")) && joins > 0 {
            (joins, depth) = (joins - 1, depth - 1);
        }
        deepest = deepest.max(depth);
    }
    deepest
}
