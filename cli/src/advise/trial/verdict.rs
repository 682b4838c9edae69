//! Writes down how a trial went.

use query_audit_shared::capture::Syntax;

use super::round::{GAIN, LEAST_SAVING_MS};
use super::{Standing, Subject, Trial};
use crate::advise::candidates::{Candidate, Ddl};
use crate::advise::report::{Advice, Alternative, Attempt, FindingVerdict, Outcome, ShapeReport, rounded};

impl Trial<'_, '_> {
    pub(super) fn describe(&self, winner: Option<usize>, report: &mut ShapeReport) {
        let entries = 0..self.entries.len();
        report.tried = entries.clone().map(|entry| self.attempt(entry, winner)).collect();
        for (finding, verdict) in self.case.findings.iter().zip(&mut report.findings) {
            let own = Candidate::of_ddl(finding.ddl.clone());
            if let Some(entry) = self.entries.iter().position(|entry| entry.candidate == own) {
                (verdict.verdict, verdict.reason) = self.judge_finding(entry);
            }
        }
        for entry in entries {
            let Standing::Passed(rounds) = &self.entries[entry].standing else { continue };
            let (advice, round) = (self.advice(entry), rounds[self.slowest.value]);
            if Some(entry) == winner {
                for (value, round) in report.values.iter_mut().zip(rounds) {
                    value.measure(round.default_ms, round.candidate_ms);
                }
                (report.outcome, report.advice) = (Outcome::Advised, Some(advice));
                report.plan_after = self.entries[entry].plan.iter().flat_map(|plan| plan.steps.clone()).collect();
            } else if winner.is_some() {
                report.alternatives.push(Alternative { advice, ratio: rounded(round.ratio()) });
            }
        }
        // A default that timed out may have finished since.
        for (value, known) in report.values.iter_mut().enumerate().filter(|(_, value)| value.rows.is_none()) {
            let mut learnt = (0..self.lab.sites.len())
                .flat_map(|site| self.lab.baselines.get(&Subject { site, value, ..self.slowest }));
            if let Some(run) = learnt.find_map(|baseline| baseline.run) {
                known.rows = Some(run.rows);
                known.default_ms.get_or_insert(rounded(run.ms));
            }
        }
        if winner.is_none() {
            report.notes = self.plan.notes();
        }
    }

    fn advice(&self, entry: usize) -> Advice {
        let (candidate, shape) = (&self.entries[entry].candidate, &self.case.statement.shape);
        let is_hinted = !shape.server.engine.is_postgres() && *candidate != Candidate::of_ddl(candidate.ddl.clone());
        Advice {
            settings: candidate.settings.clone(),
            ddl: Ddl::script(&candidate.ddl, shape.server.engine),
            hinted_statement: candidate.apply("", &shape.text, &Syntax::new(shape.server)).filter(|_| is_hinted),
        }
    }

    fn attempt(&self, entry: usize, winner: Option<usize>) -> Attempt {
        let own = &self.entries[entry];
        let (result, reason) = match &own.standing {
            Standing::Waiting => ("not-reached", "the trial ended first".into()),
            Standing::SamePlan => ("same-plan", "it leaves the plan as it was".into()),
            Standing::Repeats(earlier) => ("repeated-plan", format!("it gives the plan of {}", self.label(*earlier))),
            Standing::Refused(reason) => ("refused", reason.clone()),
            Standing::CutOff => ("cut-off", "it was cut off, too slow to win".into()),
            Standing::Screened if own.is_finalist() => ("lost", "others went on in its place".into()),
            Standing::Screened => ("lost", format!("it is not {GAIN} times as fast, with {LEAST_SAVING_MS} ms saved")),
            Standing::Lost(reason) => ("lost", reason.clone()),
            Standing::Harms(reason) => ("harmful", reason.clone()),
            Standing::Passed(_) if Some(entry) == winner => ("advised", "it passed every round".into()),
            Standing::Passed(_) => ("passed", "another is faster, or asks for less".into()),
        };
        Attempt {
            candidate: self.label(entry),
            result: result.into(),
            reason,
            ms: own.speed.map(|(ms, _)| rounded(ms)),
        }
    }

    fn judge_finding(&self, entry: usize) -> (FindingVerdict, String) {
        match &self.entries[entry].standing {
            Standing::Passed(rounds) => {
                let round = rounds[self.slowest.value];
                (FindingVerdict::Confirmed, format!("it makes the statement {:.1} times as fast", round.ratio()))
            }
            Standing::Repeats(earlier) => self.judge_finding(*earlier),
            Standing::Waiting | Standing::Refused(_) => (FindingVerdict::Untested, self.attempt(entry, None).reason),
            // Under a short limit, or with no rows to compare, it may still be a gain.
            Standing::CutOff | Standing::Lost(_) if self.is_too_slow_to_refute() => {
                (FindingVerdict::Untested, self.attempt(entry, None).reason)
            }
            _ => (FindingVerdict::Refuted, self.attempt(entry, None).reason),
        }
    }

    fn is_too_slow_to_refute(&self) -> bool {
        self.lab
            .baselines
            .get(&self.slowest)
            .is_none_or(|baseline| baseline.run.is_none() || !super::short_limits(baseline).is_empty())
    }
}
