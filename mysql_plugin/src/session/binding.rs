//! Ties a statement to the facts of the tables that it names, and to the queries that its routines run unreported.

use std::collections::VecDeque;
use std::sync::Arc;

use query_audit_shared::capture::{Class, Fragment, Shape, Syntax, Token, Unreported, calls_in};
use query_audit_shared::journal::{Binding, BodyUse, Loss, Ref, TableUse};
use query_audit_shared::recorder::{Recorder, Text};
use query_audit_shared::schema::{Table, TableKind};
use query_audit_shared::views::mysql::RAW_FUNCTION;

use super::routines::MetRoutines;
use crate::catalog::names::{self, Mention};
use crate::catalog::{Routine, RoutineKind, TableId};
use crate::log;
use crate::plugin::Scene;
use crate::server::SqlError;

/// In place of a binding: the statement uses query_audit's objects without saying `query_audit.`, so it is no call.
pub const OWN_OBJECTS: Ref = Ref::NONE;

const OWN_DATABASE: &str = "query_audit";

pub struct Binder<'a> {
    scene: Scene<'a>,
    recorder: &'a mut Recorder,
    /// Only DDL can make the binding wrong.
    is_lasting: bool,
    /// Those that the statement may run.
    routines: Vec<Arc<Routine>>,
}

