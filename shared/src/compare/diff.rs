//! The difference between two statements, token by token.

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::{DiffPart, Edit};
use crate::capture::{Syntax, lex};

/// A diff's time can follow the square of its tokens. What lies between the first and the last difference is shown
/// as replaced whole if it has more than this many.
const MAX_TOKENS: usize = 1000;

pub(super) fn of(texts: [&str; 2], syntaxes: &[Syntax; 2]) -> Vec<DiffPart> {
    let [before, after] = [0, 1].map(|side| tokens(texts[side], &syntaxes[side]));
    let mut parts = Vec::new();
    let same_start = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let (before, (start, after)) = (&before[same_start..], after.split_at(same_start));
    let same_end = before.iter().rev().zip(after.iter().rev()).take_while(|(a, b)| a == b).count();
    let (before, (after, end)) = (&before[..before.len() - same_end], after.split_at(after.len() - same_end));
    let operations = if before.len().max(after.len()) <= MAX_TOKENS {
        capture_diff_slices(Algorithm::Myers, before, after)
    } else {
        vec![DiffOp::Replace { old_index: 0, old_len: before.len(), new_index: 0, new_len: after.len() }]
    };
    append(&mut parts, Edit::Same, start);
    for (tag, old, new) in operations.iter().map(DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            append(&mut parts, Edit::Same, &after[new]);
        } else {
            append(&mut parts, Edit::Removed, &before[old]);
            append(&mut parts, Edit::Added, &after[new]);
        }
    }
    append(&mut parts, Edit::Same, end);
    parts
}

/// Each has the spaces before it, so together they spell the text.
fn tokens<'a>(text: &'a str, syntax: &Syntax) -> Vec<&'a str> {
    let lexemes = lex(text.as_bytes(), syntax);
    let ends = lexemes.iter().map(|lexeme| text.ceil_char_boundary(lexeme.start + lexeme.text.len()));
    let mut start = 0;
    ends.chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end)..end]).collect()
}

fn append(parts: &mut Vec<DiffPart>, edit: Edit, tokens: &[&str]) {
    match (parts.last_mut(), tokens.concat()) {
        (_, text) if text.is_empty() => {}
        (Some(last), text) if last.edit == edit => last.text += &text,
        (_, text) => parts.push(DiffPart { edit, text }),
    }
}
