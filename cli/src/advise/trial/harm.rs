//! Checks that DDL slows no statement of the workload down, by itself or together with the advice before it.

use anyhow::Result;

use super::lab::{Lab, Subject};
use super::round::Goal;
use crate::advise::candidates::{Candidate, Ddl};
use crate::advise::case::Ended;
use crate::advise::server::{Side, Tried};

impl Lab<'_> {
    /// The cases that read a table of this DDL.
    fn reading(&self, ddl: &[Ddl]) -> Vec<usize> {
        (0..self.cases.len()).filter(|&case| ddl.iter().any(|ddl| self.cases[case].catalog.has(&ddl.table))).collect()
    }

    /// What the DDL, which has been built, does to the other shapes as they are.
    pub(super) fn harm_to_others(&mut self, own: usize, ddl: &[Ddl]) -> Result<Option<String>> {
        let others = self.reading(ddl).into_iter().filter(|&case| case != own);
        self.first_harm(others.map(|case| (case, Candidate::default())).collect())
    }

    /// What happens when a user follows this advice and all that came before it.
    pub(super) fn harm_together(&mut self, own: usize, candidate: &Candidate) -> Result<Option<String>> {
        let mut affected = self.reading(&candidate.ddl);
        affected.retain(|&case| case != own);
        affected.insert(0, own);
        let mut all = candidate.clone();
        let mut earlier: Vec<_> = self.advised.iter().collect();
        earlier.sort_by_key(|(case, _)| **case);
        for ddl in earlier.into_iter().flat_map(|(_, advice)| &advice.ddl) {
            if !all.ddl.contains(ddl) && affected.iter().any(|&case| self.cases[case].catalog.has(&ddl.table)) {
                all.ddl.push(ddl.clone());
            }
        }
        let advice = |case| if case == own { Some(candidate) } else { self.advised.get(&case) };
        let mut each: Vec<_> =
            affected.into_iter().map(|case| (case, advice(case).cloned().unwrap_or_default())).collect();
        if all.ddl.len() == candidate.ddl.len() {
            // The trial has measured this DDL already, with all but the other shapes' own settings.
            each.retain(|(case, advice)| *case != own && !(advice.settings.is_empty() && advice.hints.is_empty()));
        }
        if each.is_empty() || !self.sites[self.ddl_site()].may_build() {
            return Ok(None);
        }
        self.progress.step("checking it together with the earlier advice");
        let harm = self.with_built(self.ddl_site(), &all.ddl, |lab| lab.first_harm(each));
        Ok(harm
            .tried()?
            .unwrap_or_else(|failure| Some(failure.to_string()))
            .map(|harm| format!("with the earlier advice, {harm}")))
    }

    fn first_harm(&mut self, each: Vec<(usize, Candidate)>) -> Result<Option<String>> {
        let mut changed = Vec::new();
        for (case, advice) in &each {
            for value in 0..self.cases[*case].values.len() {
                let subject = Subject { site: self.ddl_site(), case: *case, value };
                // A statement that fails as it is, here or in its baseline, cannot be harmed.
                let Ok(default) = self.default_plan(subject).tried()? else { continue };
                let text = self.text(subject);
                let plan = self.sites[subject.site].plan(Side::With(advice), text)?.signature();
                changed.extend((plan != default).then_some((subject, plan, advice)));
            }
        }
        // A known harm makes all measuring needless.
        changed.sort_by_key(|(subject, plan, _)| !self.harms.contains_key(&(*subject, *plan)));
        for (subject, plan, advice) in changed {
            if !self.harms.contains_key(&(subject, plan)) && self.baseline(subject).tried()?.is_ok() {
                let harm = self.measure_harm(subject, advice)?;
                self.harms.insert((subject, plan), harm);
            }
            if let Some(Some(harm)) = self.harms.get(&(subject, plan)) {
                self.last_harmed = Some(subject.case);
                return Ok(Some(harm.clone()));
            }
        }
        Ok(None)
    }

    fn measure_harm(&mut self, subject: Subject, advice: &Candidate) -> Result<Option<String>> {
        let label = &self.cases[subject.case].label;
        self.progress.step(&format!("checking that {label} is no slower"));
        match self.round(subject, advice, Goal::NoHarm) {
            Ok(measured) => Ok((!measured.passed).then(|| format!("it makes {label} slower"))),
            Err(error) if error.is::<Ended>() => Ok(Some(format!("{label} gives other rows with it"))),
            Err(error) => Err(error),
        }
    }
}
