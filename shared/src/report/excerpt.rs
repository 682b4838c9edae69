//! As much of a statement as a person needs, which always includes its faulty part.

use std::ops::Range;

/// A longer select list is shown as `...`.
const SELECT_LIST_CHARS: usize = 40;
/// What stays of each end of a long way to the fault, so that the underline is not lost in a wrapped line.
const APPROACH_CHARS: usize = 45;
const STATEMENT_CHARS: usize = 400;

/// With no faulty part, all is in `after`.
#[derive(Debug, Default, PartialEq)]
pub struct Excerpt {
    pub before: String,
    pub fault: String,
    pub after: String,
}

impl Excerpt {
    /// A span that does not fit, as in an edited run file, or that singles nothing out, is ignored.
    pub fn whole(statement: &str, span: Option<Range<usize>>) -> Excerpt {
        let is_part = |part: &str| !part.is_empty() && part.len() < statement.len();
        let Range { start, end } = span.filter(|span| statement.get(span.clone()).is_some_and(is_part)).unwrap_or(0..0);
        Excerpt {
            before: statement[..start].into(),
            fault: statement[start..end].into(),
            after: statement[end..].into(),
        }
    }

    pub fn short(statement: &str, span: Option<Range<usize>>) -> Excerpt {
        let Excerpt { before, fault, after } = Excerpt::whole(statement, span);
        if fault.is_empty() {
            return Excerpt { after: shortened(&after), ..Excerpt::default() };
        }
        let before = without_middle(&without_select_list(&before), APPROACH_CHARS);
        let fault = clipped(&fault, STATEMENT_CHARS / 2);
        let after = clipped(&after, STATEMENT_CHARS - before.chars().count() - fault.chars().count());
        Excerpt { before, fault, after }
    }
}

pub fn shortened(statement: &str) -> String {
    clipped(&without_select_list(statement), STATEMENT_CHARS)
}

pub fn clipped(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.to_owned(), |(cut, _)| format!("{} ...", &text[..cut]))
}

/// Keeps about `chars` of each end, in whole words where there are such.
pub fn without_middle(text: &str, chars: usize) -> String {
    let (Some((head, _)), Some((tail, _))) = (text.char_indices().nth(chars), text.char_indices().nth_back(chars))
    else {
        return text.to_owned();
    };
    if tail < head + chars / 2 {
        return text.to_owned();
    }
    let (head, tail) = (&text[..head], &text[tail..]);
    let head = head.rsplit_once(' ').map_or(head, |(words, _)| words);
    format!("{head} ... {}", tail.split_once(' ').map_or(tail, |(_, words)| words))
}

fn without_select_list(statement: &str) -> String {
    let long_list = statement.strip_prefix("SELECT ").and_then(|rest| rest.split_once(" FROM ")).filter(|(list, _)| {
        list.len() > SELECT_LIST_CHARS
            && list.matches('(').count() == list.matches(')').count()
            && !list.contains("SELECT")
    });
    long_list.map_or_else(|| statement.to_owned(), |(_, rest)| format!("SELECT ... FROM {rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(statement: &str, fault: &str) -> Excerpt {
        Excerpt::short(statement, statement.find(fault).map(|start| start..start + fault.len()))
    }

    #[test]
    fn only_a_long_plain_select_list_is_left_out() {
        assert_eq!(shortened(&format!("SELECT {}a FROM t", "column, ".repeat(9))), "SELECT ... FROM t");
        let nested = format!("SELECT {}(SELECT a FROM u) FROM t", "column, ".repeat(9));
        assert_eq!(shortened(&nested), nested);
    }

    #[test]
    fn a_fault_far_into_a_statement_is_still_shown() {
        let excerpt = around(&format!("SELECT a FROM t WHERE {}b = NULL LIMIT ?", "é = ? AND ".repeat(99)), "b = NULL");
        assert!(excerpt.before.starts_with("SELECT a FROM t WHERE é") && excerpt.before.len() < 120);
        assert_eq!((&*excerpt.fault, &*excerpt.after), ("b = NULL", " LIMIT ?"));
    }

    #[test]
    fn a_fault_in_the_select_list_keeps_it() {
        let excerpt = around(&format!("SELECT {}u.* FROM u", "column, ".repeat(9)), "u.*");
        assert!(excerpt.before.ends_with("column, "));
        assert_eq!(excerpt.fault, "u.*");
    }

    #[test]
    fn a_span_that_does_not_fit_is_ignored() {
        for span in [8..9, 3..99, 0..9] {
            assert_eq!(
                Excerpt::short("SELECT é", Some(span)),
                Excerpt { after: "SELECT é".into(), ..Excerpt::default() }
            );
        }
    }
}
