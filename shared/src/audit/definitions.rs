//! What calls refer to, read from the journal and analysed once. A connection keeps this between its reads.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;

use crate::capture::{Class, Fingerprint, Operation, Shape, Tags};
use crate::engine::Engine;
use crate::guard::{contained, on_big_stack};
use crate::journal::{Binding, BodyUse, Journal, JournalError, Ref, TableUse};
use crate::model::Unparsed;
use crate::schema::PlannerAnswer;
use crate::statement::{Body, BoundTable, Statement};

/// Tables in which frameworks keep their own books while they migrate. Without markers, that is the only sign that
/// a call is not the application's.
const BOOKKEEPING: &[&str] = &[
    "__diesel_schema_migrations",
    "__drizzle_migrations",
    "__efmigrationshistory",
    "_prisma_migrations",
    "_sqlx_migrations",
    "alembic_version",
    "ar_internal_metadata",
    "atlas_schema_revisions",
    "auth_permission",
    "databasechangelog",
    "databasechangeloglock",
    "django_content_type",
    "django_migrations",
    "doctrine_migration_versions",
    "flyway_schema_history",
    "goose_db_version",
    "knex_migrations",
    "knex_migrations_lock",
    "kysely_migration",
    "kysely_migration_lock",
    "migrations",
    "mikro_orm_migrations",
    "pgmigrations",
    "schema_migrations",
    "sequelizemeta",
    "typeorm_metadata",
];

pub(super) struct Analysed {
    pub statement: Rc<Statement>,
    pub text: Rc<str>,
    /// The names of its user tables, as the views show them.
    pub tables: Rc<str>,
    pub is_bookkeeping: bool,
    /// From its shape and its query. Every call needs these, and each further place in memory costs it a cache miss.
    pub fingerprint: Fingerprint,
    pub class: Class,
    pub operation: Operation,
    pub engine: Engine,
    pub slots: usize,
    pub is_cursor: bool,
}

impl Analysed {
    pub fn has_user_table(&self) -> bool {
        !self.tables.is_empty()
    }
}

pub(super) struct Tagged {
    pub test: Option<Rc<str>>,
    pub origin: Option<Rc<str>>,
}

#[derive(Default)]
pub struct Definitions {
    /// The key of the run that these are from.
    run: u64,
    statements: Cache<Analysed>,
    shapes: Cache<Shape>,
    tables: Cache<BoundTable>,
    tags: Cache<Tagged>,
}

type Cache<T> = HashMap<Ref, Rc<T>>;
type Read<T> = Result<Rc<T>, JournalError>;

#[inline]
fn cached<T>(cache: &mut Cache<T>, place: Ref, read: impl FnOnce() -> Result<T, JournalError>) -> Read<T> {
    if let Some(known) = cache.get(&place) {
        return Ok(known.clone());
    }
    let read = Rc::new(read()?);
    cache.insert(place, read.clone());
    Ok(read)
}

impl Definitions {
    pub(super) fn follow(&mut self, journal: &Journal) {
        if self.run != journal.value_key().0 {
            *self = Definitions { run: journal.value_key().0, ..Definitions::default() };
        }
    }

    /// Forgets everything if that is more than a connection should hold on to, and says so. Call it on the big stack.
    pub fn trim(&mut self) -> bool {
        let is_large = self.statements.len() > 1000 || self.tags.len() > 10_000;
        if is_large {
            *self = Definitions::default();
        }
        is_large
    }

    pub(super) fn shape(&mut self, journal: &Journal, place: Ref) -> Read<Shape> {
        cached(&mut self.shapes, place, || journal.definition(place))
    }

    #[inline]
    pub(super) fn tags(&mut self, journal: &Journal, place: Ref) -> Read<Tagged> {
        cached(&mut self.tags, place, || {
            let tags: Tags = place.some().map(|place| journal.definition(place)).transpose()?.unwrap_or_default();
            Ok(Tagged { origin: tags.origin().map(Rc::from), test: tags.test.map(Rc::from) })
        })
    }

    /// `place` holds a binding, or a shape whose tables are not known.
    #[inline]
    pub(super) fn statement(&mut self, journal: &Journal, place: Ref) -> Read<Analysed> {
        match self.statements.get(&place) {
            Some(known) => Ok(known.clone()),
            None => self.new_statement(journal, place),
        }
    }

    #[cold]
    fn new_statement(&mut self, journal: &Journal, place: Ref) -> Read<Analysed> {
        let unbound = Binding { shape: place, ..Binding::default() };
        let binding = if journal.holds::<Binding>(place) { journal.definition(place)? } else { unbound };
        let shape = self.shape(journal, binding.shape)?;
        let mut statement = analyse(shape, self.bound(journal, binding.tables)?, binding.planner, &binding.variables);
        for BodyUse { routine, sql, tables } in binding.bodies {
            let body = analyse(Rc::new(sql.shape), self.bound(journal, tables)?, Vec::new(), &[]);
            statement.bodies.push(Body { routine, statement: body, values: sql.values });
        }
        let names: BTreeSet<&str> = statement.user_tables().map(|table| table.name.as_str()).collect();
        let shape = &statement.shape;
        let analysed = Analysed {
            text: shape.text.as_str().into(),
            fingerprint: shape.fingerprint,
            class: shape.class,
            operation: shape.operation,
            engine: shape.server.engine,
            slots: shape.slots.len(),
            is_cursor: statement.query.as_ref().is_ok_and(|query| query.cursor),
            is_bookkeeping: !names.is_empty()
                && names.iter().all(|name| BOOKKEEPING.iter().any(|known| known.eq_ignore_ascii_case(name))),
            tables: Vec::from_iter(names).join(", ").into(),
            statement: Rc::new(statement),
        };
        cached(&mut self.statements, place, || Ok(analysed))
    }

    fn bound(&mut self, journal: &Journal, tables: Vec<TableUse>) -> Result<Vec<BoundTable>, JournalError> {
        let bound = |TableUse { facts, visible, only_refers, indirect, row_security }| {
            let table = cached(&mut self.tables, facts, || Ok(BoundTable::named(Rc::new(journal.definition(facts)?))))?;
            Ok(BoundTable { visible, only_refers, indirect, row_security, ..BoundTable::clone(&table) })
        };
        tables.into_iter().map(bound).collect()
    }
}

fn analyse(shape: Rc<Shape>, tables: Vec<BoundTable>, planner: Vec<PlannerAnswer>, variables: &[String]) -> Statement {
    let analyse = || Statement::with_variables(shape.clone(), tables.clone(), planner, variables);
    contained(|| on_big_stack(analyse)).unwrap_or_else(|panic| {
        let query = Err(Unparsed { reason: format!("query_audit met an internal error: {panic}") });
        Statement {
            shape,
            tables,
            planner: Vec::new(),
            query,
            bodies: Vec::new(),
            footprint: Default::default(),
            tenancy: Default::default(),
        }
    })
}
