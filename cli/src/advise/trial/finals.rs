//! The rounds that a candidate must pass to become advice.

use std::time::Duration;

use anyhow::Result;

use super::lab::{Lab, Subject};
use super::round::{GAIN, Goal, LEAST_SAVING_MS};
use super::{Entry, Standing, Trial};
use crate::advise::candidates::{Candidate, Object};
use crate::advise::server::{Side, Tried};

const FINALISTS: usize = 3;
/// While none has passed, so many more may follow those that only failed for another shape's sake.
const STAND_INS: usize = 3;

pub const NEEDLESS: &str = "a part of it does as well";

impl Trial<'_, '_> {
    /// Returns the entry to advise.
    pub(super) fn hold_finals(&mut self, limit: Duration) -> Result<Option<usize>> {
        let (mut held, mut stand_ins) = (0, 0);
        while held < FINALISTS + stand_ins
            && let Some(entry) = self.preferred(Entry::is_finalist)
        {
            let passed = self.fastest(|entry| matches!(entry.standing, Standing::Passed(_)));
            let is_outrun = passed.is_some_and(|best| self.entries[best].gain() > GAIN * self.entries[entry].gain());
            if is_outrun && !self.entries[entry].candidate.ddl.is_empty() && !self.is_a_finding(entry) {
                // It could not win, and its rounds would make writers wait.
                self.entries[entry].standing = Standing::Lost("another is faster".into());
                continue;
            }
            if !self.beats_its_parts(entry)? {
                self.entries[entry].standing = Standing::Lost(NEEDLESS.into());
                continue;
            }
            held += 1;
            self.lab.last_harmed = None;
            self.hold_final(entry)?;
            self.screen_covering(entry, limit)?;
            let Entry { standing, candidate, .. } = &self.entries[entry];
            let is_for_others = matches!(standing, Standing::Harms(_)) && !candidate.ddl.is_empty();
            stand_ins = STAND_INS.min(stand_ins + usize::from(passed.is_none() && is_for_others));
        }
        // A finding is confirmed or refuted on its own merits.
        for entry in 0..self.entries.len() {
            if self.entries[entry].is_finalist() && self.is_a_finding(entry) {
                self.hold_final(entry)?;
            }
        }
        while let Some(entry) = self.preferred(|entry| matches!(entry.standing, Standing::Passed(_))) {
            match self.lab.harm_together(self.slowest.case, &self.entries[entry].candidate)? {
                Some(harm) => self.entries[entry].standing = Standing::Harms(harm),
                None => return Ok(Some(entry)),
            }
        }
        Ok(None)
    }

    fn is_a_finding(&self, entry: usize) -> bool {
        self.case.findings.iter().any(|finding| self.entries[entry].candidate == Candidate::of_ddl(finding.ddl.clone()))
    }

    /// Of those about as fast as the fastest, the one that asks the least.
    fn preferred(&self, is_wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
        let best = self.entries[self.fastest(&is_wanted)?].gain();
        let close =
            self.entries.iter().enumerate().filter(|(_, entry)| is_wanted(entry) && entry.gain() * GAIN >= best);
        let cost = |Entry { candidate, .. }: &Entry| {
            let is_new = |ddl: &&_| self.lab.advised.values().all(|advice| !advice.ddl.contains(ddl));
            let new_indexes = candidate.ddl.iter().filter(is_new).filter(|ddl| ddl.index_name().is_some()).count();
            (new_indexes, candidate.ddl.len(), candidate.memory(), candidate.settings.len() + candidate.hints.len())
        };
        close.min_by(|a, b| cost(a.1).cmp(&cost(b.1)).then(b.1.gain().total_cmp(&a.1.gain()))).map(|(place, _)| place)
    }

