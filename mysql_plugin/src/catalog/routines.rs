//! Reads stored routines and triggers, for the queries in them that the server does not report.

use std::collections::HashMap;
use std::sync::Arc;

use query_audit_shared::capture::{Operation, Syntax, Unreported};
use query_audit_shared::engine::Server;
use query_audit_shared::introspect::mysql;

use super::reader::literal;
use crate::server::{Link, SqlError};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RoutineKind {
    Function,
    Procedure,
    Trigger(Operation),
}

pub struct Routine {
    /// Such as `function total_hours`.
    pub title: String,
    pub kind: RoutineKind,
    /// Where its names resolve.
    pub database: String,
    /// As its own `sql_mode` says.
    pub syntax: Syntax,
    pub unreported: Unreported,
}

/// Those of one database, by their kind and their name in lower case.
pub type Routines = HashMap<(RoutineKind, String), Arc<Routine>>;

pub struct RoutineReader<'a> {
    pub link: &'a Link,
    pub server: Server,
    pub database: &'a str,
}

impl RoutineReader<'_> {
    pub fn functions_and_procedures(&self) -> Result<Routines, SqlError> {
        let listed = self.link.run(&format!(
            "SELECT routine_name, routine_type FROM information_schema.routines WHERE routine_schema = {} \
             AND routine_type IN ('FUNCTION', 'PROCEDURE') AND routine_body = 'SQL'",
            literal(self.database)
        ))?;
        let read = |row: Vec<String>| {
            let kind = if row[1] == "FUNCTION" { RoutineKind::Function } else { RoutineKind::Procedure };
            Ok(((kind, row[0].to_lowercase()), self.read(kind, &row[0])?))
        };
        listed.into_iter().map(read).collect()
    }

    pub fn triggers(&self, table: &str) -> Result<Vec<Arc<Routine>>, SqlError> {
        let listed = self.link.run(&format!(
            "SELECT trigger_name, event_manipulation FROM information_schema.triggers \
             WHERE event_object_schema = {} AND event_object_table = {}",
            literal(self.database),
            literal(table)
        ))?;
        // From MariaDB 12, one trigger may have several events.
        let each = listed.iter().flat_map(|row| {
            let events = Operation::ALL.into_iter().filter(|event| row[1].to_lowercase().contains(event.name()));
            events.map(|event| self.read(RoutineKind::Trigger(event), &row[0]))
        });
        each.collect()
    }

    /// `information_schema` has the text too, but MySQL takes the escapes out of its strings there.
    fn read(&self, kind: RoutineKind, name: &str) -> Result<Arc<Routine>, SqlError> {
        let word = match kind {
            RoutineKind::Function => "function",
            RoutineKind::Procedure => "procedure",
            RoutineKind::Trigger(_) => "trigger",
        };
        let [database, quoted] = [self.database, name].map(|name| name.replace('`', "``"));
        let row = self.link.run(&format!("SHOW CREATE {word} `{database}`.`{quoted}`"))?.pop().unwrap_or_default();
        let ([_, mode, text, ..], false) = (&row[..], row.get(2).is_some_and(String::is_empty)) else {
            return Err(SqlError::ours(format!("the text of the {word} {name} is hidden")));
        };
        let syntax = mysql::syntax(mode, self.server);
        let (title, database) = (format!("{word} {name}"), self.database.to_owned());
        Ok(Arc::new(Routine { title, kind, database, syntax, unreported: Unreported::of(text, &syntax) }))
    }
}
