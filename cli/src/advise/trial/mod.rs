//! One shape's trial: a baseline, a screen of every candidate, and rounds for the best of them.

mod finals;
mod harm;
mod lab;
mod round;
mod screen;
mod verdict;

use std::time::Duration;

use anyhow::{Result, bail};

use self::lab::{Baseline, Measured, duration, unstable};
pub use self::lab::{Lab, Subject};
use super::candidates::{self, Candidate};
use super::case::{Case, Ended};
use super::plan::Plan;
use super::report::{Outcome, ShapeReport, ValueReport};
use super::server::{Side, Tried};

/// A statement faster than this has nothing to gain.
const FAST_MS: f64 = 1.0;
/// A slower one is not run once more just to count its rows.
const MOST_PROFILED_MS: f64 = 10_000.0;

/// A candidate, and how far it has come.
struct Entry {
    candidate: Candidate,
    /// Its plan for the slowest value.
    plan: Option<Plan>,
    standing: Standing,
    /// Its fastest run, and how many times as fast as the default's that is.
    speed: Option<(f64, f64)>,
}

enum Standing {
    Waiting,
    SamePlan,
    /// It has the plan of this earlier entry.
    Repeats(usize),
    Refused(String),
    CutOff,
    Screened,
    Lost(String),
    Harms(String),
    /// With each value's round.
    Passed(Vec<Measured>),
}

struct Trial<'l, 'a> {
    lab: &'l mut Lab<'a>,
    case: &'a Case,
    /// The slowest value, in the database of `--url`.
    slowest: Subject,
    plan: Plan,
    entries: Vec<Entry>,
}

impl Lab<'_> {
    /// Fills the report in as it goes, so that what was learnt is kept however the trial ends.
    pub fn advise(&mut self, case: usize, report: &mut ShapeReport) -> Result<()> {
        self.try_candidates(case, report, |trial| trial.propose())
    }

    fn try_candidates(
        &mut self,
        case: usize,
        report: &mut ShapeReport,
        propose: impl FnOnce(&Trial) -> Vec<Candidate>,
    ) -> Result<()> {
        let (slowest, baseline) = self.take_baselines(case, report)?;
        let plan = self.profile(slowest, &baseline)?;
        report.plan_before = plan.steps.clone();
        let mut trial = Trial { case: &self.cases[case], lab: self, slowest, plan, entries: Vec::new() };
        propose(&trial).into_iter().for_each(|candidate| trial.enter(candidate));
        let winner = trial.search(&baseline);
        trial.describe(winner.as_ref().ok().copied().flatten(), report);
        match winner? {
            Some(winner) => drop(trial.lab.advised.insert(case, trial.entries[winner].candidate.clone())),
            None if baseline.run.is_none() && report.values[slowest.value].rows.is_none() => bail!(trial.timed_out()),
            None => report.outcome = Outcome::Kept,
        }
        Ok(())
    }

    /// Returns the slowest value's.
    fn take_baselines(&mut self, case: usize, report: &mut ShapeReport) -> Result<(Subject, Baseline)> {
        self.progress.step("timing the default");
        // Building an object refreshes some statistics for good, so a default plan may have changed.
        self.default_plans.clear();
        let mut all = Vec::new();
        for (value, text) in self.cases[case].values.iter().enumerate() {
            let subject = Subject { site: 0, case, value };
            let baseline = self.fresh_baseline(subject)?;
            report.values.push(ValueReport::of_default(
                text.name.clone(),
                baseline.run.map(|run| (baseline.median_ms, run.rows)),
            ));
            all.push((subject, baseline));
        }
        if all.iter().any(|(_, baseline)| !baseline.is_stable) {
            bail!(unstable());
        }
        match all.into_iter().max_by(|a, b| a.1.fastest_ms.total_cmp(&b.1.fastest_ms)) {
            Some(slowest) if slowest.1.fastest_ms >= FAST_MS => Ok(slowest),
            _ => bail!(Ended(Outcome::AlreadyFast, format!("it takes less than {FAST_MS} ms"))),
        }
    }

    fn profile(&mut self, subject: Subject, baseline: &Baseline) -> Result<Plan> {
        let (text, limit) = (self.text(subject), (baseline.candidate_limit() + duration(1e3)).min(self.timeout));
        let site = &mut self.sites[subject.site];
        if baseline.run.is_some()
            && baseline.median_ms <= MOST_PROFILED_MS
            && let Ok(plan) = site.profile(text, limit).tried()?
        {
            return Ok(plan);
        }
        let mut plan = site.plan(Side::Default, text)?;
        // Only a run would tell whether it spills.
        plan.wants_memory.insert("work_mem");
        Ok(plan)
    }
}