impl<'a> Binder<'a> {
    pub fn new(scene: Scene<'a>, recorder: &'a mut Recorder) -> Binder<'a> {
        Binder { scene, recorder, is_lasting: true, routines: Vec::new() }
    }

    /// Remembers the binding under `key`, if only DDL can make it wrong.
    #[cold]
    pub fn bind(mut self, text: &Text, key: u64, is_nested: bool, met: &mut MetRoutines) -> Option<Ref> {
        let shape = text.shape()?;
        let (thd, tokens) = (self.scene.thd, shape.tokens());
        let database = TableId::fold(&String::from_utf8_lossy(thd.database()), thd.host);
        let is_ddl = shape.class == Class::SchemaChange;
        // Of all DDL, only TRUNCATE and CREATE TABLE ... SELECT touch rows.
        let touches_rows = !is_ddl || tokens.iter().take(5).any(|token| token.is_any(&["TABLE", "TRUNCATE"]));
        let used = if touches_rows { self.used(&tokens, &database) } else { Vec::new() };

        let is_at_home = database == OWN_DATABASE && !is_ddl && used.iter().all(TableId::is_system);
        if is_at_home || tokens.iter().any(|token| token.is(RAW_FUNCTION)) {
            self.recorder.remember_binding(text, key, OWN_OBJECTS);
            return Some(OWN_OBJECTS);
        }

        let is_compound = names::is_compound(&tokens);
        if is_compound {
            self.routines.push(Arc::new(compound_statement(shape, &database)));
        } else if !is_ddl || !used.is_empty() {
            self.find_routines(shape, &tokens, &database);
        }
        let mut tables = self.resolve(used, &database)?;
        let bodies = self.bodies()?;
        let variables = if is_nested { met.variables(shape) } else { Vec::new() };
        met.note(shape, &self.routines);
        tables.iter_mut().for_each(|table| table.indirect = is_compound);
        for table in bodies.iter().flat_map(|body| &body.tables) {
            if tables.iter().all(|other| other.facts != table.facts) {
                tables.push(TableUse { facts: table.facts, indirect: true, ..TableUse::default() });
            }
        }
        let binding = self.recorder.bind(text, Binding { tables, bodies, variables, ..Binding::default() })?;
        if self.is_lasting {
            self.recorder.remember_binding(text, key, binding);
        }
        Some(binding)
    }

    fn used(&self, tokens: &[Token], database: &str) -> Vec<TableId> {
        self.ids(&names::tables_used(tokens, self.scene.thd.host.server.engine), database)
    }

    fn ids(&self, mentions: &[Mention], database: &str) -> Vec<TableId> {
        let mut ids: Vec<_> = mentions.iter().map(|it| TableId::new(it, database, self.scene.thd.host)).collect();
        ids.dedup();
        ids
    }

    /// The tables that exist, each view followed at some point by those under it. No temporary table hides those.
    fn resolve(&mut self, named: Vec<TableId>, database: &str) -> Option<Vec<TableUse>> {
        let (temporary, stored): (Vec<_>, Vec<_>) = named.into_iter().partition(|id| self.is_temporary(id));
        // Resetting a connection drops them with no statement.
        self.is_lasting &= temporary.is_empty();
        let mut tables: Vec<_> = temporary.iter().map(|id| id.table(TableKind::Temporary)).collect();
        let (mut wanted, mut seen) = (VecDeque::from(stored), Vec::new());
        while let Some(id) = wanted.pop_front() {
            if !seen.contains(&id) {
                tables.extend(self.table(&id, &mut wanted));
                seen.push(id);
            }
        }
        let used = |table: &Table| {
            let facts = self.recorder.add_table(table)?;
            Some(TableUse { facts, visible: table.schema == database, ..TableUse::default() })
        };
        tables.iter().map(used).collect()
    }

    fn is_temporary(&self, id: &TableId) -> bool {
        self.scene.thd.has_temporary_table(&id.database, &id.name)
    }

    fn table(&mut self, id: &TableId, under_views: &mut VecDeque<TableId>) -> Option<Table> {
        let Scene { plugin, thd } = self.scene;
        if id.is_system() {
            return Some(id.table(TableKind::System));
        }
        let Some(facts) = self.unless_lost(plugin.catalog.facts(id, &plugin.worker), id) else {
            return Some(id.table(TableKind::Opaque));
        };
        let (facts, syntax) = (facts?, Syntax::new(thd.host.server));
        under_views.extend(self.ids(&facts.reads, &id.database));
        let definition = facts.query.as_ref().map(|query| {
            self.find_functions(&calls_in(query, &syntax), &id.database);
            Fragment::of_statement(query.as_bytes(), &syntax, self.recorder.value_key())
        });
        Some(Table { definition, ..facts.table.clone() })
    }

    fn unless_lost<T>(&mut self, read: Result<T, SqlError>, id: &TableId) -> Option<T> {
        let lose = |error: &SqlError| {
            log(format_args!("cannot read the facts of {}.{}: {error}", id.database, id.name));
            self.scene.plugin.store.lose(Loss::TableFacts);
            self.is_lasting = false;
        };
        read.inspect_err(lose).ok()
    }

    /// A statement that one of these runs is reported, and gets a binding of its own.
    fn find_routines(&mut self, shape: &Shape, tokens: &[Token], database: &str) {
        let plugin = self.scene.plugin;
        self.find_functions(&calls_in(&shape.text, &Syntax::new(shape.server)), database);
        if let Some(procedure) = names::procedure_called(tokens) {
            self.find_routine(RoutineKind::Procedure, &procedure, database);
        }
        let (written, events) = names::tables_written(tokens, shape.operation, shape.server.engine);
        let (mut written, mut next) = (self.ids(&written, database), 0);
        written.retain(|id| !self.is_temporary(id));
        while let Some(id) = written.get(next).cloned() {
            next += 1;
            let facts = (!id.is_system()).then(|| plugin.catalog.facts(&id, &plugin.worker));
            let Some(Ok(Some(facts))) = facts else { continue };
            let under = self.ids(&facts.reads, &id.database).into_iter().filter(|id| !written.contains(id));
            written.extend(under.collect::<Vec<_>>());
            let fires = |trigger: &&Arc<Routine>| events.iter().any(|&it| trigger.kind == RoutineKind::Trigger(it));
            self.routines.extend(facts.triggers.iter().filter(fires).cloned());
        }
    }

    fn find_functions(&mut self, calls: &[(Option<String>, String)], database: &str) {
        for (qualifier, name) in calls.iter().cloned() {
            self.find_routine(RoutineKind::Function, &Mention { database: qualifier, name }, database);
        }
    }

    fn find_routine(&mut self, kind: RoutineKind, mention: &Mention, database: &str) -> Option<()> {
        let in_package = |package| Mention { database: None, name: format!("{package}.{}", mention.name) };
        let routine = self.routine(kind, mention, database);
        let routine = routine.or_else(|| self.routine(kind, &in_package(mention.database.as_ref()?), database))?;
        let is_new =
            self.routines.iter().all(|known| (&known.database, &known.title) != (&routine.database, &routine.title));
        is_new.then(|| self.routines.push(routine))
    }

    fn routine(&mut self, kind: RoutineKind, mention: &Mention, database: &str) -> Option<Arc<Routine>> {
        let (plugin, id) = (self.scene.plugin, TableId::new(mention, database, self.scene.thd.host));
        self.unless_lost(plugin.catalog.routine(kind, &id, &plugin.worker), &id)?
    }

    fn bodies(&mut self) -> Option<Vec<BodyUse>> {
        let (mut bodies, mut next) = (Vec::new(), 0);
        while let Some(routine) = self.routines.get(next).cloned() {
            next += 1;
            self.find_functions(&routine.unreported.calls, &routine.database);
            for query in &routine.unreported.queries {
                let sql = Fragment::of_statement(query.as_bytes(), &routine.syntax, self.recorder.value_key());
                let used = self.used(&sql.shape.tokens(), &routine.database);
                let tables = self.resolve(used, &routine.database)?;
                bodies.extend((!tables.is_empty()).then(|| BodyUse { routine: routine.title.clone(), sql, tables }));
            }
        }
        Some(bodies)
    }
}

/// MariaDB runs it as a procedure with no name.
fn compound_statement(shape: &Shape, database: &str) -> Routine {
    let syntax = Syntax { pipes_as_concat: true, ..Syntax::new(shape.server) };
    Routine {
        title: "a condition or cursor of the block".to_owned(),
        kind: RoutineKind::Procedure,
        database: database.to_owned(),
        syntax,
        unreported: Unreported::of(&shape.text, &syntax),
    }
}
