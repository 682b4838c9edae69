//! Tells the queries that the server runs for a foreign key from the application's.

use memchr::memmem;

use crate::server;

/// A check or cascade of a write. A trigger that a cascade fires runs in the same state, so the text must be as the
/// server writes it too: every name in quotes, every operator with its schema, and the key in parameters.
pub fn is_for_a_write(text: &[u8]) -> bool {
    let table = [&b"SELECT 1 FROM "[..], b"DELETE FROM ", b"UPDATE "].iter().find_map(|verb| text.strip_prefix(*verb));
    let starts_alike = |rest: &[u8]| [&b"ONLY \""[..], b"\"", b"(SELECT \""].iter().any(|it| rest.starts_with(it));
    let compares_key = || has(text, b" WHERE $1") || (has(text, b" x WHERE \"") && has(text, b" FOR KEY SHARE OF x"));
    server::InNoForceRLSOperation() && table.is_some_and(starts_alike) && has(text, b" OPERATOR(") && compares_key()
}

/// The check of all rows, when a key is added or a partition detached.
pub fn is_for_a_table(text: &[u8]) -> bool {
    text.starts_with(b"SELECT fk.\"") && [&b"\" fk "[..], b"\" pk ON (", b" OPERATOR("].iter().all(|it| has(text, it))
}

fn has(text: &[u8], part: &[u8]) -> bool {
    memmem::find(text, part).is_some()
}
