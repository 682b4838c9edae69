//! The SQL interface: the views and functions of schema `query_audit`, declared once for every engine.

pub mod mysql;
pub mod postgres;

use crate::audit::{Grain, Run};
use crate::compare;
use crate::report::RunFile;
use crate::rows::*;

pub type Rows = Box<dyn Iterator<Item = Vec<Cell>>>;

/// What a view is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Configuration,
    Journal,
    /// It tells of a journal that cannot be read, where the others raise an error.
    JournalOrProblem,
    /// The same, with what only a run file has.
    DetailsOrProblem,
    /// The journal, and that of the run before.
    TwoRuns,
    /// The journal, and an administrator.
    Administrator,
}

pub struct View {
    pub name: &'static str,
    /// What one row is.
    pub about: &'static str,
    pub needs: Needs,
    pub grain: Grain,
    pub columns: fn() -> Vec<Column>,
    pub(crate) rows: fn(Run) -> Rows,
}

macro_rules! views {
    ($($name:ident: $row:ty, $needs:ident, $grain:ident, $about:literal, $rows:expr;)*) => {
        pub static VIEWS: &[View] = &[$(View {
            name: stringify!($name),
            about: $about,
            needs: Needs::$needs,
            grain: Grain::$grain,
            columns: <$row>::columns,
            rows: |run| {
                let rows: fn(Run) -> Vec<$row> = $rows;
                Box::new(rows(run).into_iter().map(Columns::cells))
            },
        }),*];
    };
}

views! {
    findings: FindingRow, Journal, Findings, "open finding, worst first", |run| run.findings();
    test_findings: TestFindingRow, Journal, Tests, "test and open finding", |run| run.test_findings();
    all_findings: AnyFindingRow, Journal, Findings, "finding, open or not", |run| run.all_findings();
    statements: StatementRow, Journal, Statements, "statement", |run| run.statements();
    test_statements: TestStatementRow, Journal, Tests, "test and statement", |run| run.test_statements();
    tests: TestRow, Journal, Tests, "test", |run| run.tests();
    schema_changes: SchemaChangeRow, Journal, Findings, "DDL statement", |run| run.schema_changes;
    run_changes: ChangeRow, TwoRuns, Statements, "statement, this run against the one before", compare::run_changes;
    stale_findings: BaselineRow, Journal, Findings, "finding of the baseline that did not occur", |run| run.stale_findings();
    rules: RuleRow, Configuration, Findings, "rule", |run| run.rules();
    suppressions: SuppressionRow, Journal, Findings, "configured suppression", |run| run.suppressions();
    samples: SampleRow, Administrator, Findings, "example call, with its values", |run| run.samples;
    status: StatusRow, JournalOrProblem, Findings, "server", |run| vec![run.status()];
    run_file: RunFileRow, DetailsOrProblem, Tests, "piece of the JSON run file", |run| pieces(&RunFile::of(run).to_json());
}

/// The views that `save_run` copies, each to the table `saved_<view>`, after the columns `run` and `run_started_at`.
pub const SAVED: [&str; 3] = ["findings", "statements", "tests"];

pub fn find(name: &str) -> Option<&'static View> {
    VIEWS.iter().find(|view| view.name == name)
}

/// Whether the schema `query_audit` has a view, function or table of this name.
pub fn is_own_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    find(name.strip_prefix("saved_").unwrap_or(&name)).is_some()
        || FUNCTIONS.iter().any(|function| function.name == name)
        || name == "save_run"
}

/// Small enough for one cell with MySQL's `max_allowed_packet = 1M`, even with every character escaped twice.
fn pieces(mut json: &str) -> Vec<RunFileRow> {
    const PIECE_BYTES: usize = 128 << 10;
    let next = || {
        json.split_at_checked(json.floor_char_boundary(PIECE_BYTES)).filter(|_| !json.is_empty()).map(
            |(piece, rest)| {
                json = rest;
                piece.to_owned()
            },
        )
    };
    std::iter::from_fn(next).zip(1..).map(|(json, part)| RunFileRow { part, json }).collect()
}

/// A function that [`Service::call`](crate::service::Service::call) serves. Its parameters are all text.
pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// If not, it returns text.
    pub returns_json: bool,
}

const fn function(name: &'static str, parameters: &'static [&'static str]) -> Function {
    Function { name, parameters, returns_json: false }
}

/// `save_run` is written in each engine's SQL, since it is transactional. It first calls `check_administrator`.
pub static FUNCTIONS: &[Function] = &[
    function("begin_test", &["name"]),
    function("begin_test_in", &["databases", "name"]),
    Function { returns_json: true, ..function("end_test", &[]) },
    Function { returns_json: true, ..function("end_test_in", &["databases"]) },
    function("begin_worker_test_in", &["databases", "worker", "name"]),
    function("configure_test", &["toml"]),
    function("configure_test_in", &["databases", "toml"]),
    function("join_run", &["name"]),
    function("run_report", &[]),
    function("configure", &["toml"]),
    function("configure_in", &["databases", "toml"]),
    function("reset", &[]),
    function("reset_in", &["databases"]),
    function("assert_clean", &[]),
    function("start_run", &["name"]),
    function("set_baseline", &["json"]),
    function("check_administrator", &[]),
];
