//! MariaDB's `sql_mode = MSSQL`, in which a name may be written in square brackets.

use std::sync::LazyLock;

use query_audit_shared::guard::on_big_stack;
use regex::bytes::{Captures, Regex};

/// Puts those names in backticks, and leaves strings, comments and other names as they are.
#[cold]
pub fn to_backticks(text: &[u8], backslash_escapes: bool) -> Vec<u8> {
    fn pieces(string: &str) -> Regex {
        let others = r#""[^"]*"|`[^`]*`|/\*[^!].*?\*/|(?:--\s|#)[^\n]*"#;
        Regex::new(&format!(r"(?s-u){string}|{others}|\[((?:[^\]]|\]\])*)\]")).expect("the pattern is fixed")
    }
    static PIECES: LazyLock<[Regex; 2]> =
        LazyLock::new(|| on_big_stack(|| ["'[^']*'", r"'(?:[^'\\]|\\.)*'"].map(pieces)));
    let requote = |piece: &Captures| match piece.get(1) {
        Some(name) => {
            let name = String::from_utf8_lossy(name.as_bytes()).replace("]]", "]").replace('`', "``");
            format!("`{name}`").into_bytes()
        }
        None => piece[0].to_vec(),
    };
    PIECES[usize::from(backslash_escapes)].replace_all(text, requote).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_change() {
        let text = br#"SELECT [it's], [a]]`b], '[x]\'[y]', "[z]" /* [c' */ FROM [t] -- [d]"#;
        let wanted = br#"SELECT `it's`, `a]``b`, '[x]\'[y]', "[z]" /* [c' */ FROM `t` -- [d]"#;
        assert_eq!(to_backticks(text, true), wanted);
        assert_eq!(to_backticks(br"SELECT '\', [a]", false), br"SELECT '\', `a`");
    }
}
