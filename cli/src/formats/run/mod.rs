//! A run, in every format.

mod markdown;
mod text;

use std::collections::{BTreeMap, HashMap, HashSet};

use query_audit_shared::json_file::to_json;
use query_audit_shared::report::{RunFile, run_text};
use serde::Serialize;
use serde_json::{Value, json};

use super::alert::Alert;
use super::groups::{self, GroupBy};
use super::location::Checkout;
use super::markdown::Document;
use super::{Format, Printable, Style, github, inert_json, junit, sarif};

pub struct Report<'a> {
    pub run: &'a RunFile,
    pub group_by: Option<GroupBy>,
}

impl Printable for Report<'_> {
    const NAME: &'static str = "report";
    const FORMATS: &'static [Format] = Format::ALL;

    fn render(&self, format: Format, style: Style) -> String {
        let (run, problem) = (self.run, self.run.problem.as_deref());
        match format {
            Format::Text => text::render(self, style),
            Format::Json => inert_json(&self.json()),
            Format::Html => super::html::run(self),
            Format::Markdown => self.comment(style.all),
            Format::Sarif => sarif::render(&self.alerts(style), problem),
            Format::Junit => self.junit(&self.alerts(style)),
            Format::Github => github::annotations(&self.alerts(style), problem, &run_text::conclusion(run), style.all),
        }
    }

    fn step_summary(&self, bytes: usize) -> String {
        self.within(bytes, github::SUMMARY_ITEMS)
    }
}

impl Report<'_> {
    fn alerts(&self, style: Style) -> Vec<Alert> {
        let checkout = Checkout::current();
        self.run.findings.iter().map(|finding| Alert::of(finding, &checkout, style.all)).collect()
    }

    /// With groups it is still a run file.
    fn json(&self) -> String {
        #[derive(Serialize)]
        struct Grouped<'a> {
            #[serde(flatten)]
            run: &'a RunFile,
            group_by: GroupBy,
            groups: Vec<Value>,
        }
        let Some(group_by) = self.group_by else { return self.run.to_json() };
        let groups = groups::group(self.run, group_by).into_iter().map(|group| {
            let [errors, warnings, info] = group.counts();
            let ids: Vec<_> = group.findings.iter().map(|finding| &finding.id).collect();
            json!({ "key": group.key, "errors": errors, "warnings": warnings, "info": info, "findings": ids })
        });
        to_json(&Grouped { run: self.run, group_by, groups: groups.collect() })
    }

    /// Tests of one name, as on two databases, are one case.
    fn junit(&self, alerts: &[Alert]) -> String {
        let checkout = Checkout::current();
        let mut cases: BTreeMap<&str, junit::Case> = BTreeMap::new();
        for test in self.run.tests.iter().map(|test| &test.row) {
            let new =
                || junit::Case { name: &test.test, location: checkout.named_in(&test.test), ..Default::default() };
            let case = cases.entry(&test.test).or_insert_with(new);
            case.milliseconds += test.total_ms;
            case.problem = case.problem.or(test.problem.as_deref());
        }
        let by_id: HashMap<_, _> = alerts.iter().map(|alert| (&alert.id, alert)).collect();
        let mut in_tests = HashSet::new();
        for group in groups::group(self.run, GroupBy::Test) {
            if let Some(case) = group.key.and_then(|test| cases.get_mut(&*test)) {
                case.alerts = group.findings.iter().map(|finding| by_id[&finding.id]).collect();
                in_tests.extend(group.findings.iter().map(|finding| &finding.id));
            }
        }
        let others: Vec<_> = alerts.iter().filter(|alert| !in_tests.contains(&alert.id)).collect();
        junit::render(cases.into_values().collect(), &others, &[], self.run.problem.as_deref(), self.run.fail_on)
    }
}
