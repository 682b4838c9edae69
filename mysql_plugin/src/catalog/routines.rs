//! Reads stored routines and triggers, for the queries in them that the server does not report.

use std::collections::HashMap;
use std::sync::Arc;

use query_audit_shared::capture::{Operation, Syntax, Unreported};
use query_audit_shared::engine::Server;
use query_audit_shared::introspect::mysql;

use super::packages;
use super::reader::literal;
use crate::server::{Link, SqlError};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RoutineKind {
    Function,
    Procedure,
    Trigger(Operation),
}

impl RoutineKind {
    fn word(self) -> &'static str {
        match self {
            RoutineKind::Function => "function",
            RoutineKind::Procedure => "procedure",
            RoutineKind::Trigger(_) => "trigger",
        }
    }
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

/// Those of one database, by their kind and their name in lower case. In a package, that is `package.name`.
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
             AND routine_type IN ('FUNCTION', 'PROCEDURE', 'PACKAGE BODY') AND routine_body = 'SQL'",
            literal(self.database)
        ))?;
        let mut all = Routines::new();
        for row in listed {
            if row[1] == "PACKAGE BODY" {
                all.extend(self.package(&row[0])?);
            } else {
                let kind = if row[1] == "FUNCTION" { RoutineKind::Function } else { RoutineKind::Procedure };
                all.insert((kind, row[0].to_lowercase()), self.read(kind, &row[0])?);
            }
        }
        Ok(all)
    }

    fn package(&self, package: &str) -> Result<Routines, SqlError> {
        let (text, syntax) = self.definition("package body", package)?;
        let members = packages::members(&text, &syntax);
        let is_member = |name: &str| members.iter().any(|member| member.name.eq_ignore_ascii_case(name));
        let routine = |member: &packages::Member| {
            let mut unreported = Unreported::of(&member.definition, &syntax);
            for (qualifier, name) in &mut unreported.calls {
                *qualifier = qualifier.take().or_else(|| is_member(name).then(|| package.to_owned()));
            }
            let name = format!("{package}.{}", member.name);
            ((member.kind, name.to_lowercase()), self.routine(member.kind, &name, syntax, unreported))
        };
        Ok(members.iter().map(routine).collect())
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

    fn read(&self, kind: RoutineKind, name: &str) -> Result<Arc<Routine>, SqlError> {
        let (text, syntax) = self.definition(kind.word(), name)?;
        Ok(self.routine(kind, name, syntax, Unreported::of(&text, &syntax)))
    }

    fn routine(&self, kind: RoutineKind, name: &str, syntax: Syntax, unreported: Unreported) -> Arc<Routine> {
        let (title, database) = (format!("{} {name}", kind.word()), self.database.to_owned());
        Arc::new(Routine { title, kind, database, syntax, unreported })
    }

    /// `information_schema` has the text too, but MySQL takes the escapes out of its strings there.
    fn definition(&self, word: &str, name: &str) -> Result<(String, Syntax), SqlError> {
        let [database, quoted] = [self.database, name].map(|name| name.replace('`', "``"));
        let row = self.link.run(&format!("SHOW CREATE {word} `{database}`.`{quoted}`"))?.pop().unwrap_or_default();
        let ([_, mode, text, ..], false) = (&row[..], row.get(2).is_some_and(String::is_empty)) else {
            return Err(SqlError::ours(format!("the text of the {word} {name} is hidden")));
        };
        Ok((text.clone(), mysql::syntax(mode, self.server)))
    }
}
