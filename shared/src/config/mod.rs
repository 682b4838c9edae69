//! `query_audit.toml`. The configuration belongs to the reader: changing it changes the verdict on calls that are
//! already recorded.

mod for_test;
mod parse;
mod section;
mod store;
mod tenant;

use std::rc::Rc;
use std::str::FromStr;

use foldhash::HashMap;
use regex::Regex;
use serde::{Deserialize, Serialize};

pub use section::ConfigError;
pub use store::{ConfigStore, Configs, InForce};

use crate::capture::Operation;
use crate::names::Glob;
use crate::rules::counts::Budget;
use crate::rules::{self, Options, Rule, Severity};
use crate::tenancy::Tenant;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl FailOn {
    const NAMES: [(&str, FailOn); 3] =
        [("error", FailOn::Error), ("warning", FailOn::Warning), ("never", FailOn::Never)];

    pub fn fails(self, severity: Severity) -> bool {
        match self {
            FailOn::Error => severity == Severity::Error,
            FailOn::Warning => severity != Severity::Info,
            FailOn::Never => false,
        }
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(name: &str) -> Result<FailOn, String> {
        section::choose(name, "value", &FailOn::NAMES)
    }
}

/// Which calls are judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// Those in tests if the run has a marked test, and otherwise all.
    #[default]
    Auto,
    Tests,
    All,
}

#[derive(Debug, Default)]
pub struct Config {
    /// What it was parsed from, for a test's own TOML to be laid over.
    text: String,
    /// The only rules that may fail a test, if its own TOML says so.
    fail_only: Option<Vec<String>>,
    pub fail_on: FailOn,
    pub scope: Scope,
    pub samples: u32,
    /// The ids of the rules whose findings the server refuses.
    pub enforce: Vec<String>,
    rules: HashMap<&'static str, RuleSettings>,
    pub tenants: Rc<[Tenant]>,
    pub suppressions: Vec<Suppression>,
    pub budgets: Vec<Budget>,
    pub custom_rules: Vec<CustomRule>,
}

#[derive(Debug)]
struct RuleSettings {
    /// The inner None is "off".
    severity: Option<Option<Severity>>,
    options: Options,
}

impl Config {
    pub fn options(&self, rule: &Rule) -> Options {
        let own = self.rules.get(rule.id).map_or_else(|| Options::defaults(rule), |settings| settings.options.clone());
        Options { tenants: self.tenants.clone(), ..own }
    }

    /// The severity of a problem for which the rule itself chose `own`. None if the rule is off.
    pub fn severity(&self, rule: &Rule, own: Option<Severity>) -> Option<Severity> {
        let configured = self.rules.get(rule.id).and_then(|settings| settings.severity);
        let is_idle = self.tenants.is_empty() && rules::tenancy::RULES.iter().any(|idle| idle.id == rule.id);
        configured.unwrap_or(rule.on_by_default.then(|| own.unwrap_or(rule.severity))).filter(|_| !is_idle)
    }
}

/// Every key that is given must match.
#[derive(Debug)]
pub struct Suppression {
    pub rule: Option<Glob>,
    pub code: Option<Glob>,
    pub table: Option<Glob>,
    pub column: Option<Glob>,
    pub origin: Option<Glob>,
    pub test: Option<Glob>,
    pub fingerprint: Option<Glob>,
    pub reason: String,
}

/// Every condition that is given must hold.
#[derive(Debug)]
pub struct CustomRule {
    pub id: String,
    /// None if it is off.
    pub severity: Option<Severity>,
    pub operation: Option<Operation>,
    pub table: Option<Glob>,
    pub column: Option<Glob>,
    pub pattern: Option<Regex>,
    pub message: String,
    pub fix: Option<String>,
}

#[cfg(test)]
mod tests;