    fn hold_final(&mut self, entry: usize) -> Result<()> {
        self.lab.progress.step(&format!("confirming {}", self.label(entry)));
        let candidate = self.entries[entry].candidate.clone();
        let subject = self.subject_for(&candidate);
        let standing = match self.loses_to_analyze(entry) {
            true => Standing::Lost("a plain ANALYZE does as well".into()),
            false => self
                .lab
                .prove(subject, &candidate)
                .tried()?
                .unwrap_or_else(|failure| Standing::Refused(failure.to_string())),
        };
        if let (Standing::Passed(rounds), Some((screened_ms, _))) = (&standing, self.entries[entry].speed) {
            let ms = rounds[subject.value].fastest_ms.min(screened_ms);
            self.entries[entry].speed = Some((ms, self.lab.baseline(subject)?.fastest_ms / ms));
        }
        self.entries[entry].standing = standing;
        Ok(())
    }

    /// In a screen's two runs, noise can make a needless setting look like a gain. So a combination also has to
    /// win a round against the best of its parts.
    fn beats_its_parts(&mut self, entry: usize) -> Result<bool> {
        let whole = self.entries[entry].candidate.clone();
        let rival = self.fastest(|part| {
            let is_in_the_running = part.is_finalist() || matches!(part.standing, Standing::Passed(_));
            is_in_the_running && part.candidate.is_part_of(&whole) && part.candidate.ddl == whole.ddl
        });
        let Some(rival) = rival.map(|part| self.entries[part].candidate.clone()) else { return Ok(true) };
        let subject = self.subject_for(&whole);
        let round = self.lab.with_built(subject.site, &whole.ddl, |lab| {
            lab.round_against(subject, Side::With(&rival), &whole, Goal::Gain)
        });
        Ok(round.tried()?.is_ok_and(|round| round.passed))
    }

    fn loses_to_analyze(&self, entry: usize) -> bool {
        let own = &self.entries[entry];
        let statistics = own.candidate.ddl.iter().filter(|ddl| matches!(ddl.object, Object::Statistics { .. }));
        statistics.flat_map(|ddl| self.entries.iter().map(move |other| (ddl, other))).any(|(ddl, other)| {
            matches!(&other.candidate.ddl[..], [plain] if plain.object == Object::Analyze && plain.target == ddl.target)
                && other.gain() * GAIN > own.gain()
        })
    }
}

impl Entry {
    pub(super) fn is_finalist(&self) -> bool {
        let gains = self.speed.is_some_and(|(ms, gain)| gain >= GAIN && ms * (gain - 1.0) >= LEAST_SAVING_MS);
        gains && matches!(self.standing, Standing::Screened)
    }
}

impl Lab<'_> {
    fn prove(&mut self, slowest: Subject, candidate: &Candidate) -> Result<Standing> {
        let values: Vec<_> =
            (0..self.cases[slowest.case].values.len()).map(|value| Subject { value, ..slowest }).collect();
        for &subject in &values {
            if !self.learn_rows(subject)? {
                return Ok(Standing::Lost("the default timed out, so the rows cannot be compared".into()));
            }
        }
        self.with_built(slowest.site, &candidate.ddl, |lab| {
            // The other values go first: they are faster, so a harm to one is the cheapest way to lose.
            let mut rounds = Vec::new();
            for &subject in values.iter().filter(|subject| **subject != slowest) {
                let round = lab.round(subject, candidate, Goal::NoHarm)?;
                if !round.passed {
                    let name = lab.cases[subject.case].values[subject.value].name.clone();
                    return Ok(Standing::Harms(format!(
                        "it makes {} slower",
                        name.unwrap_or(format!("value {}", subject.value + 1))
                    )));
                }
                rounds.push(round);
            }
            if !lab.round(slowest, candidate, Goal::Gain)?.passed {
                return Ok(Standing::Lost("its gain did not hold in a round".into()));
            }
            if let Some(harm) = lab.harm_to_others(slowest.case, &candidate.ddl)? {
                return Ok(Standing::Harms(harm));
            }
            rounds.insert(slowest.value, lab.round(slowest, candidate, Goal::Gain)?);
            if !rounds[slowest.value].passed {
                return Ok(Standing::Lost("its gain did not hold in a second round".into()));
            }
            for &subject in &values {
                let text = lab.text(subject);
                let plan = lab.sites[subject.site].plan(Side::With(candidate), text)?;
                lab.harms.insert((subject, plan.signature()), None);
            }
            Ok(Standing::Passed(rounds))
        })
    }
}
