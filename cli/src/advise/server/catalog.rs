//! The tables, views and functions that a statement names, and all that those name in turn.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use query_audit_shared::capture::{Shape, Source, Syntax, Written, WrittenKind, normalise};
use query_audit_shared::schema::{Table, TableKind};
use query_audit_shared::statement::{BoundTable, Statement};

use super::facts::{self, is_true};
use super::{Session, Tried};
use crate::advise::sql::{literals, name_of};

/// MySQL's built-in functions that wait, lock, read a file, change something, or answer otherwise each time.
#[rustfmt::skip]
const MYSQL_VOLATILE: &[&str] = &[
    "benchmark", "get_lock", "is_free_lock", "is_used_lock", "last_insert_id", "lastval", "load_file",
    "master_gtid_wait", "master_pos_wait", "nextval", "rand", "random_bytes", "release_all_locks", "release_lock",
    "setval", "sleep", "source_pos_wait", "sys_guid", "sysdate", "uuid", "uuid_short", "uuid_v4", "uuid_v7",
    "wait_for_executed_gtid_set", "wait_until_sql_thread_after_gtids",
];

/// The functions with the given names, and those behind the operators and aggregates that are not built in.
const POSTGRES_FUNCTIONS: &str = "
    SELECT p.proname, p.provolatile,
           CASE WHEN p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal')
                THEN coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) END
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE p.oid IN (
        SELECT oid FROM pg_proc WHERE proname IN ({calls})
        UNION SELECT oprcode FROM pg_operator WHERE oid >= 16384 AND oprname IN ({symbols})
        UNION SELECT unnest(ARRAY[aggtransfn, aggfinalfn]) FROM pg_aggregate JOIN pg_proc a ON a.oid = aggfnoid
              WHERE a.oid >= 16384 AND a.proname IN ({calls}))";

const POSTGRES_RELATIONS: &str = "
    SELECT n.nspname, c.relname, c.relkind = 'v', pg_table_is_visible(c.oid), c.reltuples
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND c.relname IN ({names})
      AND (pg_table_is_visible(c.oid) OR n.nspname IN ({names}))
      AND n.nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 1, 2";

const MYSQL_RELATIONS: &str = "
    SELECT table_schema, table_name, table_type = 'VIEW', table_schema = database(), table_rows
    FROM information_schema.tables
    WHERE table_name IN ({names}) AND (table_schema = database() OR table_schema IN ({names}))
      AND table_schema NOT IN ('mysql', 'information_schema', 'performance_schema')
    ORDER BY 1, 2";

pub struct Relation {
    pub table: Rc<Table>,
    /// Its name alone means it.
    pub visible: bool,
    /// The server's estimate, if it has one.
    pub rows: Option<f64>,
    /// A view's query.
    pub definition: Option<String>,
}

#[derive(Default)]
pub struct Catalog {
    pub relations: Vec<Relation>,
    /// Why running the statement may have an effect, or give other rows each time.
    pub volatile: Option<String>,
    /// The names and the calls that have been looked up.
    seen: [BTreeSet<String>; 2],
}

impl Catalog {
    /// Adds what these texts lead to. Any word may be a name, so it finds too much rather than too little.
    pub fn explore(&mut self, session: &mut Session, mut texts: Vec<String>) -> Result<()> {
        let syntax = session.syntax;
        while !texts.is_empty() && self.volatile.is_none() {
            let tokens: Vec<_> = texts.drain(..).flat_map(|text| Written::all(&text, &syntax)).collect();
            let names = tokens.iter().filter(|token| token.is_name()).map(|token| name_of(token, &syntax));
            let names: BTreeSet<_> = names.collect();
            if !names.is_subset(&self.seen[0]) {
                texts.extend(self.add_relations(session, &names)?);
                self.seen[0].extend(names);
            }
            let called = tokens.windows(2).filter(|pair| pair[0].is_name() && pair[1].is("("));
            let mut calls: BTreeSet<_> = called.map(|pair| name_of(&pair[0], &syntax)).collect();
            calls.retain(|call| self.seen[1].insert(call.clone()));
            if syntax.server.engine.is_postgres() {
                let symbols = tokens.iter().filter(|token| token.kind == WrittenKind::Symbol);
                let mut symbols: BTreeSet<_> = symbols.map(|token| token.text.clone()).collect();
                symbols.retain(|symbol| self.seen[1].insert(symbol.clone()));
                texts.extend(self.add_postgres_functions(session, &calls, &symbols)?);
            } else {
                self.add_mysql_functions(session, &calls, &tokens)?;
            }
        }
        Ok(())
    }

