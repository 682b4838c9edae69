//! What only a run file has. The views do not pay for it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::definitions::Analysed;
use super::loops::Loops;
use super::run::Run;
use super::statistics::{Histogram, Statistics};
use super::timeline::{Drawing, Timeline};
use crate::capture::Operation;
use crate::journal::Boundary;
use crate::model::{Block, BlockKind, ColumnRef, Expr, Query};
use crate::rows::{Counts, StatementRow, TestRow};
use crate::rules::{Call, CallKind};
use crate::schema::TableKind;
use crate::statement::Statement;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunStatement {
    #[serde(flatten)]
    pub row: StatementRow,
    /// Pairs of an upper bound in microseconds and a number of calls.
    pub histogram: Histogram,
    /// Each of its tables, with the columns that it uses. A file of release 0.1 lacks this and the next two, and
    /// a statement that could not be analysed lacks this and the next.
    pub columns: Option<BTreeMap<String, BTreeSet<String>>>,
    /// The tables that it writes to, and how.
    pub writes: Option<BTreeMap<String, Operation>>,
    /// The most calls that it made as the turns of one loop.
    pub longest_loop: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunTest {
    #[serde(flatten)]
    pub row: TestRow,
    /// This and the timeline are missing from a file of release 0.1.
    pub counts: Option<Counts>,
    #[serde(default)]
    pub timeline: Timeline,
}

#[derive(Default)]
pub(crate) struct Details {
    /// By test.
    drawings: HashMap<Option<usize>, Drawing>,
    loops: Loops,
}

impl Details {
    pub(super) fn take(&mut self, test: Option<usize>, scope: usize, call: &Call, analysed: &Analysed) {
        if call.kind != CallKind::Direct {
            return;
        }
        let (fingerprint, rows) = (analysed.fingerprint, call.rows.or(call.error.map(|_| 0)));
        self.drawings.entry(test).or_default().add(fingerprint, call.site.started_at, call.micros, rows);
        if analysed.has_user_table() && !analysed.is_bookkeeping {
            self.loops.add(scope, call);
        }
    }

    pub(super) fn take_boundary(&mut self, connection: u32, boundary: Boundary) {
        if !matches!(boundary, Boundary::Begin | Boundary::Commit) {
            self.loops.interrupt(connection);
        }
    }

    /// Of a test, or of the calls outside tests.
    pub fn timeline(&mut self, test: Option<usize>) -> Timeline {
        self.drawings.remove(&test).unwrap_or_default().finish()
    }

    pub fn tests(&mut self, run: &Run) -> Vec<RunTest> {
        let detailed = |((number, test), row)| RunTest {
            row,
            counts: Some(run.counts(test)),
            timeline: self.timeline(Some(number)),
        };
        run.shown_tests().zip(run.tests()).map(detailed).collect()
    }

    pub fn statements(&self, run: &Run) -> Vec<RunStatement> {
        let detailed = |statistics: Statistics| {
            let statement = statistics.shown.statement.clone();
            let query = statement.query.as_ref().ok();
            RunStatement {
                columns: query.map(|query| columns(&statement, query)),
                writes: query.map(writes),
                longest_loop: Some(self.loops.longest(statement.shape.fingerprint, run.unjudged_calls == 0)),
                ..statistics.into()
            }
        };
        run.statistics().map(detailed).collect()
    }
}

fn columns(statement: &Statement, query: &Query) -> BTreeMap<String, BTreeSet<String>> {
    let mut tables: BTreeMap<_, _> =
        statement.user_tables().map(|table| (table.name.clone(), BTreeSet::new())).collect();
    for column in query.blocks.iter().flat_map(columns_in) {
        if let Some(names) = query[column.source].table().and_then(|table| tables.get_mut(&table.name)) {
            names.insert(query.column_name(column).to_owned());
        }
    }
    tables
}

fn columns_in(block: &Block) -> impl Iterator<Item = ColumnRef> {
    let inserted = block.insert.iter().flat_map(|insert| insert.columns.iter().copied());
    let written = block.assignments.iter().map(|assignment| assignment.column).chain(inserted);
    block.expressions().flat_map(Expr::columns).chain(written.flatten())
}

/// A temporary table is left out: it is no part of the schema, and its name is often made up.
fn writes(query: &Query) -> BTreeMap<String, Operation> {
    let mut writes = BTreeMap::new();
    for block in &query.blocks {
        let operation = match block.kind {
            BlockKind::Insert => Operation::Insert,
            BlockKind::Update => Operation::Update,
            BlockKind::Delete => Operation::Delete,
            BlockKind::Merge => Operation::Merge,
            _ => continue,
        };
        let tables = block.targets.iter().filter_map(|&target| query[target].table());
        let lasting = tables.filter(|table| table.kind != TableKind::Temporary);
        writes.extend(lasting.map(|table| (table.name.clone(), operation)));
    }
    writes
}
