//! Two runs of each candidate that changes something, and of the combinations that the results suggest.

use std::time::Duration;

use anyhow::Result;

use super::finals::NEEDLESS;
use super::lab::{candidate_limit_ms, duration};
use super::round::GAIN;
use super::{Entry, Standing, Trial};
use crate::advise::candidates::{Candidate, Ddl, for_planner};
use crate::advise::plan::Plan;
use crate::advise::server::{Side, Tried};

const RUNS: usize = 2;

impl Trial<'_, '_> {
    pub(super) fn screen(&mut self, limit: Duration) -> Result<()> {
        let singles = self.entries.len();
        let (settings, ddl): (Vec<_>, Vec<_>) =
            (0..singles).partition(|&entry| self.entries[entry].candidate.ddl.is_empty());
        for entry in settings {
            self.screen_one(entry, limit)?;
            // Before 18, a step that is switched off and yet needed costs so much that the plan is compiled.
            if !self.plan.uses_jit {
                self.screen_without_jit(entry, limit)?;
            }
        }
        self.screen_pairs(limit)?;
        ddl.into_iter().try_for_each(|entry| self.screen_one(entry, limit))?;
        self.screen_indexes_together(limit)?;

        let best =
            |has_ddl: bool| self.fastest(|entry| entry.gain() >= GAIN && entry.candidate.ddl.is_empty() != has_ddl);
        let (setting, Some(ddl)) = (best(false), best(true)) else { return Ok(()) };
        // Compiling may have been a small part of the default's time, and be most of what is left.
        self.screen_without_jit(ddl, limit)?;
        let both = setting.map(|setting| self.entries[ddl].candidate.and(&self.entries[setting].candidate));
        both.map_or(Ok(()), |both| self.screen_new(both, limit))
    }

    fn screen_without_jit(&mut self, entry: usize, limit: Duration) -> Result<()> {
        let Entry { candidate, plan, .. } = &self.entries[entry];
        match plan.as_ref().is_some_and(|plan| plan.uses_jit) {
            true => self.screen_new(candidate.and(&Candidate::without_jit()), limit),
            false => Ok(()),
        }
    }

    /// The best setting or hint with each other setting. If all were cut off, one switch may only lead to a plan
    /// that is as bad, and need a second.
    fn screen_pairs(&mut self, limit: Duration) -> Result<()> {
        let is_setting = |entry: &Entry| entry.candidate.ddl.is_empty();
        let first_cut_off =
            || self.entries.iter().position(|entry| is_setting(entry) && matches!(entry.standing, Standing::CutOff));
        let Some(best) = self.fastest(is_setting).or_else(first_cut_off) else { return Ok(()) };
        let best = self.entries[best].candidate.clone();
        let session = &self.lab.sites[0].session;
        let others = for_planner(self.case, &self.plan, session.settings());
        let mut others =
            others.iter().filter(|other| other.settings.keys().all(|name| !best.settings.contains_key(name)));
        others
            .try_for_each(|other| if other.hints.is_empty() { self.screen_new(best.and(other), limit) } else { Ok(()) })
    }

    /// Offers the planner at once all the indexes that it took one by one, and then only those that gained.
    fn screen_indexes_together(&mut self, limit: Duration) -> Result<()> {
        for least_gain in [0.0, GAIN] {
            let taken = self.entries.iter().filter(|entry| {
                entry.candidate.settings.is_empty()
                    && entry.gain() >= least_gain
                    && !matches!(entry.standing, Standing::Harms(_))
                    && entry.plan.as_ref().is_some_and(|plan| entry.candidate.ddl.iter().any(|ddl| is_used(ddl, plan)))
            });
            let mut all =
                taken.fold(Candidate::default(), |all, entry| all.and(&Candidate::of_ddl(entry.candidate.ddl.clone())));
            if all.ddl.len() < 2 || self.entries.iter().any(|entry| entry.candidate == all) {
                break;
            }
            let subject = self.subject_for(&all);
            let text = self.lab.text(subject);
            let plan =
                self.lab.with_built(subject.site, &all.ddl, |lab| lab.sites[subject.site].plan(Side::With(&all), text));
            let Ok(plan) = plan.tried()? else { break };
            all.ddl.retain(|ddl| is_used(ddl, &plan));
            if all.ddl.len() > 1 {
                self.screen_new(all, limit)?;
            }
        }
        Ok(())
    }

