//! JUnit XML. It knows no warning, so what does not fail a case becomes its output.

use std::time::Duration;

use query_audit_shared::config::FailOn;
use query_audit_shared::report::terminal::printable;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::alert::Alert;
use super::location::Location;

const SUITE: &str = "query_audit";

#[derive(Default)]
pub struct Case<'a> {
    pub name: &'a str,
    pub location: Option<Location>,
    pub milliseconds: f64,
    /// Why it is incomplete.
    pub problem: Option<&'a str>,
    /// Worst first.
    pub alerts: Vec<&'a Alert>,
}

/// A case for each test, one for each alert that belongs to none, and one that says whether all can be trusted.
/// `news` fails nothing.
pub fn render(tests: Vec<Case>, others: &[&Alert], news: &[Alert], problem: Option<&str>, fail_on: FailOn) -> String {
    // CI systems merge cases of one name.
    let names: Vec<_> =
        others.iter().map(|alert| format!("{}: {} [{}]", alert.rule, alert.first_line(), alert.id)).collect();
    let others = others.iter().zip(&names).map(|(alert, name)| Case {
        name,
        location: alert.location.clone(),
        alerts: vec![alert],
        ..Case::default()
    });
    let whole = Case { name: "the audit is complete", problem, ..Case::default() };
    let cases: Vec<_> = [whole].into_iter().chain(tests).chain(others).map(|case| test_case(case, fail_on)).collect();
    let time = cases.iter().filter_map(|case| case.time).fold(Duration::ZERO, Duration::saturating_add);
    let mut suite = TestSuite::new(SUITE);
    if !news.is_empty() {
        suite.set_system_out(describe(&news.iter().collect::<Vec<_>>()));
    }
    suite.set_time(time).add_test_cases(cases);
    Report::new(SUITE).set_time(time).add_test_suite(suite).to_string().expect("the XML is written to memory")
}

fn describe(alerts: &[&Alert]) -> String {
    let text = |alert: &&Alert| format!("{}[{}]: {}", alert.severity.name(), printable(&alert.rule), alert.message);
    alerts.iter().map(text).collect::<Vec<_>>().join("\n\n")
}

fn test_case(case: Case, fail_on: FailOn) -> TestCase {
    let (failing, passing): (Vec<_>, Vec<_>) = case.alerts.into_iter().partition(|alert| fail_on.fails(alert.severity));
    let unsuccessful = |kind, label: &str, message: &str| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_type(printable(label)).set_message(printable(message)).set_description(describe(&failing));
        status
    };
    let status = match (case.problem, failing.first()) {
        (Some(problem), _) => unsuccessful(NonSuccessKind::Error, "incomplete", problem),
        (None, Some(worst)) => unsuccessful(NonSuccessKind::Failure, &worst.rule, worst.first_line()),
        (None, None) => TestCaseStatus::success(),
    };
    let mut test = TestCase::new(printable(case.name), status);
    test.set_classname(SUITE).set_time(Duration::try_from_secs_f64(case.milliseconds / 1000.0).unwrap_or_default());
    if !passing.is_empty() {
        test.set_system_out(describe(&passing));
    }
    if let Some(Location { path, line }) = case.location {
        test.extra.insert("file".into(), printable(&path).into());
        test.extra.extend(line.map(|line| ("line".into(), line.to_string().into())));
    }
    test
}
