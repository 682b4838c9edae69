//! Small edits to SQL text, all by its tokens.

use std::ops::Range;

use query_audit_shared::capture::{Syntax, Written, WrittenKind};

/// A string as SQL, whatever is in it.
pub fn literal(text: &str, syntax: &Syntax) -> String {
    let escaped = if syntax.backslash_escapes { text.replace('\\', "\\\\") } else { text.to_owned() };
    format!("'{}'", escaped.replace('\'', "''"))
}

/// For `IN (...)`. With no strings, a list that nothing is in.
pub fn literals<'a>(texts: impl IntoIterator<Item = &'a String>, syntax: &Syntax) -> String {
    let list: Vec<_> = texts.into_iter().map(|text| literal(text, syntax)).collect();
    if list.is_empty() { "NULL".into() } else { list.join(", ") }
}

/// Replaces ranges that do not overlap.
pub fn spliced(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut result, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        result += &text[copied..range.start];
        result += &replacement;
        copied = range.end;
    }
    result + &text[copied..]
}

/// A token's name as the catalog has it.
pub fn name_of(token: &Written, syntax: &Syntax) -> String {
    let folds = token.kind == WrittenKind::Word && syntax.server.engine.is_postgres();
    if folds { token.text.to_ascii_lowercase() } else { token.text.clone() }
}

/// How far a token takes the text into brackets, or out of them.
pub fn nesting(token: &Written) -> isize {
    isize::from(token.is("(")) - isize::from(token.is(")"))
}

/// One word of a shape, which can be found again in each of its values: it is the same in both, in the same turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    word: String,
    turn: usize,
    turns: usize,
}

impl Anchor {
    pub fn new(tokens: &[Written], place: usize) -> Anchor {
        let word = tokens[place].text.clone();
        Anchor { turn: places(&tokens[..place], &word).len(), turns: places(tokens, &word).len(), word }
    }

    /// None if the word is also in a list, which the shape has shortened.
    pub fn find(&self, tokens: &[Written]) -> Option<usize> {
        let places = places(tokens, &self.word);
        places.get(self.turn).copied().filter(|_| places.len() == self.turns)
    }
}

fn places(tokens: &[Written], word: &str) -> Vec<usize> {
    (0..tokens.len())
        .filter(|&place| tokens[place].is_name() && tokens[place].text.eq_ignore_ascii_case(word))
        .collect()
}
