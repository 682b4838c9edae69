//! The JSON report, which is also the state that a later run starts from. It holds no values and no rows.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use query_audit_shared::engine::Server;
use serde::{Deserialize, Serialize};

use super::input::Wanted;
use super::plan::{Note, Step};
use super::server::Settings;
use crate::files;

const FORMAT: u64 = 1;

/// Users keep these files: a new field needs a default, and an existing one keeps its name and meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u64,
    pub interrupted: bool,
    /// Why it was cut short.
    #[serde(default)]
    pub problem: Option<String>,
    #[serde(default)]
    pub server: Option<Server>,
    #[serde(default)]
    pub tried_ddl: bool,
    pub shapes: Vec<ShapeReport>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShapeReport {
    pub fingerprint: String,
    pub names: Vec<String>,
    pub statement: String,
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub calls: u64,
    pub synthetic_values: bool,
    pub values: Vec<ValueReport>,
    pub advice: Option<Advice>,
    pub alternatives: Vec<Alternative>,
    pub findings: Vec<FindingReport>,
    pub notes: Vec<Note>,
    pub plan_before: Vec<Step>,
    pub plan_after: Vec<Step>,
    pub tried: Vec<Attempt>,
    /// An earlier run found this, and nothing that it rests on has changed.
    pub reused: bool,
    /// A hash of all that it rests on.
    pub basis: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Advised,
    Kept,
    Failed,
    PlanDependent,
    Unstable,
    NoValues,
    Volatile,
    AlreadyFast,
    NotARead,
    #[default]
    NotReached,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ValueReport {
    pub name: Option<String>,
    /// None if it timed out.
    pub default_ms: Option<f64>,
    pub advised_ms: Option<f64>,
    pub ratio: Option<f64>,
    pub rows: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Advice {
    pub settings: Settings,
    pub ddl: Vec<String>,
    /// MySQL's and MariaDB's: the statement with its hints and settings in it, and `?` for each value.
    pub hinted_statement: Option<String>,
}

/// Another candidate that passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    #[serde(flatten)]
    pub advice: Advice,
    pub ratio: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub candidate: String,
    pub result: String,
    pub reason: String,
    pub ms: Option<f64>,
}

/// An index that a run's finding asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingReport {
    pub id: String,
    pub rule: String,
    pub fix: String,
    pub verdict: FindingVerdict,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingVerdict {
    Confirmed,
    Refuted,
    Untested,
}

/// A variant's name, as JSON has it.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(Into::into)).unwrap_or_default()
}

pub fn rounded(number: f64) -> f64 {
    (number * 1e3).round() / 1e3
}

impl ValueReport {
    pub fn of_default(name: Option<String>, run: Option<(f64, u64)>) -> ValueReport {
        ValueReport {
            name,
            default_ms: run.map(|(ms, _)| rounded(ms)),
            rows: run.map(|(_, rows)| rows),
            ..ValueReport::default()
        }
    }

    pub fn measure(&mut self, default_ms: f64, advised_ms: f64) {
        [self.default_ms, self.advised_ms, self.ratio] =
            [default_ms, advised_ms, default_ms / advised_ms].map(|number| Some(rounded(number)));
    }
}

impl ShapeReport {
    pub fn not_reached(wanted: &Wanted, tries_ddl: bool) -> ShapeReport {
        let reason = if tries_ddl {
            "its statement was not tried"
        } else {
            "trying an index needs --allow-ddl or --scratch-url"
        };
        let findings = wanted.findings.iter().map(|finding| FindingReport {
            id: finding.id.clone(),
            rule: finding.rule.clone(),
            fix: finding.fix.clone(),
            verdict: FindingVerdict::Untested,
            reason: reason.into(),
        });
        ShapeReport {
            fingerprint: wanted.fingerprint.clone(),
            names: wanted.names.clone(),
            statement: wanted.statement.clone(),
            calls: wanted.calls,
            findings: findings.collect(),
            ..ShapeReport::default()
        }
    }

    pub fn end(&mut self, outcome: Outcome, reason: String) {
        if outcome == Outcome::AlreadyFast {
            for finding in &mut self.findings {
                (finding.verdict, finding.reason) = (FindingVerdict::Refuted, format!("without it, {reason}"));
            }
        }
        (self.outcome, self.reason) = (outcome, Some(reason));
    }

    /// Whether another trial, with nothing changed, would say the same.
    pub fn is_settled(&self) -> bool {
        matches!(self.outcome, Outcome::Advised | Outcome::Kept | Outcome::AlreadyFast | Outcome::PlanDependent)
    }

    /// Over all of its calls, if they are spread evenly over its values.
    pub fn saving_ms(&self) -> f64 {
        let saved = self.values.iter().filter_map(|value| Some(value.default_ms? - value.advised_ms?));
        saved.sum::<f64>() * self.calls.max(1) as f64 / self.values.len().max(1) as f64
    }
}

impl Report {
    pub fn new(server: Server, tried_ddl: bool, shapes: Vec<ShapeReport>) -> Report {
        Report { format: FORMAT, interrupted: false, problem: None, server: Some(server), tried_ddl, shapes }
    }

    /// None if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Report>> {
        let read = || {
            let json = match fs::read_to_string(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                read => read?,
            };
            let json: serde_json::Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
            ensure!(json["format"].as_u64().is_none_or(|format| format <= FORMAT), "it is from a newer query-audit");
            Ok(Some(serde_json::from_value(json)?))
        };
        read().with_context(|| {
            format!("{} is not a state file that can be read: remove it, or name another with --state", path.display())
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string")
    }

    /// Whenever the process or the machine dies, the file is the old one or the new one.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::replace(path, &(self.to_json() + "\n")).with_context(|| format!("cannot write {}", path.display()))
    }
}

#[cfg(test)]
mod tests;
