//! One general way past what sqlparser rejects: leave out the least that lets it go on.

use std::ops::Range;

use sqlparser::ast::Statement;

use super::tokens::{Tokens, opaque};
use super::{Fault, attempt};
use crate::capture::{Shape, Token, TokenKind, is_reserved};
use crate::model::{Span, Unparsed};

/// Tokens that one statement's repairs may parse in all, so that the time stays bounded.
const BUDGET: usize = 1_000_000;

/// Each of these ends a term and is never left out, so the statement keeps its structure.
#[rustfmt::skip]
const SEPARATORS: &[&str] = &[
    ",", "AND", "BY", "CROSS", "DELETE", "ELSE", "EXCEPT", "FROM", "FULL", "GROUP", "HAVING", "INNER", "INSERT",
    "INTERSECT", "JOIN", "LEFT", "LIMIT", "NATURAL", "OFFSET", "ON", "OR", "ORDER", "RETURNING", "RIGHT", "SELECT",
    "SET", "THEN", "UNION", "UPDATE", "USING", "VALUES", "WHEN", "WHERE", "XOR",
];

const STRUCTURE: &[&str] = &["AND", "FROM", "HAVING", "JOIN", "LIMIT", "ON", "OR", "ORDER", "SELECT", "USING", "WHERE"];

struct Recovery<'a> {
    shape: &'a Shape,
    dropped: Vec<Span>,
    budget: usize,
}

struct Repair {
    tokens: Range<usize>,
    /// An opaque term takes their place.
    replaced: bool,
}

/// Returns the tree, and the parts of the text that are not in it.
pub(super) fn parse(tokens: &mut Vec<Token>, shape: &Shape) -> Result<(Statement, Vec<Span>), Unparsed> {
    let mut recovery = Recovery { shape, dropped: Vec::new(), budget: BUDGET };
    if let Ok(tree) = recovery.attempt(tokens) {
        return Ok((tree, Vec::new()));
    }
    // sqlparser backtracks out of a subquery with a fault, and then blames another place. So they go first.
    for opener in (0..tokens.len()).rev() {
        if tokens.has(opener, &["("]) && tokens.has(opener + 1, &["SELECT", "WITH"]) {
            let inside = opener + 1..tokens.until(opener + 1, &[]);
            let mut subquery = tokens[inside.clone()].to_vec();
            recovery.repair(&mut subquery)?;
            tokens.splice(inside, subquery);
        }
    }
    Ok((recovery.repair(tokens)?, recovery.dropped))
}

impl Recovery<'_> {
    fn attempt(&mut self, tokens: &[Token]) -> Result<Statement, Fault> {
        self.budget = self.budget.saturating_sub(tokens.len());
        attempt(tokens, self.shape, |parser| parser.parse_statement())
    }

    fn repair(&mut self, tokens: &mut Vec<Token>) -> Result<Statement, Unparsed> {
        let mut outcome = self.attempt(tokens);
        loop {
            let fault = match outcome {
                Ok(tree) => return Ok(tree),
                Err(fault) => fault,
            };
            outcome = self.get_past(tokens, fault).ok_or_else(|| {
                let place = tokens.get(fault).map(|token| format!("at \"{}\"", &self.shape.text[token.span.clone()]));
                Unparsed::new(format!("its syntax is not understood {}", place.as_deref().unwrap_or("at its end")))
            })?;
        }
    }

    /// Applies the first repair after which the parser gets beyond the faulty term.
    fn get_past(&mut self, tokens: &mut Vec<Token>, fault: Fault) -> Option<Result<Statement, Fault>> {
        let term_end = tokens.until(fault, SEPARATORS).max(fault);
        for Repair { tokens: range, replaced } in repairs(tokens, fault, term_end) {
            if self.budget == 0 {
                return None;
            }
            let span = tokens[range.start].span.start..tokens[range.end - 1].span.end;
            let mut repaired = tokens.clone();
            repaired.splice(range.clone(), replaced.then(|| opaque(span.clone())));
            let outcome = self.attempt(&repaired);
            let beyond = term_end.max(range.end) + repaired.len() - tokens.len();
            if outcome.as_ref().err().is_none_or(|&next| next > beyond) {
                *tokens = repaired;
                self.dropped.push(span);
                return Some(outcome);
            }
        }
        None
    }
}

/// From the smallest to the largest.
fn repairs(tokens: &[Token], fault: Fault, term_end: usize) -> Vec<Repair> {
    /// The parser may take this many words for a name, an alias or another clause before it notices.
    const LATE: usize = 3;
    let starts = term_units(tokens, fault);
    let term_start = starts.first().copied().unwrap_or(fault);
    let replace = |tokens: Range<usize>| Repair { tokens, replaced: true };
    // The parser would take the next clause's keyword for a missing term or name.
    let drop = |range: Range<usize>| {
        let start =
            range.start - usize::from(tokens.has(range.start.wrapping_sub(1), &["AS", "."]) && !range.is_empty());
        Repair { replaced: (start, range.end) == (term_start, term_end), tokens: start..range.end }
    };

    let mut repairs = vec![drop(fault..tokens.after(fault).min(term_end)), drop(fault..term_end)];
    repairs.extend(starts.iter().skip(1).rev().take(LATE).map(|&start| drop(start..term_end)));
    repairs.push(replace(term_start..term_end));
    let mut inside = fault;
    while let Some(opener) = tokens.opener(inside) {
        let is_call =
            tokens[..opener].last().is_some_and(|name| name.kind == TokenKind::Word && !is_reserved(&name.text));
        if tokens.has(opener + 1, &["SELECT", "WITH"]) && !is_call {
            break;
        }
        repairs.push(replace(opener + 1..tokens.after(opener) - 1));
        repairs.extend(is_call.then(|| replace(opener - 1..tokens.after(opener))));
        inside = opener;
    }
    // Last, the rest of the statement, if no filter and no table can be in it.
    if inside == fault && !(fault..tokens.len()).any(|at| tokens.has(at, STRUCTURE)) {
        repairs.push(drop(fault..tokens.len()));
    }
    repairs.retain(|repair| !repair.tokens.is_empty());
    repairs
}

/// Where each token or bracket of the faulty term starts, up to the fault.
fn term_units(tokens: &[Token], fault: Fault) -> Vec<usize> {
    let (mut at, mut starts) = (tokens.opener(fault).map_or(0, |opener| opener + 1), Vec::new());
    while at < fault {
        if tokens.has(at, SEPARATORS) {
            starts.clear();
        } else {
            starts.push(at);
        }
        at = tokens.after(at);
    }
    starts
}
