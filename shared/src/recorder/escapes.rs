//! Finds whether a backslash was an escape when the server parsed a text, on a connection that has changed that setting.
//! Read the other way, strings and syntax change places, and a value would be kept as a name.

use memchr::memmem;

use crate::capture::{Lexeme, LexemeKind, Syntax, lex};

/// For a text that the server has accepted. If it may have meant either of two things, it is cut inside the string
/// where they part, which makes it an unparsed statement.
#[cold]
pub fn as_parsed(text: &[u8], now: Syntax) -> (&[u8], Syntax) {
    if memmem::find(text, b"\\'").is_none() {
        return (text, now);
    }
    let other = Syntax { backslash_escapes: !now.backslash_escapes, ..now };
    let (as_now, as_other) = (lex(text, &now), lex(text, &other));
    let is_valid = |all: &[Lexeme]| !all.iter().any(|it| it.kind == LexemeKind::Unterminated || it.is("\\"));
    let parting = as_now.iter().zip(&as_other).find(|(one, other)| one.text != other.text);
    match (is_valid(&as_now), is_valid(&as_other), parting) {
        (true, false, _) | (true, true, None) => (text, now),
        (false, true, _) => (text, other),
        (.., parting) => {
            let start = parting.map_or(0, |(string, _)| string.start);
            (memchr::memchr(b'\'', &text[start..]).map_or(text, |quote| &text[..=start + quote]), now)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::tests::postgres;
    use crate::capture::{Source, normalise};

    #[test]
    fn no_string_is_read_as_syntax_under_either_setting() {
        for (sql, kept) in [
            (r"SELECT 'it\'s so, isn\'t it', a", Some("SELECT ?, a")),
            (r"SELECT 'it\'s so', a", Some("SELECT ?, a")),
            (r"SELECT 'a\', 'so', 'b\', a", Some("SELECT ?, ?, ?, a")),
            (r"SELECT 'a\\', E'it\'s so', a", Some("SELECT ?, ?, a")),
            (r"SELECT 'it\'s so -- ', a", None),
        ] {
            for backslash_escapes in [false, true] {
                let (text, syntax) = as_parsed(sql.as_bytes(), Syntax { backslash_escapes, ..postgres() });
                let shape = normalise(text, Source::Client, &syntax).shape;
                assert_eq!((!shape.truncated).then_some(&*shape.text), kept, "{sql}");
                assert!(!shape.text.contains("so"), "{sql}");
            }
        }
    }
}
