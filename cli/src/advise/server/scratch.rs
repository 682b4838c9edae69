//! DDL on a disposable copy of a MySQL or MariaDB database, where it cannot be rolled back.
//!
//! What is about to be made is first noted in a table there, so that the next run can remove what a killed one left.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use query_audit_shared::engine::Engine;
use query_audit_shared::problem::quoted;
use query_audit_shared::schema::{Index, IndexKey, Table};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Failure, Session, Watch, facts};
use crate::address::Address;
use crate::advise::candidates::{Ddl, Object};
use crate::advise::sql::{literal, literals};
use crate::connection::refusal_code;

const LEDGER: &str = "query_audit_trial";
/// No such table, no such index, and an index of that name exists: there is nothing to undo.
const ALREADY_SO: &[&str] = &["1146", "1091", "1061"];

#[derive(Clone, Serialize, Deserialize)]
enum Undo {
    /// The server silently drops the index that it made for a foreign key, once another can serve it.
    RestoreIndex {
        table: String,
        index: Index,
    },
    DropIndex {
        table: String,
        name: String,
    },
    DropHistograms {
        table: String,
        columns: Vec<String>,
    },
}

pub struct Scratch {
    session: Session,
    database: String,
    built: Vec<Ddl>,
    is_shown: bool,
}

impl Scratch {
    pub fn open(address: &Address, watch: &Arc<Watch>) -> Result<Scratch> {
        let database = address.database.clone().context("--scratch-url must name a database")?;
        let mut session = Session::open_for_writes(address, watch)?;
        // A killed run holds this lock until the server has finished its last statement.
        let lock = format!("SELECT get_lock('query_audit {:x}', 30)", xxh3_64(database.as_bytes()));
        let [is_ours] = session.watched(Duration::from_secs(35), |connection| connection.row(&lock))?;
        ensure!(is_ours == "1", "another `query-audit advise` is using the scratch database");
        let mut scratch = Scratch { session, database, built: Vec::new(), is_shown: false };
        scratch.undo()?;
        Ok(scratch)
    }

    pub fn build(&mut self, ddl: &[Ddl], limit: Duration) -> Result<()> {
        let create = format!("CREATE TABLE {LEDGER} (step serial, action text NOT NULL)");
        self.session.watched(limit, |connection| connection.execute(&create))?;
        for ddl in ddl {
            let undo = self.undo_for(ddl)?;
            for step in &undo {
                let action = literal(&serde_json::to_string(step)?, &self.session.syntax);
                self.session.connection().execute(&format!("INSERT INTO {LEDGER} (action) VALUES ({action})"))?;
            }
            if matches!(ddl.object, Object::Statistics { .. }) {
                // The default gets this much too, so that a histogram has to beat it.
                self.analyse(&format!("ANALYZE TABLE {}", ddl.target), limit)?;
            }
            self.make(ddl, limit)?;
            undo.iter()
                .filter(|step| matches!(step, Undo::RestoreIndex { .. }))
                .try_for_each(|step| self.apply(step))?;
            self.built.push(ddl.clone());
        }
        self.is_shown = true;
        Ok(())
    }

    /// Lets the planner see what was built, or hides it.
    pub fn show(&mut self, is_shown: bool, limit: Duration) -> Result<()> {
        if std::mem::replace(&mut self.is_shown, is_shown) == is_shown {
            return Ok(());
        }
        let engine = self.session.engine();
        let states = if engine == Engine::MariaDb { ["IGNORED", "NOT IGNORED"] } else { ["INVISIBLE", "VISIBLE"] };
        for ddl in self.built.clone() {
            match &ddl.object {
                Object::Index { name, .. } => {
                    let (name, state) = (quoted(name, engine), states[usize::from(is_shown)]);
                    let alter = format!("ALTER TABLE {} ALTER INDEX {name} {state}", ddl.target);
                    self.session.watched(limit, |connection| connection.execute(&alter))?;
                }
                _ if is_shown => self.make(&ddl, limit)?,
                _ => self.apply(&Undo::DropHistograms { table: ddl.table.clone(), columns: ddl.columns() })?,
            }
            // The change closed the table. Opening it again must not count as a part of the next run.
            self.session.connection().execute(&format!("SELECT 1 FROM {} LIMIT 1", ddl.target))?;
        }
        Ok(())
    }