impl Trial<'_, '_> {
    /// Settings first. Then the findings' indexes, and those advised for other shapes, since they cost nothing more.
    fn propose(&self) -> Vec<Candidate> {
        let session = &self.lab.sites[0].session;
        let mut all = candidates::for_planner(self.case, &self.plan, session.settings());
        if self.lab.sites[self.lab.ddl_site()].may_build() {
            all.extend(self.case.findings.iter().map(|finding| Candidate::of_ddl(finding.ddl.clone())));
            let earlier = (0..self.lab.cases.len()).filter_map(|case| self.lab.advised.get(&case));
            let earlier = earlier.flat_map(|advice| &advice.ddl).filter(|ddl| self.case.catalog.has(&ddl.table));
            let text = self.lab.text(self.slowest);
            let own = candidates::for_tables(text, &self.case.catalog, &self.plan, &session.syntax);
            let leads_alike = |ddl: &&candidates::Ddl| {
                own.iter()
                    .flat_map(|own| &own.ddl)
                    .any(|own| own.table == ddl.table && own.keys.first() == ddl.keys.first())
            };
            all.extend(earlier.filter(leads_alike).map(|ddl| Candidate::of_ddl(vec![ddl.clone()])));
            all.extend(own);
        }
        all
    }

    fn enter(&mut self, candidate: Candidate) {
        if self.entries.iter().all(|entry| entry.candidate != candidate) {
            self.entries.push(Entry { candidate, plan: None, standing: Standing::Waiting, speed: None });
        }
    }

    fn search(&mut self, baseline: &Baseline) -> Result<Option<usize>> {
        let mut limits = short_limits(baseline);
        if baseline.run.is_some() || limits.is_empty() {
            limits.push(baseline.candidate_limit().min(self.lab.timeout));
        }
        for limit in limits {
            self.screen(limit)?;
            if let Some(winner) = self.hold_finals(limit)? {
                return Ok(Some(winner));
            }
        }
        Ok(None)
    }

    /// The slowest value, where this candidate can be tried.
    fn subject_for(&self, candidate: &Candidate) -> Subject {
        Subject { site: if candidate.ddl.is_empty() { 0 } else { self.lab.ddl_site() }, ..self.slowest }
    }

    fn label(&self, entry: usize) -> String {
        self.entries[entry].candidate.label(self.lab.sites[0].session.engine())
    }

    fn timed_out(&self) -> Ended {
        let mut reason =
            format!("it takes longer than the timeout of {}", humantime::format_duration(self.lab.timeout));
        if let Some(best) = self.fastest(|entry| !matches!(entry.standing, Standing::Harms(_))) {
            let (label, ms) = (self.label(best), self.entries[best].speed.map_or(0.0, |(ms, _)| ms));
            reason += &format!(". With {label} it took {ms:.0} ms: raise --timeout, so that the rows can be compared");
        }
        Ended(Outcome::Failed, reason)
    }

    fn fastest(&self, is_wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
        let timed = self.entries.iter().enumerate().filter(|(_, entry)| entry.speed.is_some() && is_wanted(entry));
        timed.max_by(|a, b| a.1.gain().total_cmp(&b.1.gain())).map(|(place, _)| place)
    }
}

/// A slow default would let each bad candidate run for long. So they first get a hundredth of its time, and then
/// a tenth: whatever wins within such a limit is faster than all that were cut off.
fn short_limits(baseline: &Baseline) -> Vec<Duration> {
    [100.0, 10.0].map(|share| baseline.median_ms / share).into_iter().filter(|ms| *ms >= 200.0).map(duration).collect()
}

impl Entry {
    fn gain(&self) -> f64 {
        self.speed.map_or(0.0, |(_, gain)| gain)
    }
}

#[cfg(test)]
mod tests;
