//! Takes the measurements: baselines, and rounds of default against candidate.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, bail};

use super::round::{Goal, Round, fastest, median, slowest};
use crate::advise::candidates::{Candidate, Ddl};
use crate::advise::case::{Case, Ended};
use crate::advise::progress::Progress;
use crate::advise::report::Outcome;
use crate::advise::server::{Failure, Run, Side, Site, Tried};

/// On a busy machine any run may wait some milliseconds for a processor, which would hide a brief one's gain.
const BRIEF_MS: f64 = 20.0;
const BRIEF_RUNS: usize = 5;
const BASELINE_RUNS: usize = 3;
/// A baseline takes no further run once it has taken this long.
const ENOUGH_MS: f64 = 10_000.0;
/// A default slower than this is cut off in a round, once it has taken this many times as long as the candidate.
const SLOW_MS: f64 = 2_000.0;
const PROOF: f64 = 5.0;
/// How many times the usual timeout a default may take, once, to show its rows.
const PATIENCE: u32 = 10;

/// One value of one shape, in one database.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subject {
    pub site: usize,
    pub case: usize,
    pub value: usize,
}

#[derive(Clone, Copy)]
pub struct Baseline {
    pub median_ms: f64,
    pub fastest_ms: f64,
    /// None if the default timed out. The times are then the timeout.
    pub run: Option<Run>,
    pub is_stable: bool,
}

/// A finished round.
#[derive(Clone, Copy)]
pub struct Measured {
    pub passed: bool,
    pub default_ms: f64,
    pub candidate_ms: f64,
    pub fastest_ms: f64,
}

pub struct Lab<'a> {
    pub cases: &'a [Case],
    /// The database of `--url`, and then the scratch copy, if there is one.
    pub sites: Vec<Site>,
    pub timeout: Duration,
    /// The user set no timeout, so a default that is shown to be needlessly slow may pass it once.
    pub is_patient: bool,
    pub progress: Progress,
    /// The advice so far, by case.
    pub advised: HashMap<usize, Candidate>,
    pub(super) baselines: HashMap<Subject, Baseline>,
    pub(super) default_plans: HashMap<Subject, u64>,
    /// The harm that each plan was measured to do, so that none is measured twice.
    pub(super) harms: HashMap<(Subject, u64), Option<String>>,
    /// The shape that the latest harmful DDL slowed down.
    pub(super) last_harmed: Option<usize>,
}

pub fn duration(ms: f64) -> Duration {
    Duration::from_secs_f64(ms / 1e3)
}

/// How long a candidate may run, beside something that takes `ms`.
pub fn candidate_limit_ms(ms: f64) -> f64 {
    2.0 * ms + 50.0
}

pub fn unstable() -> Ended {
    Ended(Outcome::Unstable, "its rows differ from run to run".into())
}

impl Measured {
    pub fn ratio(&self) -> f64 {
        self.default_ms / self.candidate_ms
    }
}

impl Baseline {
    pub fn candidate_limit(&self) -> Duration {
        duration(candidate_limit_ms(self.median_ms))
    }

    /// Whether a run gave other rows than the default always does.
    fn contradicts(&self, other: &Run) -> bool {
        self.is_stable && self.run.is_some_and(|own| (own.rows, own.hash) != (other.rows, other.hash))
    }
}

