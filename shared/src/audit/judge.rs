//! Runs the rules about one statement, once for all the calls that would get the same verdict.

use std::rc::Rc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::custom;
use super::definitions::Analysed;
use crate::capture::Value;
use crate::config::{Config, InForce};
use crate::engine::Engine;
use crate::guard::contained;
use crate::journal::Ref;
use crate::rules::{self, Check, Options, Problem, Rule, Severity};

/// Paging with OFFSET gives a verdict for every page, so the cache needs a bound.
const CACHED_VERDICTS: usize = 50_000;

/// A problem, with what the configuration makes of it.
#[derive(Debug)]
pub(super) struct Fault {
    /// The finding that it belongs to.
    pub id: u64,
    pub rule: Rc<str>,
    /// None if the rule is off. It still hides what yields to it.
    pub severity: Option<Severity>,
    pub yields_to: &'static [&'static str],
    /// Found by a rule about DDL or the configuration, so `scope` does not apply to it.
    pub is_about_ddl: bool,
    pub problem: Problem,
}

impl Fault {
    pub fn of_rule(rule: &Rule, config: &Config, problem: Problem, subject: &str) -> Fault {
        let severity = config.severity(rule, problem.severity);
        Fault { yields_to: rule.yields_to, ..Fault::new(rule.id, severity, problem, subject) }
    }

    pub fn table(&self) -> Option<&str> {
        self.problem.table.as_ref().map(|table| table.name.as_str())
    }

    /// `subject` is the statement's fingerprint or, for a rule about a whole test, the test's name.
    fn new(rule: &str, severity: Option<Severity>, problem: Problem, subject: &str) -> Fault {
        let table = problem.table.as_ref().map_or("", |table| &table.name);
        let subject = if problem.about_schema { "" } else { subject };
        let parts =
            [rule, problem.code.unwrap_or_default(), table, problem.column.as_deref().unwrap_or_default(), subject];
        Fault {
            id: xxh3_64(parts.join("\0").as_bytes()),
            rule: rule.into(),
            severity,
            yields_to: &[],
            is_about_ddl: false,
            problem,
        }
    }
}

/// The rules of one engine under one configuration.
pub(super) struct Judge {
    pub in_force: Rc<InForce>,
    pub rules: Vec<(&'static Rule, Options)>,
    verdicts: HashMap<(Ref, u64), Rc<[Rc<Fault>]>>,
    /// A rule panicked, so its findings may be missing.
    pub problem: Option<String>,
}

impl Judge {
    pub fn new(in_force: Rc<InForce>, engine: Engine) -> Judge {
        let rules = rules::all()
            .filter(|rule| rule.engines.contains(&engine))
            .map(|rule| (rule, in_force.config.options(rule)));
        Judge { rules: rules.collect(), in_force, verdicts: HashMap::default(), problem: None }
    }

    pub fn note_panic(&mut self, rule: &str, panic: &str) {
        self.problem.get_or_insert_with(|| format!("the rule {rule} met an internal error: {panic}"));
    }

    pub fn verdict(&mut self, place: Ref, analysed: &Analysed, values: &[Value]) -> Rc<[Rc<Fault>]> {
        let signature = analysed.statement.query.as_ref().map_or(0, |query| query.value_signature(values));
        if let Some(known) = self.verdicts.get(&(place, signature)) {
            return known.clone();
        }
        if self.verdicts.len() >= CACHED_VERDICTS {
            self.verdicts.clear();
        }
        let faults: Rc<[_]> = self.faults(analysed, values).into_iter().map(Rc::new).collect();
        self.verdicts.insert((place, signature), faults.clone());
        faults
    }

    fn faults(&mut self, analysed: &Analysed, values: &[Value]) -> Vec<Fault> {
        let (statement, in_force) = (&analysed.statement, self.in_force.clone());
        if !analysed.has_user_table() && !statement.tables.is_empty() {
            return Vec::new();
        }
        // With no known table there is little to judge, but the user must hear of what could not be read.
        let rules = if analysed.has_user_table() || statement.query.is_err() { &self.rules[..] } else { &[] };
        let (subject, mut faults, mut panics) = (statement.shape.fingerprint.to_string(), Vec::new(), Vec::new());
        for (rule, options) in rules {
            let Check::Statement(check) = rule.check else { continue };
            let mut problems = Vec::new();
            panics.extend(
                contained(|| check(statement, values, options, &mut problems)).err().map(|panic| (rule.id, panic)),
            );
            faults
                .extend(problems.into_iter().map(|problem| Fault::of_rule(rule, &in_force.config, problem, &subject)));
        }
        for rule in &in_force.config.custom_rules {
            faults.extend(
                custom::check(rule, statement).map(|problem| Fault::new(&rule.id, rule.severity, problem, &subject)),
            );
        }
        panics.iter().for_each(|(rule, panic)| self.note_panic(rule, panic));
        faults
    }
}
