//! Where the statements of a multi-statement text start and end.

use std::ops::Range;

use memchr::memmem;

use super::Syntax;
use super::lexer::lex;

/// The statements of a text, each with the comments before it. Empty ones are left out.
pub fn split_statements(text: &[u8], syntax: &Syntax) -> Vec<Range<usize>> {
    let (mut statements, mut start, mut depth, mut empty) = (Vec::new(), 0, 0_usize, true);
    for lexeme in lex(text, syntax) {
        if lexeme.is(";") && depth == 0 {
            statements.extend((!empty).then_some(start..lexeme.start));
            (start, empty) = (lexeme.start + 1, true);
        } else {
            depth = (depth + usize::from(lexeme.is("("))).saturating_sub(usize::from(lexeme.is(")")));
            empty = false;
        }
    }
    statements.extend((!empty).then_some(start..text.len()));
    statements
}

pub fn only_comments(text: &[u8], syntax: &Syntax) -> bool {
    lex(text, syntax).is_empty()
}

/// Where the block comments at the end of `before` start. They belong to the statement that follows.
pub fn leading_comments_start(before: &[u8], syntax: &Syntax) -> usize {
    let mut start = before.len();
    while let Some(open) =
        before[..start].trim_ascii_end().strip_suffix(b"*/").and_then(|rest| memmem::rfind(rest, b"/*"))
    {
        if !only_comments(&before[open..start], syntax) {
            break;
        }
        start = open;
    }
    start
}