impl<'a> Lab<'a> {
    pub fn new(
        cases: &'a [Case],
        sites: Vec<Site>,
        timeout: Duration,
        is_patient: bool,
        progress: Progress,
    ) -> Lab<'a> {
        let (advised, baselines, default_plans, harms) = Default::default();
        Lab { cases, sites, timeout, is_patient, progress, advised, baselines, default_plans, harms, last_harmed: None }
    }

    pub fn ddl_site(&self) -> usize {
        self.sites.len() - 1
    }

    pub(super) fn text(&self, subject: Subject) -> &'a str {
        &self.cases[subject.case].values[subject.value].text
    }

    /// Milliseconds, or None if it was cut off. It checks the rows. A brief run is repeated, and the fastest counts.
    pub(super) fn time(&mut self, subject: Subject, side: Side, limit: Duration) -> Result<Option<f64>> {
        let mut times = Vec::new();
        while times.len() < BRIEF_RUNS && times.iter().sum::<f64>() < BRIEF_MS {
            let Some(run) = self.run(subject, side, limit)? else { break };
            self.check_rows(subject, side, &run)?;
            times.push(run.ms);
        }
        Ok(times.into_iter().reduce(f64::min))
    }

    /// None if it was cut off.
    pub fn run(&mut self, subject: Subject, side: Side, limit: Duration) -> Result<Option<Run>> {
        let text = self.text(subject);
        match self.sites[subject.site].run(side, text, limit).tried()? {
            Err(Failure::CutOff) => Ok(None),
            run => Ok(Some(run?)),
        }
    }

    /// Does `work` while the objects exist.
    pub(super) fn with_built<T>(
        &mut self,
        site: usize,
        ddl: &[Ddl],
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let result = self.sites[site].build(ddl).and_then(|()| work(self));
        self.sites[site].undo()?;
        result
    }

    pub(super) fn default_plan(&mut self, subject: Subject) -> Result<u64> {
        if let Some(known) = self.default_plans.get(&subject) {
            return Ok(*known);
        }
        let text = self.text(subject);
        let signature = self.sites[subject.site].plan(Side::Default, text)?.signature();
        self.default_plans.insert(subject, signature);
        Ok(signature)
    }

    pub(super) fn baseline(&mut self, subject: Subject) -> Result<Baseline> {
        match self.baselines.get(&subject) {
            Some(known) => Ok(*known),
            None => self.take_baseline(subject, self.timeout),
        }
    }

    /// One that another shape's trial took may be minutes old. A slow one is too dear to take again.
    pub(super) fn fresh_baseline(&mut self, subject: Subject) -> Result<Baseline> {
        self.baselines.retain(|known, baseline| *known != subject || baseline.median_ms > SLOW_MS);
        self.baseline(subject)
    }

    fn take_baseline(&mut self, subject: Subject, limit: Duration) -> Result<Baseline> {
        let (mut runs, mut times) = (Vec::<Run>::new(), Vec::new());
        while times.len() < BASELINE_RUNS && times.iter().sum::<f64>() < ENOUGH_MS {
            let run = self.run(subject, Side::Default, limit)?;
            times.push(run.map_or(limit.as_secs_f64() * 1e3, |run| run.ms));
            let Some(run) = run else { break };
            runs.push(run);
        }
        let is_stable = runs.iter().all(|run| run.hash == runs[0].hash);
        let baseline = Baseline { median_ms: median(&times), fastest_ms: fastest(&times), run: runs.pop(), is_stable };
        self.baselines.insert(subject, baseline);
        Ok(baseline)
    }

    /// Makes sure that the default's rows are known, for a candidate's to be compared with. False if they cannot be.
    pub(super) fn learn_rows(&mut self, subject: Subject) -> Result<bool> {
        let (baseline, limit) = (self.baseline(subject)?, self.timeout * PATIENCE);
        if !baseline.is_stable {
            bail!(unstable());
        }
        if baseline.run.is_none() && self.is_patient && duration(baseline.median_ms) < limit / 2 {
            self.progress.step("letting the default finish once, for its rows");
            return Ok(self.take_baseline(subject, limit)?.run.is_some());
        }
        Ok(baseline.run.is_some())
    }

    /// Fails with [`Ended`] if a run gives other rows.
    fn check_rows(&mut self, subject: Subject, side: Side, run: &Run) -> Result<()> {
        let baseline = self.baseline(subject)?;
        if !baseline.contradicts(run) {
            return Ok(());
        }
        // The data may have changed meanwhile.
        if let Side::With(candidate) = side
            && self.run(subject, Side::Default, self.timeout)?.is_none_or(|again| !baseline.contradicts(&again))
        {
            let label = candidate.label(self.sites[0].session.engine());
            bail!(Ended(Outcome::PlanDependent, format!("its rows depend on the plan: {label} gave others")));
        }
        bail!(unstable())
    }

    pub(super) fn round(&mut self, subject: Subject, candidate: &Candidate, goal: Goal) -> Result<Measured> {
        self.round_against(subject, Side::Default, candidate, goal)
    }

    pub(super) fn round_against(
        &mut self,
        subject: Subject,
        default: Side,
        candidate: &Candidate,
        goal: Goal,
    ) -> Result<Measured> {
        let (baseline, timeout_ms) = (self.baseline(subject)?, self.timeout.as_secs_f64() * 1e3);
        let (mut round, mut was_cut) = (Round::default(), false);
        loop {
            let is_candidate_first = round.default.len() % 2 == 0;
            for is_candidate in [is_candidate_first, !is_candidate_first] {
                let (side, limit_ms) = match is_candidate {
                    // The machine may have grown busier since the baseline.
                    true => {
                        (Side::With(candidate), candidate_limit_ms(baseline.median_ms.max(slowest(&round.default))))
                    }
                    false if baseline.median_ms > SLOW_MS => (default, (PROOF * slowest(&round.candidate)).max(1e3)),
                    false => (default, timeout_ms),
                };
                let limit_ms = limit_ms.min(timeout_ms);
                let ms = self.time(subject, side, duration(limit_ms))?;
                if is_candidate {
                    round.candidate.push(ms.unwrap_or(f64::INFINITY));
                } else {
                    round.default.push(ms.unwrap_or(limit_ms));
                    was_cut |= ms.is_none();
                }
            }
            if let Some(passed) = round.passes(goal) {
                let default_ms = if was_cut { baseline.median_ms } else { median(&round.default) };
                return Ok(Measured {
                    passed,
                    default_ms,
                    candidate_ms: median(&round.candidate),
                    fastest_ms: fastest(&round.candidate),
                });
            }
        }
    }
}
