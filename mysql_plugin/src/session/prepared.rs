//! A prepared statement keeps the quoting that it was prepared with, but the server writes its values in with the
//! quoting of the moment. No event says which statement is run, so only the modes of all of them are known.

use query_audit_shared::capture::{Source, Syntax, normalise};

/// Those under which a connection has prepared statements, each once.
#[derive(Default)]
pub struct PreparedModes(Vec<Syntax>);

impl PreparedModes {
    pub fn note(&mut self, syntax: Syntax) {
        if !self.0.contains(&syntax) {
            self.0.push(syntax);
        }
    }

    /// How to read an execution's text, and how much of it can be read without taking a value for syntax.
    #[inline]
    pub fn reading<'t>(&self, text: &'t [u8], current: Syntax) -> (&'t [u8], Syntax) {
        if self.0.iter().all(|mode| *mode == current) { (text, current) } else { self.choose(text, current) }
    }

    #[cold]
    fn choose<'t>(&self, text: &'t [u8], current: Syntax) -> (&'t [u8], Syntax) {
        let likely = if let [only] = self.0[..] { only } else { current };
        let is_in_doubt = self.0.iter().any(|mode| mode.backslash_escapes != current.backslash_escapes);
        let Some(backslash) = memchr::memchr(b'\\', text).filter(|_| is_in_doubt) else { return (text, likely) };
        let is_whole = |syntax: &Syntax| {
            let shape = normalise(text, Source::SyntaxError, syntax).shape;
            !shape.truncated && !shape.tokens().iter().any(|token| token.is("\\"))
        };
        let other = Syntax { backslash_escapes: !likely.backslash_escapes, ..likely };
        [likely, other].into_iter().find(is_whole).map_or((&text[..=backslash], likely), |syntax| (text, syntax))
    }
}

#[cfg(test)]
mod tests {
    use query_audit_shared::engine::{Engine, Server};

    use super::*;

    #[test]
    fn no_value_is_read_as_syntax() {
        let usual = Syntax::new(Server { engine: Engine::MySql, version: 80_402 });
        let (ansi, plain) = (Syntax { ansi_quotes: true, ..usual }, Syntax { backslash_escapes: false, ..usual });
        for (prepared, current, text, wanted) in [
            (&[usual][..], ansi, r#"DO "secret""#, "DO ?"),
            (&[ansi], usual, r#"DO "name""#, "DO `name`"),
            (&[usual, ansi], ansi, r#"DO "name""#, "DO `name`"),
            (&[usual], plain, r"DO 'a\' secret \''", "DO ?"),
            (&[usual, plain], plain, r"DO 'a\' secret \''", "DO ?"),
            (&[usual], plain, r"DO 'a\', 'secret'", "DO ?, ?"),
            (&[usual], plain, r"DO 'a\' secret', 'b\'", "DO ..."),
        ] {
            let (text, syntax) = PreparedModes(prepared.to_vec()).reading(text.as_bytes(), current);
            assert_eq!(normalise(text, Source::Client, &syntax).shape.text, wanted);
        }
    }
}
