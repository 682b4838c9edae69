//! A DDL statement's row, and which table it is about.

use std::rc::Rc;

use super::definitions::Analysed;
use super::timestamp;
use crate::capture::Token;
use crate::journal::{CallRecord, Outcome};
use crate::rows::SchemaChangeRow;
use crate::statement::Statement;

pub(super) fn row(
    analysed: &Analysed,
    call: &CallRecord,
    test: Option<Rc<str>>,
    database: &Rc<str>,
) -> SchemaChangeRow {
    let (schema_name, table_name) = table_of(&analysed.statement);
    let is_in_own_database = table_name.is_some() && !analysed.engine.is_postgres();
    SchemaChangeRow {
        executed_at: timestamp(call.head.started_at),
        statement: analysed.text.clone(),
        table_name,
        test,
        database_name: database.clone(),
        schema_name: schema_name.or_else(|| is_in_own_database.then(|| database.to_string())),
        failed: matches!(call.outcome, Some(Outcome::Error(_))),
    }
}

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
    let objects = ["TABLE", "TABLES", "VIEW", "TRUNCATE", "INDEX", "TRIGGER", "POLICY", "FUNCTION", "PROCEDURE", "("];
    let object = tokens.iter().position(|token| token.is_any(&objects))?;
    let start = match &tokens[object] {
        token if token.is_any(&["INDEX", "TRIGGER", "POLICY"]) => {
            object + tokens[object..].iter().position(|token| token.is("ON"))?
        }
        token if token.is_any(&["FUNCTION", "PROCEDURE", "("]) => return None,
        _ => object,
    };
    let skipped =
        tokens[start + 1..].iter().take_while(|token| token.is_any(&["TABLE", "IF", "NOT", "EXISTS", "ONLY"])).count();
    match &tokens[start + 1 + skipped..] {
        [schema, dot, name, ..] if dot.is(".") && name.is_name() => {
            Some((Some(schema.text.to_string()), name.text.to_string()))
        }
        [name, ..] if name.is_name() && !name.is("IN") && !name.is("TO") => Some((None, name.text.to_string())),
        _ => None,
    }
}
