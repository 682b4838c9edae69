//! Which facts a DDL statement makes stale. It errs towards too many, which only costs reading them again.

use std::collections::HashSet;

use query_audit_shared::capture::Token;

use super::{Facts, TableId};

const ROUTINES: &[&str] = &["TRIGGER", "FUNCTION", "PROCEDURE", "PACKAGE"];

pub enum Change {
    /// Every name in the statement, in lower case: of tables, or else of databases.
    Tables(HashSet<String>),
    Databases(HashSet<String>),
    Everything,
}

impl Change {
    /// None for a statement that changes no table's facts.
    pub fn of(tokens: &[Token], is_truncated: bool) -> Option<Change> {
        if !tokens.first()?.is_any(&["CREATE", "ALTER", "DROP", "RENAME", "IMPORT"]) {
            return None;
        }
        let names =
            tokens.iter().filter(|token| token.is_name()).map(|token| token.text.as_str().to_lowercase()).collect();
        Some(match () {
            () if is_truncated || tokens[0].is("IMPORT") => Change::Everything,
            // DROP TRIGGER does not name its table.
            () if tokens.iter().take(12).any(|token| token.is_any(ROUTINES)) => Change::Everything,
            () if tokens.iter().take(4).any(|token| token.is_any(&["DATABASE", "SCHEMA"])) => Change::Databases(names),
            () => Change::Tables(names),
        })
    }

    pub(super) fn affects_routines(&self, database: &str) -> bool {
        match self {
            Change::Tables(_) => false,
            Change::Databases(names) => names.contains(&database.to_lowercase()),
            Change::Everything => true,
        }
    }

    /// Renaming a parent table, or a column of it, changes the foreign keys of its children too.
    pub(super) fn affects(&self, id: &TableId, facts: Option<&Facts>) -> bool {
        let has = |names: &HashSet<String>, name: &str| names.contains(&name.to_lowercase());
        let mut keys = facts.into_iter().flat_map(|facts| &facts.table.foreign_keys);
        match self {
            Change::Tables(names) => has(names, &id.name) || keys.any(|key| has(names, &key.parent_table)),
            Change::Databases(names) => has(names, &id.database),
            Change::Everything => true,
        }
    }
}