    /// Takes back all that the ledger lists, from its end, and then removes the ledger.
    pub fn undo(&mut self) -> Result<()> {
        self.built.clear();
        let steps = match self.session.connection().rows(&format!("SELECT action FROM {LEDGER} ORDER BY step DESC")) {
            Err(error) if refusal_code(&error).is_some_and(|code| ALREADY_SO.contains(&code)) => return Ok(()),
            steps => steps?,
        };
        // The statement of a killed run may still be reading a table.
        self.session.clean_up("SET SESSION lock_wait_timeout = 60")?;
        for step in steps.iter().flatten() {
            self.apply(&serde_json::from_str(step)?).context("cannot clean the scratch database")?;
        }
        self.session.clean_up(&format!("DROP TABLE {LEDGER}"))?;
        self.session.clean_up("SET SESSION lock_wait_timeout = 1")
    }

    fn make(&mut self, ddl: &Ddl, limit: Duration) -> Result<()> {
        ddl.statements(self.session.engine()).iter().try_for_each(|sql| self.analyse(sql, limit))
    }

    /// ANALYZE tells of an error in a row.
    fn analyse(&mut self, sql: &str, limit: Duration) -> Result<()> {
        let rows = self.session.watched(limit, |connection| connection.rows(sql))?;
        match rows.iter().find(|row| row.get(2).is_some_and(|kind| kind.eq_ignore_ascii_case("error"))) {
            Some(row) => Err(Failure::Refused(row[3..].concat()).into()),
            None => Ok(()),
        }
    }

    /// Refuses what exists already, since undoing would then remove what is not ours.
    fn undo_for(&mut self, ddl: &Ddl) -> Result<Vec<Undo>> {
        let (table, engine) = (ddl.table.clone(), self.session.engine());
        let refuse = |reason: &str| Err(Failure::Refused(reason.into()).into());
        if ddl.target != quoted(&table, engine) {
            return refuse("its table is not in the scratch database");
        }
        let Object::Index { name, .. } = &ddl.object else {
            let syntax = self.session.syntax;
            let existing = match engine {
                Engine::MariaDb => "mysql.table_stats WHERE db_name = database()".to_owned(),
                _ => format!(
                    "information_schema.column_statistics WHERE schema_name = database() AND column_name IN ({})",
                    literals(&ddl.columns(), &syntax)
                ),
            };
            let sql = format!("SELECT 1 FROM {existing} AND table_name = {}", literal(&table, &syntax));
            return match self.session.select::<1>(&sql)?.is_empty() {
                true => Ok(vec![Undo::DropHistograms { table, columns: ddl.columns() }]),
                false => refuse("the table has such statistics already"),
            };
        };
        let named = Table { schema: self.database.clone(), name: table.clone(), ..Table::default() };
        let mut existing = facts::indexes(&mut self.session, &named)?;
        if existing.iter().any(|index| index.name.eq_ignore_ascii_case(name)) {
            return refuse("an index of that name exists already");
        }
        let columns = ddl.columns();
        existing.retain(|index| {
            let is_same = |(key, column): (&IndexKey, &String)| key.column.as_ref() == Some(column);
            index.keys.len() <= columns.len() && index.keys.iter().zip(&columns).all(is_same) && !index.unique
        });
        let restore = existing.into_iter().map(|index| Undo::RestoreIndex { table: table.clone(), index });
        Ok([Undo::DropIndex { table: table.clone(), name: name.clone() }].into_iter().chain(restore).collect())
    }

    fn apply(&mut self, step: &Undo) -> Result<()> {
        let engine = self.session.engine();
        let name = |name: &String| quoted(name, engine);
        let statements = match step {
            Undo::RestoreIndex { table, index } => {
                let keys: Vec<_> = index.keys.iter().flat_map(|key| &key.column).map(name).collect();
                vec![format!("CREATE INDEX {} ON {} ({})", name(&index.name), name(table), keys.join(", "))]
            }
            Undo::DropIndex { table, name: index } => vec![format!("DROP INDEX {} ON {}", name(index), name(table))],
            Undo::DropHistograms { table, .. } if engine == Engine::MariaDb => {
                let about = format!("db_name = database() AND table_name = {}", literal(table, &self.session.syntax));
                let forget = |kind| format!("DELETE FROM mysql.{kind}_stats WHERE {about}");
                vec![forget("column"), forget("table"), format!("FLUSH TABLES {}", name(table))]
            }
            Undo::DropHistograms { table, columns } => {
                let columns: Vec<_> = columns.iter().map(name).collect();
                vec![format!("ANALYZE TABLE {} DROP HISTOGRAM ON {}", name(table), columns.join(", "))]
            }
        };
        statements.iter().try_for_each(|sql| match self.session.clean_up(sql) {
            Err(error) if refusal_code(&error).is_some_and(|code| ALREADY_SO.contains(&code)) => Ok(()),
            applied => applied,
        })
    }
}
