//! The DDL that only the candidate ran.

use foldhash::HashSet;

use crate::capture::{Lexeme, Syntax, lex};
use crate::report::RunFile;
use crate::rows::SchemaChangeRow;

/// Test runners make and empty these for their own use, often under a name that differs from run to run.
const SCAFFOLDING: [&str; 6] = ["DATABASE", "SCHEMA", "ROLE", "USER", "TEMP", "TEMPORARY"];

pub(super) fn changes(runs: [&RunFile; 2], syntaxes: &[Syntax; 2]) -> Vec<SchemaChangeRow> {
    let mut known: HashSet<_> = lasting(runs[0], &syntaxes[0]).map(|(words, _)| words).collect();
    lasting(runs[1], &syntaxes[1]).filter_map(|(words, change)| known.insert(words).then(|| change.clone())).collect()
}

/// The DDL that changed the application's schema, each with what is the same in every run of it.
fn lasting<'a>(run: &'a RunFile, syntax: &'a Syntax) -> impl Iterator<Item = (Vec<&'a [u8]>, &'a SchemaChangeRow)> {
    let mut temporary = HashSet::default();
    run.schema_changes.iter().filter(|change| !change.failed).filter_map(move |change| {
        let lexemes = lex(change.statement.as_bytes(), syntax);
        let is_scaffolding = lexemes.iter().skip(1).take(2).any(|word| word.is_any(&SCAFFOLDING))
            && !lexemes.get(1).is_some_and(|object| object.is_any(&["TABLE", "INDEX", "VIEW", "TYPE"]));
        if is_scaffolding {
            temporary.extend(change.table_name.as_ref());
        }
        let is_left_out = is_scaffolding
            || lexemes.first()?.is_any(&["TRUNCATE", "GRANT", "REVOKE"])
            || change.table_name.as_ref().is_some_and(|table| temporary.contains(table));
        (!is_left_out).then(|| (words(&lexemes), change))
    })
}

/// Without qualifiers, which name a worker's database. ORMs list what they drop in any order.
fn words<'a>(lexemes: &[Lexeme<'a>]) -> Vec<&'a [u8]> {
    let is_dot = |at: usize| lexemes.get(at).is_some_and(|lexeme| lexeme.is("."));
    let mut words: Vec<_> =
        (0..lexemes.len()).filter(|&at| !is_dot(at) && !is_dot(at + 1)).map(|at| lexemes[at].text).collect();
    if lexemes[0].is("DROP") {
        words.sort_unstable();
    }
    words
}
