//! A plan as a list of steps, the same for every engine. A step has names and counts, and never a value.

mod mysql;
mod postgres;

use std::collections::BTreeSet;

use anyhow::Result;
use query_audit_shared::engine::Engine;
use query_audit_shared::report::terminal::{counted, thousands};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// An estimate counts as wrong from this factor on.
const MISESTIMATE: f64 = 10.0;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// It compiles its expressions first.
    pub uses_jit: bool,
    /// The memory settings that may speed it up: it wrote temporary files or, on MySQL, has a step that may.
    pub wants_memory: BTreeSet<&'static str>,
    /// PostgreSQL's expressions, with views and row security written out. These do hold values.
    pub expressions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub depth: usize,
    #[serde(rename = "node")]
    pub label: String,
    pub estimated_rows: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual_rows: Option<f64>,
    /// What the statement calls the table that it reads.
    #[serde(skip)]
    pub alias: Option<String>,
    #[serde(skip)]
    pub index: Option<String>,
    /// MySQL's: the indexes that it considered.
    #[serde(skip)]
    pub possible_indexes: Vec<String>,
    #[serde(skip)]
    pub habits: Vec<Habit>,
    /// What is above it may not have asked for all of its rows.
    #[serde(skip)]
    pub may_stop_early: bool,
}

/// What a plan note is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habit {
    FullScan,
    Filesort,
    TemporaryTable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub kind: String,
    pub detail: String,
}

/// What goes before a statement to get its plan, and with `runs`, its real row counts.
pub fn explain(engine: Engine, runs: bool) -> &'static str {
    match (engine, runs) {
        (Engine::Postgres, false) => "EXPLAIN (FORMAT JSON, VERBOSE) ",
        (Engine::Postgres, true) => "EXPLAIN (FORMAT JSON, VERBOSE, ANALYZE, BUFFERS, TIMING OFF) ",
        (Engine::MySql, false) => "EXPLAIN FORMAT=TRADITIONAL ",
        (Engine::MySql, true) => "EXPLAIN ANALYZE FORMAT=TREE ",
        (Engine::MariaDb, false) => "EXPLAIN EXTENDED ",
        (Engine::MariaDb, true) => "ANALYZE ",
    }
}

/// Reads the answer to [`explain`].
pub fn read(rows: &[Vec<String>], engine: Engine, runs: bool) -> Result<Plan> {
    match engine {
        Engine::Postgres => postgres::read(&rows.concat().concat()),
        Engine::MySql if runs => Ok(mysql::read_tree(&rows.concat().concat())),
        _ => mysql::read_table(rows, engine),
    }
}

/// MySQL tells real counts only in a form of its own, which lacks the rest.
pub fn with_actual_rows(mut estimated: Plan, measured: Plan, engine: Engine) -> Plan {
    if engine != Engine::MySql {
        return measured;
    }
    for step in &mut estimated.steps {
        if let Some(same) = measured.steps.iter().find(|other| other.alias == step.alias) {
            step.actual_rows = same.actual_rows;
            step.may_stop_early = same.may_stop_early;
        }
    }
    estimated
}

impl Step {
    /// PostgreSQL's steps that only pass on, join or sort the rows of others.
    pub fn is_plumbing(&self) -> bool {
        !self.label.contains(" on ") && !self.label.contains(',')
    }

    /// The factor by which its estimate was wrong, if that is tenfold or more.
    pub fn misestimate(&self) -> Option<f64> {
        let (estimated, actual) = (self.estimated_rows.max(1.0), self.actual_rows?.max(1.0));
        let factor = (actual / estimated).max(if self.may_stop_early { 0.0 } else { estimated / actual });
        (factor >= MISESTIMATE).then_some(factor)
    }
}

impl Plan {
    /// Equal for plans that take the same steps, whatever they estimate.
    pub fn signature(&self) -> u64 {
        self.steps.iter().fold(0, |hash, step| xxh3_64_with_seed(step.label.as_bytes(), hash ^ step.depth as u64))
    }

    /// The steps that read a table. PostgreSQL numbers an alias that it meets again, as in `orders_1`.
    pub fn reading<'a>(&'a self, alias: &'a str) -> impl Iterator<Item = &'a Step> {
        let is_number = |rest: &str| rest.strip_prefix('_').is_some_and(|number| number.parse::<u32>().is_ok());
        self.steps.iter().filter(move |step| {
            step.alias
                .as_ref()
                .and_then(|own| own.strip_prefix(alias))
                .is_some_and(|rest| rest.is_empty() || is_number(rest))
        })
    }

    pub fn uses_index(&self, name: &str) -> bool {
        self.steps.iter().any(|step| step.index.iter().flat_map(|names| names.split(',')).any(|own| own == name))
    }

    /// What costs time in it, for a statement that stays slow.
    pub fn notes(&self) -> Vec<Note> {
        let note = |kind: &str, detail| Note { kind: kind.into(), detail };
        let habits = self.steps.iter().flat_map(|step| step.habits.iter().map(move |habit| (habit, &step.label)));
        let mut notes = Vec::new();
        for (habit, label) in habits {
            let new = match habit {
                Habit::FullScan => note("full-scan", format!("reads every row: {label}")),
                Habit::Filesort => note("filesort", format!("sorts with no index: {label}")),
                Habit::TemporaryTable => note("temporary-table", format!("stores its rows in between: {label}")),
            };
            if !notes.contains(&new) {
                notes.push(new);
            }
        }
        let wrong = self.steps.iter().filter_map(|step| Some((step.misestimate()?, step, step.actual_rows?)));
        notes.extend(wrong.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, step, actual)| {
            note(
                "misestimate",
                format!(
                    "expects {}, gets {}: {}",
                    counted(step.estimated_rows as u64, "row"),
                    thousands(actual as u64),
                    step.label
                ),
            )
        }));
        notes
    }
}