    /// Returns the definitions of the views among them.
    fn add_relations(&mut self, session: &mut Session, names: &BTreeSet<String>) -> Result<Vec<String>> {
        let sql = if session.engine().is_postgres() { POSTGRES_RELATIONS } else { MYSQL_RELATIONS };
        let found = session.select(&sql.replace("{names}", &literals(names, &session.syntax)))?;
        let mut definitions = Vec::new();
        for [schema, name, is_view, visible, rows] in found {
            if self.relations.iter().any(|known| known.table.schema == schema && known.table.name == name) {
                continue;
            }
            let kind = if is_true(&is_view) { TableKind::View } else { TableKind::Table };
            let mut table = Table { schema, name, kind, ..Table::default() };
            table.columns = facts::columns(session, &table)?;
            table.indexes = facts::indexes(session, &table)?;
            table.indexes.retain(|index| !index.unusable);
            let definition = (kind == TableKind::View).then(|| facts::definition(session, &table)).transpose()?;
            if definition.as_deref() == Some("") {
                self.volatile = Some(format!("this account may not see what the view {} calls", table.name));
            }
            definitions.extend(definition.clone());
            let rows = rows.parse().ok().filter(|rows| *rows > 0.0);
            self.relations.push(Relation { table: Rc::new(table), visible: is_true(&visible), rows, definition });
        }
        Ok(definitions)
    }

    /// Returns their bodies: nothing stops a function that is declared STABLE from calling one that is not.
    fn add_postgres_functions(
        &mut self,
        session: &mut Session,
        calls: &BTreeSet<String>,
        symbols: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        // In this order, since a symbol cannot spell the other placeholder.
        let sql = POSTGRES_FUNCTIONS.replace("{symbols}", &literals(symbols, &session.syntax));
        let found: Vec<[String; 3]> = session.select(&sql.replace("{calls}", &literals(calls, &session.syntax)))?;
        if let Some([name, ..]) = found.iter().find(|[_, volatility, _]| volatility == "v") {
            self.volatile = Some(format!("it calls {name}(), which is volatile"));
        }
        Ok(found.into_iter().map(|[.., body]| body).filter(|body| !body.is_empty()).collect())
    }

    fn add_mysql_functions(
        &mut self,
        session: &mut Session,
        calls: &BTreeSet<String>,
        tokens: &[Written],
    ) -> Result<()> {
        let mut found =
            Vec::from_iter(calls.iter().filter(|call| MYSQL_VOLATILE.contains(&&*call.to_lowercase())).cloned());
        // Only a stored function has a schema, and a view may call one that this account cannot see.
        let qualified = tokens.windows(3).filter(|call| call[0].is(".") && call[1].is_name() && call[2].is("("));
        found.extend(qualified.map(|call| call[1].text.clone()));
        let calls = literals(calls, &session.syntax);
        let stored = format!(
            "SELECT routine_name FROM information_schema.routines
             WHERE routine_type = 'FUNCTION' AND routine_name IN ({calls})"
        );
        found.extend(session.select::<1>(&stored)?.into_iter().flatten());
        // Few accounts may read the list of loadable functions.
        let loadable = session
            .select::<1>(&format!("SELECT name FROM mysql.func WHERE lower(name) IN ({})", calls.to_lowercase()));
        found.extend(loadable.tried()?.into_iter().flatten().flatten());
        if let Some(name) = found.first() {
            self.volatile = Some(format!("it calls {name}(), which may have an effect or another result each time"));
        }
        Ok(())
    }

    /// The query model of a text, resolved against these tables.
    pub fn analyse(&self, text: &str, syntax: &Syntax) -> Statement {
        let shape: Shape = normalise(text.as_bytes(), Source::Client, syntax).shape;
        let bind = |found: &Relation| BoundTable { visible: found.visible, ..BoundTable::named(found.table.clone()) };
        Statement::analyse(Rc::new(shape), self.relations.iter().map(bind).collect(), Vec::new())
    }

    pub fn relation(&self, table: &Rc<Table>) -> Option<&Relation> {
        self.relations.iter().find(|relation| Rc::ptr_eq(&relation.table, table))
    }

    pub fn has(&self, table: &str) -> bool {
        self.relations.iter().any(|relation| relation.table.name == table)
    }
}