    /// An index slows another shape down by luring it into many visits to the table. With that shape's columns in
    /// the index, there are none.
    pub(super) fn screen_covering(&mut self, entry: usize, limit: Duration) -> Result<()> {
        let Some(harmed) = self.lab.last_harmed else { return Ok(()) };
        let (harmed, engine) = (&self.lab.cases[harmed], self.lab.sites[0].session.engine());
        let mut wider = self.entries[entry].candidate.clone();
        for ddl in &mut wider.ddl {
            if let Some(covering) = ddl.covering(&harmed.columns_of(&ddl.table), engine) {
                *ddl = covering;
            }
        }
        let place = self.entries.len();
        self.enter(wider);
        (place..self.entries.len()).try_for_each(|new| self.screen_one(new, limit))
    }

    /// A combination is of use only if it beats its parts.
    fn screen_new(&mut self, candidate: Candidate, limit: Duration) -> Result<()> {
        let (place, best) = (self.entries.len(), self.fastest(|_| true).and_then(|best| self.entries[best].speed));
        self.enter(candidate);
        if place == self.entries.len() {
            return Ok(());
        }
        self.screen_one(place, best.map_or(limit, |(ms, _)| limit.min(duration(candidate_limit_ms(ms)))))?;
        let whole = &self.entries[place];
        let does_as_well =
            |part: &Entry| part.candidate.is_part_of(&whole.candidate) && part.gain() * GAIN > whole.gain();
        if whole.gain() >= GAIN && self.entries.iter().any(|part| part.is_finalist() && does_as_well(part)) {
            self.entries[place].standing = Standing::Lost(NEEDLESS.into());
        }
        Ok(())
    }

    fn screen_one(&mut self, entry: usize, limit: Duration) -> Result<()> {
        if matches!(self.entries[entry].standing, Standing::Waiting | Standing::CutOff) {
            self.lab.progress.step(&format!("trying {}", self.label(entry)));
            let candidate = self.entries[entry].candidate.clone();
            let site = self.subject_for(&candidate).site;
            // Before the build, since writers wait from then on.
            let standing = (self.lab.baseline(self.subject_for(&candidate)))
                .and_then(|_| self.lab.sites[site].build(&candidate.ddl))
                .and_then(|()| self.time(entry, &candidate, limit));
            self.lab.sites[site].undo()?;
            self.entries[entry].standing =
                standing.tried()?.unwrap_or_else(|failure| Standing::Refused(failure.to_string()));
        }
        Ok(())
    }

    fn time(&mut self, entry: usize, candidate: &Candidate, limit: Duration) -> Result<Standing> {
        let (subject, side) = (self.subject_for(candidate), Side::With(candidate));
        let text = self.lab.text(subject);
        let plan = self.lab.sites[subject.site].plan(side, text)?;
        let is_default = plan.signature() == self.lab.default_plan(subject)?;
        if is_default && !self.runs_better(candidate, &plan, &Candidate::default(), &self.plan) {
            return Ok(Standing::SamePlan);
        }
        let repeated = self.entries[..entry].iter().position(|earlier| {
            earlier.plan.as_ref().is_some_and(|theirs| {
                theirs.signature() == plan.signature()
                    && !self.runs_better(candidate, &plan, &earlier.candidate, theirs)
            })
        });
        if let Some(earlier) = repeated {
            return Ok(Standing::Repeats(earlier));
        }
        self.entries[entry].plan = Some(plan);
        let mut ms = f64::INFINITY;
        for _ in 0..RUNS {
            let Some(taken) = self.lab.time(subject, side, limit)? else { break };
            ms = ms.min(taken);
        }
        if ms.is_infinite() {
            return Ok(Standing::CutOff);
        }
        self.entries[entry].speed = Some((ms, self.lab.baseline(subject)?.fastest_ms / ms));
        Ok(Standing::Screened)
    }

    /// Whether one candidate may run the same steps faster than another: with no JIT, or with more memory for a spill.
    fn runs_better(&self, one: &Candidate, plan: &Plan, other: &Candidate, other_plan: &Plan) -> bool {
        let mut wanted = plan.wants_memory.union(&self.plan.wants_memory);
        (other_plan.uses_jit && !plan.uses_jit)
            || wanted.any(|name| one.settings.get(*name).is_some_and(|size| other.settings.get(*name) != Some(size)))
    }
}

fn is_used(ddl: &Ddl, plan: &Plan) -> bool {
    ddl.index_name().is_some_and(|name| plan.uses_index(name))
}
