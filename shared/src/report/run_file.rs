//! The JSON report, which is also the file that a run is kept in.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::audit::{Run, RunStatement, RunTest, Timeline};
use crate::config::{Configs, FailOn};
use crate::engine::Server;
use crate::json_file::{FORMAT, FileError, JsonFile, to_json};
use crate::rows::{AnyFindingRow, BaselineRow, FindingRow, SampleRow, SchemaChangeRow, State, SuppressionRow, Verdict};

/// No run has a larger count, and sums of such counts cannot overflow.
const MAX_COUNT: u64 = 1 << 40;

/// Users keep these files: a new field needs a default, and an existing one keeps its name and meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunFile {
    pub format: u64,
    pub verdict: Verdict,
    /// Why it is incomplete.
    pub problem: Option<String>,
    pub fail_on: FailOn,
    pub run: String,
    pub started_at: Option<jiff::Timestamp>,
    pub server: Server,
    pub version: String,
    pub calls: u64,
    pub unjudged_calls: u64,
    /// The open ones, worst first.
    pub findings: Vec<FindingRow>,
    /// Those that the baseline has, worst first.
    #[serde(default)]
    pub acknowledged: Vec<FindingRow>,
    /// The baseline's findings that did not occur.
    #[serde(default)]
    pub stale: Vec<BaselineRow>,
    /// The baseline's tests that did not run.
    #[serde(default)]
    pub stale_tests: Vec<Rc<str>>,
    pub suppressed: Vec<AnyFindingRow>,
    pub suppressions: Vec<SuppressionRow>,
    pub statements: Vec<RunStatement>,
    pub tests: Vec<RunTest>,
    /// The calls of a run that has no test. Merged runs have the first one's.
    #[serde(default)]
    pub timeline: Timeline,
    /// Each test and the id of an open finding that it met.
    pub test_findings: Vec<(String, String)>,
    pub schema_changes: Vec<SchemaChangeRow>,
    pub samples: Vec<SampleRow>,
}

impl RunFile {
    pub fn of(mut run: Run) -> RunFile {
        let (status, mut details) = (run.status(), run.details.take().unwrap_or_default());
        let (mut findings, mut acknowledged, mut suppressed) = (Vec::new(), Vec::new(), Vec::new());
        for row in run.all_findings() {
            match row.state {
                State::Open => findings.push(row.finding),
                State::Acknowledged => acknowledged.push(row.finding),
                State::Suppressed => suppressed.push(row),
            }
        }
        let tests = details.tests(&run);
        RunFile {
            format: FORMAT,
            verdict: run.verdict(),
            problem: status.problem,
            fail_on: run.own.config.fail_on,
            run: status.run,
            started_at: status.run_started_at,
            server: run.server,
            version: status.version,
            calls: status.calls,
            unjudged_calls: status.unjudged_calls,
            findings,
            acknowledged,
            stale: run.stale_findings(),
            stale_tests: run.stale_tests(),
            suppressed,
            suppressions: run.suppressions(),
            statements: details.statements(&run),
            timeline: if tests.is_empty() { details.timeline(None) } else { Timeline::default() },
            tests,
            test_findings: run.test_findings().into_iter().map(|row| (row.test.to_string(), row.finding.id)).collect(),
            schema_changes: run.schema_changes,
            samples: run.samples,
        }
    }

    pub fn from_json(json: &str) -> Result<RunFile, FileError> {
        RunFile::parse(json.as_bytes())
    }

    pub fn to_json(&self) -> String {
        to_json(self)
    }

    /// The open ones, then the acknowledged, then the suppressed.
    pub fn all_findings(&self) -> impl Iterator<Item = (&FindingRow, State)> {
        (self.findings.iter().map(|finding| (finding, State::Open)))
            .chain(self.acknowledged.iter().map(|finding| (finding, State::Acknowledged)))
            .chain(self.suppressed.iter().map(|row| (&row.finding, State::Suppressed)))
    }

    pub fn verdict_at(&self, fail_on: FailOn) -> Verdict {
        Verdict::of(
            self.verdict == Verdict::Incomplete,
            self.findings.iter().any(|finding| fail_on.fails(finding.severity)),
        )
    }
}

impl JsonFile for RunFile {
    const NAME: &str = "run file";
    const MAX_BYTES: usize = 1 << 30;

    fn format(&self) -> u64 {
        self.format
    }

    /// An adapter that is switched off, or has lost its run, says only that.
    fn from_short_form(json: &str) -> Option<RunFile> {
        #[derive(Deserialize)]
        struct Short {
            verdict: Verdict,
            problem: String,
            server: Option<Server>,
        }
        let Ok(Short { verdict: Verdict::Incomplete, problem, server: None }) = serde_json::from_str(json) else {
            return None;
        };
        Some(RunFile { problem: Some(problem), ..RunFile::of(Run::empty(Server::NONE, Configs::defaults(), "")) })
    }

    fn check(&self) -> Result<(), String> {
        let findings = || self.all_findings().map(|(finding, _)| finding);
        let has_bad_span = |finding: &&FindingRow| {
            let span = finding.whereabouts.span.clone();
            span.is_some_and(|span| finding.statement.as_ref().is_none_or(|text| text.get(span).is_none()))
        };
        if let Some(finding) = findings().find(has_bad_span) {
            return Err(format!("the span of the finding {:?} is not in its statement", finding.id));
        }
        let mut timelines = self.tests.iter().map(|test| &test.timeline).chain([&self.timeline]);
        if timelines.any(|line| line.steps.iter().any(|step| step.statement >= line.statements.len() as u64)) {
            return Err("a step of a timeline has no statement".to_owned());
        }
        let mut counts = [self.calls, self.unjudged_calls]
            .into_iter()
            .chain(findings().flat_map(|finding| [finding.occurrences, finding.test_count]))
            .chain(findings().flat_map(|finding| finding.whereabouts.origins.values().copied()))
            .chain(self.suppressions.iter().map(|suppression| suppression.matches))
            .chain(self.statements.iter().flat_map(|each| [each.row.calls, each.row.errors, each.histogram.calls()]));
        counts.find(|&count| count > MAX_COUNT).map_or(Ok(()), |count| Err(format!("no run has a count of {count}")))
    }
}
