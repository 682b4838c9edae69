//! A whole run: examines every shape, gives each its trial in order of time, and keeps the state file up to date.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::candidates::{Candidate, Ddl};
use super::case::{Case, Ended};
use super::input::Wanted;
use super::progress::Progress;
use super::report::{Outcome, Report, ShapeReport};
use super::server::{Failure, Side, Site, Stop, Tried, Watch};
use super::trial::{Lab, Subject};

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
/// Enough to tell which statements go first.
const RANKING_LIMIT: Duration = Duration::from_secs(1);

pub struct Advisor {
    pub watch: Arc<Watch>,
    pub timeout: Option<Duration>,
    /// None keeps nothing.
    pub state: Option<PathBuf>,
    /// What an earlier run found, by fingerprint.
    pub earlier: HashMap<String, ShapeReport>,
}

impl Advisor {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(USUAL_TIMEOUT)
    }

    /// A run that is cut short still has its report, which says why.
    pub fn run(&self, shapes: &[Wanted], sites: Vec<Site>) -> Result<Report> {
        let tries_ddl = sites.iter().any(Site::may_build);
        // Until a shape has been looked at, what is known of it stays, so that an early Ctrl-C loses nothing.
        let start = |wanted: &Wanted| match self.earlier.get(&wanted.fingerprint) {
            Some(earlier) => ShapeReport { reused: true, ..earlier.clone() },
            None => ShapeReport::not_reached(wanted, tries_ddl),
        };
        let mut report = Report::new(sites[0].session.syntax.server, tries_ddl, shapes.iter().map(start).collect());
        self.save(&report)?;
        if let Err(error) = self.work(shapes, sites, &mut report) {
            report.interrupted = self.watch.check() == Err(Stop::Interrupted);
            report.problem = Some(format!("{error:#}"));
        }
        self.save(&report)?;
        Ok(report)
    }

    fn save(&self, report: &Report) -> Result<()> {
        self.state.as_ref().map_or(Ok(()), |path| report.save(path))
    }

    fn work(&self, shapes: &[Wanted], mut sites: Vec<Site>, report: &mut Report) -> Result<()> {
        let progress = Progress::new(&self.watch);
        let (mut cases, mut places) = (Vec::new(), Vec::new());
        for (place, wanted) in shapes.iter().enumerate() {
            progress.step(&format!("looking at statement {} of {}", place + 1, shapes.len()));
            match Case::examine(wanted, &mut sites[0]) {
                Ok(case) => {
                    cases.push(case);
                    places.push(place);
                }
                Err(error) => {
                    let (outcome, reason) = ending(error)?;
                    report.shapes[place] = ShapeReport::not_reached(wanted, report.tried_ddl);
                    report.shapes[place].end(outcome, reason);
                }
            }
        }
        sites[0].check_nothing_is_left()?;

        let mut lab = Lab::new(&cases, sites, self.timeout(), self.timeout.is_none(), progress);
        let mut waiting = Vec::new();
        for (case, &place) in places.iter().enumerate() {
            let (wanted, shape) = (&shapes[place], &mut report.shapes[place]);
            let basis = Some(basis(&lab, case));
            if shape.is_settled() && shape.basis == basis {
                (shape.names, shape.calls) = (wanted.names.clone(), wanted.calls);
                adopt(&mut lab, case, shape);
            } else {
                let synthetic_values = cases[case].has_synthetic_values;
                *shape = ShapeReport { basis, synthetic_values, ..ShapeReport::not_reached(wanted, report.tried_ddl) };
                waiting.push(case);
            }
        }

        let mut turns = Vec::new();
        for case in waiting {
            let calls = shapes[places[case]].calls.max(1) as f64;
            let run_ms = match shapes[places[case]].total_ms {
                Some(total_ms) => total_ms / calls,
                None => time_once(&mut lab, case)?,
            };
            turns.push((case, run_ms, run_ms * calls));
        }
        turns.sort_by(|a, b| b.2.total_cmp(&a.2));
        lab.progress.plan(turns.iter().map(|(_, run_ms, _)| *run_ms));
        for (case, ..) in turns {
            lab.progress.next_shape(&cases[case].label);
            let shape = &mut report.shapes[places[case]];
            if let Err(error) = lab.advise(case, shape) {
                let (outcome, reason) = ending(error)?;
                shape.end(outcome, reason);
            }
            if let Err(error) = lab.sites.iter_mut().try_for_each(Site::check_nothing_is_left) {
                *shape = ShapeReport::not_reached(&shapes[places[case]], report.tried_ddl);
                shape.end(Outcome::Failed, error.to_string());
                return Err(error);
            }
            self.save(report)?;
        }
        Ok(())
    }
}

/// How an error ends one shape. Any other ends the run.
fn ending(error: Error) -> Result<(Outcome, String)> {
    match error.downcast::<Ended>() {
        Ok(Ended(outcome, reason)) => Ok((outcome, reason)),
        Err(error) => error.downcast::<Failure>().map(|failure| {
            (if failure == Failure::Writes { Outcome::NotARead } else { Outcome::Failed }, failure.to_string())
        }),
    }
}

/// The mean of one short run of each value.
fn time_once(lab: &mut Lab, case: usize) -> Result<f64> {
    lab.progress.step(&format!("timing {}", lab.cases[case].label));
    let (values, limit) = (lab.cases[case].values.len(), RANKING_LIMIT.min(lab.timeout));
    let mut total = 0.0;
    for value in 0..values {
        total += match lab.run(Subject { site: 0, case, value }, Side::Default, limit).tried()? {
            Ok(run) => run.map_or(limit.as_secs_f64() * 1e3, |run| run.ms),
            Err(_) => 0.0,
        };
    }
    // Now, so that no later statement runs under what this one may have left.
    lab.sites[0].check_nothing_is_left().with_context(|| format!("after {}", lab.cases[case].label))?;
    Ok(total / values as f64)
}

/// A hash of what a shape's outcome rests on. With DDL, that takes in which other shapes share its tables.
fn basis(lab: &Lab, case: usize) -> String {
    let (own, session) = (&lab.cases[case], &lab.sites[0].session);
    let relations: Vec<_> =
        own.catalog.relations.iter().map(|relation| (&relation.table, &relation.definition)).collect();
    let plans: Vec<_> = own.plans.iter().map(|plan| plan.signature()).collect();
    let neighbours = lab.sites[lab.ddl_site()].may_build().then(|| {
        let sharing =
            lab.cases.iter().filter(|other| relations.iter().any(|(table, _)| other.catalog.has(&table.name)));
        sharing.map(|other| other.statement.shape.fingerprint).collect::<BTreeSet<_>>()
    });
    let all = format!("{:?}", (session.syntax.server, session.settings(), relations, plans, neighbours, &own.findings));
    format!("{:016x}", xxh3_64(all.as_bytes()))
}

/// New advice has to go together with the indexes and settings of advice that is kept.
fn adopt(lab: &mut Lab, case: usize, shape: &ShapeReport) {
    let Some(advice) = &shape.advice else { return };
    let session = &lab.sites[0].session;
    let ddl = advice.ddl.iter().flat_map(|sql| Ddl::indexes_in(sql, &session.syntax)).collect();
    let mut settings = advice.settings.clone();
    // A name is written into SQL, and this one comes from a file.
    settings.retain(|name, _| session.settings().contains_key(name));
    lab.advised.insert(case, Candidate { settings, ddl, hints: Vec::new() });
}
