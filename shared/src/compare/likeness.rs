//! How alike two statements are that have the same operation and tables.
//!
//! Which rows a statement is about says more of it than which columns: an ORM lists the same forty columns in every
//! query of a table. So its two parts are weighed apart.

use std::cmp::Ordering;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::capture::{Lexeme, LexemeKind, Syntax, lex};
use crate::rows::StatementRow;

/// Enough for the same rows with other columns, and for the same columns with a condition more or less.
pub(super) const ALIKE: f64 = 0.6;
const WEIGHT_OF_ROWS: f64 = 0.65;

/// Each begins a clause. The first three say nothing by themselves.
const CLAUSES: [&str; 13] = [
    "FROM",
    "WHERE",
    "ORDER",
    "JOIN",
    "ON",
    "GROUP",
    "HAVING",
    "LIMIT",
    "OFFSET",
    "FETCH",
    "FOR",
    "RETURNING",
    "UNION",
];
const FROM: usize = 0;
const WHERE: usize = 1;
const ORDER: usize = 2;
const FILLERS: [&str; 11] = ["SELECT", "INSERT", "INTO", "VALUES", "UPDATE", "SET", "DELETE", "AS", "AND", "BY", "ASC"];

/// A statement's names and telling keywords, each hashed with its clause. The lists are sorted sets.
pub(super) struct Outline {
    /// From the select list, or what is inserted or set.
    columns: Vec<u64>,
    /// From all the later clauses.
    pub rows: Vec<u64>,
    /// From WHERE alone.
    filter: Vec<u64>,
}

impl Outline {
    pub fn of(statement: &StatementRow, syntax: &Syntax) -> Outline {
        let (lexemes, tables) =
            (lex(statement.statement.as_bytes(), syntax), Vec::from_iter(statement.tables.split(", ")));
        let mut parts = [Vec::new(), Vec::new(), Vec::new()];
        let (mut clause, mut depth) = (None, 0_isize);
        for (at, lexeme) in lexemes.iter().enumerate() {
            depth += isize::from(lexeme.text == b"(") - isize::from(lexeme.text == b")");
            let is_qualifier = lexemes.get(at + 1).is_some_and(|next| next.text == b".");
            let Some(word) = word(lexeme).filter(|_| !is_qualifier) else { continue };
            let begun = CLAUSES.iter().position(|clause| depth == 0 && lexeme.is(clause));
            clause = begun.or(clause);
            let is_table = (clause, depth) == (Some(FROM), 0) || tables.iter().any(|table| table.as_bytes() == word);
            if !is_table && begun.is_none_or(|begun| begun > ORDER) && !lexeme.is_any(&FILLERS) {
                let feature = xxh3_64_with_seed(word, clause.map_or(0, |at| at as u64 + 1));
                parts[usize::from(clause.is_some())].push(feature);
                parts[2].extend((clause == Some(WHERE)).then_some(feature));
            }
        }
        for part in &mut parts {
            part.sort_unstable();
            part.dedup();
        }
        let [columns, rows, filter] = parts;
        Outline { columns, rows, filter }
    }

    pub fn features(&self) -> impl Iterator<Item = u64> {
        self.columns.iter().chain(&self.rows).copied()
    }

    /// From 0 to 1.
    pub fn likeness(&self, other: &Outline) -> f64 {
        if overlap(&self.filter, &other.filter, 1.0) == 0.0 {
            return 0.0;
        }
        // `*` names no column, and stands for any.
        let columns = overlap(&self.columns, &other.columns, 0.7);
        if self.rows.is_empty() && other.rows.is_empty() {
            return columns;
        }
        WEIGHT_OF_ROWS * overlap(&self.rows, &other.rows, 0.5) + (1.0 - WEIGHT_OF_ROWS) * columns
    }
}

fn word<'a>(lexeme: &Lexeme<'a>) -> Option<&'a [u8]> {
    match (lexeme.kind, lexeme.text) {
        (LexemeKind::Word, word) | (LexemeKind::QuotedName, [_, word @ .., _]) => Some(word),
        _ => None,
    }
}

/// The mean of how much the two sets share, and how much of the smaller is in the larger.
fn overlap(own: &[u64], other: &[u64], if_one_is_empty: f64) -> f64 {
    if own.is_empty() || other.is_empty() {
        return if own == other { 1.0 } else { if_one_is_empty };
    }
    let (mut left, mut right, mut shared) = (0, 0, 0_u32);
    while let (Some(a), Some(b)) = (own.get(left), other.get(right)) {
        let order = a.cmp(b);
        left += usize::from(order != Ordering::Greater);
        right += usize::from(order != Ordering::Less);
        shared += u32::from(order == Ordering::Equal);
    }
    let shared = f64::from(shared);
    shared / (own.len() + other.len()) as f64 + shared / (2 * own.len().min(other.len())) as f64
}
