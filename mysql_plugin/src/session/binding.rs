//! Ties a statement to the facts of the tables that it names.

use std::collections::VecDeque;

use query_audit_shared::capture::Class;
use query_audit_shared::journal::{Loss, Ref, TableUse};
use query_audit_shared::recorder::{Recorder, Text};
use query_audit_shared::schema::{Table, TableKind};
use query_audit_shared::views::mysql::RAW_FUNCTION;

use crate::catalog::TableId;
use crate::catalog::names::{self, Mention};
use crate::log;
use crate::plugin::Scene;

/// In place of a binding: the statement uses query_audit's objects without saying `query_audit.`, so it is no call.
pub const OWN_OBJECTS: Ref = Ref::NONE;

const OWN_DATABASE: &str = "query_audit";

pub struct Binder<'a> {
    pub scene: Scene<'a>,
    pub recorder: &'a mut Recorder,
}

impl Binder<'_> {
    /// Remembers the binding under `key`, if only DDL can make it wrong.
    #[cold]
    pub fn bind(self, text: &Text, key: u64) -> Option<Ref> {
        let shape = text.shape()?;
        let (thd, tokens) = (self.scene.thd, shape.tokens());
        let database = TableId::fold(&String::from_utf8_lossy(thd.database()), thd.host);
        let id = |mention: &Mention| TableId::new(mention, &database, thd.host);
        let is_ddl = shape.class == Class::SchemaChange;
        // Of all DDL, only CREATE TABLE ... SELECT runs the query in it.
        let runs_query = !is_ddl || tokens.iter().take(5).any(|token| token.is("TABLE"));
        let used: VecDeque<_> = names::tables_used(&tokens).iter().filter(|_| runs_query).map(id).collect();

        let is_at_home = database == OWN_DATABASE && !is_ddl && used.iter().all(TableId::is_system);
        if is_at_home || tokens.iter().any(|token| token.is(RAW_FUNCTION)) {
            self.recorder.remember_binding(text, key, OWN_OBJECTS);
            return Some(OWN_OBJECTS);
        }

        let (tables, is_lasting) = self.resolve(used);
        let uses = tables.iter().map(|table| {
            let facts = self.recorder.add_table(table)?;
            Some(TableUse { facts, visible: table.schema == database, ..TableUse::default() })
        });
        let binding = self.recorder.bind(text, uses.collect::<Option<_>>()?, Vec::new(), Vec::new())?;
        if is_lasting {
            self.recorder.remember_binding(text, key, binding);
        }
        Some(binding)
    }

    /// The tables that exist, each view followed at some point by those under it.
    fn resolve(&self, mut wanted: VecDeque<TableId>) -> (Vec<Table>, bool) {
        let (mut tables, mut is_lasting) = (Vec::<Table>::new(), true);
        while let Some(id) = wanted.pop_front() {
            if tables.iter().any(|table| table.name == id.name && table.schema == id.database) {
                continue;
            }
            let table = if self.scene.thd.has_temporary_table(&id.database, &id.name) {
                // Resetting a connection drops it with no statement.
                is_lasting = false;
                id.table(TableKind::Temporary)
            } else if id.is_system() {
                id.table(TableKind::System)
            } else {
                match self.scene.plugin.catalog.facts(&id, &self.scene.plugin.worker) {
                    Ok(None) => continue,
                    Ok(Some(facts)) => {
                        wanted.extend(
                            facts.reads.iter().map(|read| TableId::new(read, &id.database, self.scene.thd.host)),
                        );
                        facts.table.clone()
                    }
                    Err(error) => {
                        log(format_args!("cannot read the facts of {}.{}: {error}", id.database, id.name));
                        self.scene.plugin.store.lose(Loss::TableFacts);
                        is_lasting = false;
                        id.table(TableKind::Opaque)
                    }
                }
            };
            tables.push(table);
        }
        (tables, is_lasting)
    }
}
