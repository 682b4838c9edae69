//! Which table a DDL statement is about.

use crate::capture::{Token, TokenKind};
use crate::statement::Statement;

/// Its schema, where that is known, and its name. The text is the only witness for a table that is gone.
pub(super) fn table_of(statement: &Statement) -> (Option<String>, Option<String>) {
    let named = named_table(&statement.shape.tokens());
    let bound = statement.user_tables().find(|table| named.as_ref().is_none_or(|(_, name)| *name == table.name));
    match (bound, named) {
        (Some(table), _) => (Some(table.schema.clone()), Some(table.name.clone())),
        (None, Some((schema, name))) => (schema, Some(name)),
        (None, None) => (None, None),
    }
}

fn named_table(tokens: &[Token]) -> Option<(Option<String>, String)> {
    let is_any = |token: &Token, words: &[&str]| words.iter().any(|word| token.is(word));
    let objects = ["TABLE", "TABLES", "VIEW", "TRUNCATE", "INDEX", "TRIGGER", "POLICY", "FUNCTION", "PROCEDURE", "("];
    let object = tokens.iter().position(|token| is_any(token, &objects))?;
    let start = match &tokens[object] {
        token if is_any(token, &["INDEX", "TRIGGER", "POLICY"]) => {
            object + tokens[object..].iter().position(|token| token.is("ON"))?
        }
        token if is_any(token, &["FUNCTION", "PROCEDURE", "("]) => return None,
        _ => object,
    };
    let skipped =
        tokens[start + 1..].iter().take_while(|token| is_any(token, &["TABLE", "IF", "NOT", "EXISTS", "ONLY"])).count();
    let is_name = |token: &Token| matches!(token.kind, TokenKind::Word | TokenKind::QuotedName);
    match &tokens[start + 1 + skipped..] {
        [schema, dot, name, ..] if dot.is(".") && is_name(name) => {
            Some((Some(schema.text.to_string()), name.text.to_string()))
        }
        [name, ..] if is_name(name) && !name.is("IN") && !name.is("TO") => Some((None, name.text.to_string())),
        _ => None,
    }
}
