//! Runs the rules about one statement, once for all the calls that would get the same verdict.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::custom;
use super::definitions::Analysed;
use crate::capture::Value;
use crate::config::{Config, InForce};
use crate::engine::Engine;
use crate::guard::contained;
use crate::journal::Ref;
use crate::rules::{self, Check, Options, Problem, Rule, Severity, Site};

/// Paging with OFFSET gives a verdict for every page, so the cache needs a bound.
const CACHED_VERDICTS: usize = 50_000;

/// A problem, with what the configuration makes of it.
#[derive(Debug)]
pub(super) struct Fault {
    /// The finding that it belongs to.
    pub id: u64,
    pub rule: Cow<'static, str>,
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
        Fault { yields_to: rule.yields_to, ..Fault::new(rule.id.into(), severity, problem, subject) }
    }

    pub fn table(&self) -> Option<&str> {
        self.problem.table.as_ref().map(|table| table.name.as_str())
    }

    /// Whether it only follows from `cause`, which is about the same statement.
    pub fn is_echo_of(&self, cause: &Fault) -> bool {
        self.yields_to.contains(&&*cause.rule) && self.table() == cause.table()
    }

    /// `subject` is the statement's fingerprint or, for a rule about a whole test, the test's name.
    fn new(rule: Cow<'static, str>, severity: Option<Severity>, problem: Problem, subject: &str) -> Fault {
        Fault { id: id_of(&rule, &problem, subject), rule, severity, yields_to: &[], is_about_ddl: false, problem }
    }

    /// Those under which a baseline may hold it, if it was met at `site`.
    pub fn ids(&self, site: Option<&Site>) -> impl Iterator<Item = u64> + use<> {
        let written = site.and_then(|site| site.statement.shape.written_fingerprint);
        [self.id].into_iter().chain(written.map(|written| id_of(&self.rule, &self.problem, &written.to_string())))
    }
}

fn id_of(rule: &str, problem: &Problem, subject: &str) -> u64 {
    let table = problem.table.as_ref().map_or("", |table| &table.name);
    let subject = if problem.about_schema { "" } else { subject };
    let mut identity = SmallVec::<[u8; 256]>::from_slice(rule.as_bytes());
    for part in [problem.code.unwrap_or_default(), table, problem.column.as_deref().unwrap_or_default(), subject] {
        identity.push(0);
        identity.extend_from_slice(part.as_bytes());
    }
    xxh3_64(&identity)
}

type Verdict = Rc<[Rc<Fault>]>;

/// The rules of one engine under one configuration.
pub(super) struct Judge {
    pub in_force: Rc<InForce>,
    /// Those that are on, and those that one of them yields to.
    pub rules: Vec<(&'static Rule, Options)>,
    verdicts: HashMap<(Ref, u64), Verdict>,
    /// Shared by all that have no fault, so that it stays in the processor's cache.
    acquittal: Verdict,
    /// A rule panicked, so its findings may be missing.
    pub problem: Option<String>,
}

impl Judge {
    pub fn new(in_force: Rc<InForce>, engine: Engine) -> Judge {
        let is_on = |rule: &Rule| in_force.config.severity(rule, None).is_some();
        let hides_another = |rule: &Rule| rules::all().any(|other| other.yields_to.contains(&rule.id) && is_on(other));
        let rules = rules::all()
            .filter(|rule| rule.engines.contains(&engine) && (is_on(rule) || hides_another(rule)))
            .map(|rule| (rule.or_broken(), in_force.config.options(rule)));
        Judge {
            rules: rules.collect(),
            in_force,
            verdicts: HashMap::default(),
            acquittal: Verdict::default(),
            problem: None,
        }
    }

    pub fn note_panic(&mut self, rule: &str, panic: &str) {
        self.problem.get_or_insert_with(|| format!("the rule {rule} met an internal error: {panic}"));
    }

    #[inline]
    pub fn verdict(&mut self, place: Ref, analysed: &Analysed, values: &[Value]) -> Verdict {
        let signature = analysed.statement.query.as_ref().map_or(0, |query| query.value_signature(values));
        match self.verdicts.get(&(place, signature)) {
            Some(known) => known.clone(),
            None => self.new_verdict((place, signature), analysed, values),
        }
    }

    #[cold]
    fn new_verdict(&mut self, key: (Ref, u64), analysed: &Analysed, values: &[Value]) -> Verdict {
        if self.verdicts.len() >= CACHED_VERDICTS {
            self.verdicts.clear();
        }
        let faults = self.faults(analysed, values);
        let verdict =
            if faults.is_empty() { self.acquittal.clone() } else { faults.into_iter().map(Rc::new).collect() };
        self.verdicts.insert(key, verdict.clone());
        verdict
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
            if let Err(panic) = contained(|| check(statement, values, options, &mut problems)) {
                panics.push((rule.id, panic));
            }
            for problem in problems {
                faults.push(Fault::of_rule(rule, &in_force.config, problem, &subject));
            }
        }
        for rule in &in_force.config.custom_rules {
            faults.extend(
                custom::check(rule, statement)
                    .map(|problem| Fault::new(rule.id.clone().into(), rule.severity, problem, &subject)),
            );
        }
        panics.iter().for_each(|(rule, panic)| self.note_panic(rule, panic));
        faults
    }
}
