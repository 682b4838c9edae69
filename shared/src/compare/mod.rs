//! What changed between two runs: `query-audit compare`, and the view `run_changes`.
//!
//! Whatever exists once for each side is an array of two here, the baseline's first.

mod comparison;
mod diff;
mod findings;
mod headlines;
mod latency;
mod likeness;
mod pairing;
mod schema;
mod statements;
mod tables;
#[cfg(test)]
mod tests;

pub use comparison::*;

use self::latency::Machine;
use self::statements::Statements;
use crate::audit::Run;
use crate::capture::Syntax;
use crate::config::FailOn;
use crate::json_file::FORMAT;
use crate::report::RunFile;
pub use crate::rows::{ChangeKind, ChangeRow};
use crate::rows::{Counts, State, StatementRow, Verdict};

/// With no `fail_on`, an introduced finding fails only a candidate that failed by its own configuration.
pub fn compare(baseline: &RunFile, candidate: &RunFile, fail_on: Option<FailOn>) -> Comparison {
    let runs = [baseline, candidate];
    let syntaxes = runs.map(|run| Syntax::new(run.server));
    let statements = Statements::of(runs.map(|run| &run.statements[..]), &syntaxes);
    let machine = Machine::of(&statements.pairs);
    let (findings_introduced, findings_fixed) = findings::changes(runs, &statements.pairs, &machine);
    let tables = tables::Tables::of(runs);
    let listed = |kind| {
        let pairs = statements.pairs.iter().filter(|pair| pair.kind() == kind);
        pairs.map(|pair| StatementChange { row: statements.row(pair), diff: pair.diff(&syntaxes) }).collect()
    };
    let problem = problem(runs);
    let (may_fail, fail_on) =
        (fail_on.is_some() || candidate.verdict == Verdict::Failed, fail_on.unwrap_or(candidate.fail_on));
    let fails = may_fail
        && findings_introduced.iter().any(|row| row.state == State::Open && fail_on.fails(row.finding.severity));
    let side = |run: &RunFile| Side { run: run.run.clone(), started_at: run.started_at, server: run.server };
    let mut comparison = Comparison {
        format: FORMAT,
        verdict: Verdict::of(problem.is_some(), fails),
        problem,
        fail_on,
        baseline: side(baseline),
        candidate: side(candidate),
        headlines: Vec::new(),
        totals: totals(runs, &statements, &tables),
        machine_factor: rounded(machine.factor),
        findings_introduced,
        findings_fixed,
        new: listed(ChangeKind::New),
        removed: listed(ChangeKind::Removed),
        changed: listed(ChangeKind::Changed),
        persistent: listed(ChangeKind::Persistent),
        tests: moved_tests(runs),
        table_time: tables.times(),
        table_operations: tables.operations(),
        column_drift: tables.column_drift(),
        schema_changes: schema::changes(runs, &syntaxes),
    };
    if runs.iter().all(|run| !run.statements.is_empty()) {
        comparison.headlines = headlines::of(&comparison, &statements, candidate, &machine);
    }
    comparison
}

/// The rows of the view, for a run that was read with the one before it.
pub(crate) fn run_changes(run: Run) -> Vec<ChangeRow> {
    let sides = [run.previous.as_deref(), Some(&run)].map(|side| side.map(Run::plain_statements).unwrap_or_default());
    let statements = Statements::of([&sides[0], &sides[1]], &[Syntax::new(run.server); 2]);
    statements.pairs.iter().map(|pair| statements.row(pair)).collect()
}

fn problem(runs: [&RunFile; 2]) -> Option<String> {
    let sides = || ["baseline", "candidate"].into_iter().zip(runs);
    let empty = sides().find(|(_, run)| run.statements.is_empty()).map(|side| (side, "empty"));
    let incomplete = || sides().find(|(_, run)| run.verdict == Verdict::Incomplete).map(|side| (side, "incomplete"));
    let ((side, run), state) = empty.or_else(incomplete)?;
    let cause = run.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
    Some(format!("the {side} is {state}{cause}"))
}

fn totals(runs: [&RunFile; 2], statements: &Statements, tables: &tables::Tables) -> Totals {
    fn rows(run: &RunFile) -> impl Iterator<Item = &StatementRow> {
        run.statements.iter().map(|statement| &statement.row)
    }
    let row_count = |run| rows(run).filter_map(|row| row.row_count).fold(0, u64::saturating_add);
    Totals {
        statements: Delta::of_counts(runs.map(|run| run.statements.len() as u64)),
        calls: Delta::of_counts(statements.calls),
        total_ms: Delta::of_times(runs.map(|run| rows(run).map(|row| row.total_ms).sum())),
        tables: Delta::of_counts(tables.counts()),
        row_count: Delta::of_counts(runs.map(row_count)),
        tests: Delta::of_counts(runs.map(|run| run.tests.len() as u64)),
    }
}

fn moved_tests(runs: [&RunFile; 2]) -> Vec<TestChange> {
    // Both sides must count the same calls.
    let have_counts = runs.iter().flat_map(|run| &run.tests).all(|test| test.counts.is_some());
    let [before, after] = runs.map(|run| {
        Counts::by_name(
            run.tests
                .iter()
                .map(|test| (&test.row.test, test.counts.filter(|_| have_counts).unwrap_or(Counts::of_row(&test.row)))),
        )
    });
    let moved = after.into_iter().filter_map(|(test, after)| {
        let sides = [*before.get(&test).filter(|&&before| before != after)?, after];
        let delta = |count: fn(Counts) -> u64| Delta::of_counts(sides.map(count));
        Some(TestChange {
            test,
            calls: delta(|counts| counts.calls),
            selects: delta(|counts| counts.selects),
            inserts: delta(|counts| counts.inserts),
            updates: delta(|counts| counts.updates),
            deletes: delta(|counts| counts.deletes),
        })
    });
    let mut moved: Vec<_> = moved.collect();
    moved.sort_by_key(|test| -test.calls.delta.abs());
    moved
}
