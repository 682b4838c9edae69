//! `--group-by`: findings in heaps, for triage.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use clap::ValueEnum;
use query_audit_shared::report::{RunFile, text};
use query_audit_shared::rows::FindingRow;
use query_audit_shared::rules::Severity;
use serde::Serialize;

use super::table::{Cell, Table};

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    Rule,
    Table,
    Code,
    Origin,
    Test,
}

impl GroupBy {
    pub fn name(self) -> &'static str {
        ["rule", "table", "code", "origin", "test"][self as usize]
    }
}

pub struct Group<'a> {
    /// None for the findings that have no such thing.
    pub key: Option<String>,
    /// Worst first.
    pub findings: Vec<&'a FindingRow>,
}

impl Group<'_> {
    /// Of errors, warnings and info findings.
    pub fn counts(&self) -> [u64; 3] {
        [Severity::Error, Severity::Warning, Severity::Info].map(|severity| text::count_of(&self.findings, severity))
    }

    pub fn title(&self, by: GroupBy) -> String {
        self.key.clone().unwrap_or_else(|| format!("(no {})", by.name()))
    }
}

/// The worst group first. A finding is in the group of each test and each origin that met it.
pub fn group(run: &RunFile, by: GroupBy) -> Vec<Group<'_>> {
    let mut tests: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    for (test, id) in &run.test_findings {
        tests.entry(id).or_default().insert(test);
    }
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in &run.findings {
        let origins = &finding.whereabouts.origins;
        let keys = match (by, &finding.code, tests.get(&*finding.id)) {
            (GroupBy::Code, Some(code), _) => vec![Some(format!("{}/{code}", finding.rule))],
            (GroupBy::Rule | GroupBy::Code, ..) => vec![Some(finding.rule.to_string())],
            (GroupBy::Table, ..) => vec![finding.table_name.clone()],
            (GroupBy::Origin, ..) if origins.len() > 1 => {
                origins.keys().map(|origin| Some(origin.to_string())).collect()
            }
            (GroupBy::Origin, ..) => vec![finding.origin.as_deref().map(str::to_owned)],
            (GroupBy::Test, _, Some(tests)) => tests.iter().map(|test| Some(test.to_string())).collect(),
            (GroupBy::Test, _, None) => vec![None],
        };
        keys.into_iter().for_each(|key| groups.entry(key).or_default().push(finding));
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(key, findings)| Group { key, findings }).collect();
    groups.sort_by_cached_key(|group| (Reverse(group.counts()), group.key.is_none()));
    groups
}

/// A row for each group.
pub fn overview(groups: &[Group], by: GroupBy, most: usize) -> Table {
    Table::of(&["errors", "warnings", "info", by.name()], groups, most, |group| {
        group.counts().map(Cell::count).into_iter().chain([Cell::Name(group.title(by))]).collect()
    })
}
