use query_audit_shared::engine::Engine;

use super::*;
use crate::advise::input::Workload;
use crate::advise::progress::Progress;
use crate::advise::server::{Settings, Site};
use crate::advise::testing::{LONG, server};

/// Examines `examined`, and then tries `tried` in its place.
fn trial(examined: &str, tried: &str, propose: impl FnOnce(&Trial) -> Vec<Candidate>) -> (Result<()>, ShapeReport) {
    let (address, watch) = server();
    let mut site = Site::open(&address, false, LONG, &watch).unwrap();
    let mut workload = Workload::new(site.session.syntax);
    workload.add_sql(examined).unwrap();
    let mut cases = [Case::examine(&workload.shapes[0], &mut site).unwrap()];
    cases[0].values[0].text = tried.into();
    let mut report = ShapeReport::default();
    let result =
        Lab::new(&cases, vec![site], LONG, false, Progress::new(&watch)).try_candidates(0, &mut report, propose);
    (result, report)
}

#[test]
#[ignore = "needs a server"]
fn a_harmful_candidate_is_cut_off_and_one_that_changes_nothing_is_not_run() {
    let lookups = "SELECT sum((SELECT b.n FROM item b WHERE b.id = a.n)) FROM item a WHERE a.id <= 4000";
    let (result, report) = trial(lookups, lookups, |trial| {
        let harmful = match trial.lab.sites[0].session.engine() {
            Engine::Postgres => {
                let off = ["enable_indexscan", "enable_bitmapscan"].map(|name| (name.into(), "off".into()));
                Candidate::of_settings(Settings::from(off))
            }
            _ => {
                let mut all = candidates::for_planner(trial.case, &trial.plan, &Settings::new()).into_iter();
                let forbids = |label: &str| ["NO_INDEX(b PRIMARY)", "b IGNORE INDEX (PRIMARY)"].contains(&label);
                all.find(|candidate| forbids(&candidate.label(Engine::MySql))).unwrap()
            }
        };
        vec![harmful, Candidate::default()]
    });
    result.unwrap();
    assert_eq!((report.outcome, report.advice), (Outcome::Kept, None));
    assert_eq!([&report.tried[0].result, &report.tried[1].result], ["cut-off", "same-plan"]);
}

#[test]
#[ignore = "needs a server"]
fn rows_that_change_end_a_shape_that_got_past_the_first_check() {
    let random = if server().0.is_postgres { "random()" } else { "rand()" };
    let (result, report) =
        trial("SELECT sum(n) FROM item", &format!("SELECT sum(n * {random}) FROM item"), |trial| trial.propose());
    assert_eq!(result.unwrap_err().downcast::<Ended>().unwrap().0, Outcome::Unstable);
    assert_eq!(report.advice, None);
}
