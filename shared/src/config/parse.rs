//! The keys of `query_audit.toml`.

use std::io::{self, Read};

use regex::RegexBuilder;
use toml::de::DeTable;

use super::section::Section;
use super::{Config, ConfigError, CustomRule, FailOn, RuleSettings, Scope, Suppression};
use crate::capture::Operation;
use crate::names::{Glob, known, unknown};
use crate::rules::counts::Budget;
use crate::rules::{self, Options, Rule, Severity};

const MAX_SAMPLES: u32 = 100;
/// Compiled, for one pattern and for all together. A few characters can compile to a megabyte.
const MAX_PATTERN_BYTES: usize = 1 << 20;
const MAX_BYTES_OF_ALL_PATTERNS: usize = 64 << 20;
const SEVERITIES: [(&str, Option<Severity>); 4] = [
    ("error", Some(Severity::Error)),
    ("warning", Some(Severity::Warning)),
    ("info", Some(Severity::Info)),
    ("off", None),
];

impl Config {
    pub const MAX_BYTES: usize = 1 << 20;

    /// Reads just enough of a longer file for [`Config::parse`] to refuse it.
    pub fn read(file: impl Read) -> io::Result<String> {
        io::read_to_string(file.take(Config::MAX_BYTES as u64 + 1))
    }

    pub fn parse(text: &str) -> Result<Config, ConfigError> {
        if text.len() > Config::MAX_BYTES {
            return Err(ConfigError { line: 1, message: "the configuration is larger than 1 MiB".into() });
        }
        // TOML would keep a CRLF inside a multi-line string.
        let text = &text.replace("\r\n", "\n");
        let document = DeTable::parse(text)
            .map_err(|error| ConfigError::at(text, error.span().unwrap_or_default(), error.message()))?;
        let top = Section { text, span: 0..0, table: document.get_ref() };
        top.allow(
            "key",
            &["fail_on", "scope", "enforce", "samples", "rules", "tenant", "suppress", "budget", "custom"],
        )?;

        let mut custom_ids = Vec::new();
        let patterns = top.each("custom", |section| section.string("pattern"))?.into_iter().flatten().count();
        let pattern_bytes = MAX_PATTERN_BYTES.min(MAX_BYTES_OF_ALL_PATTERNS / patterns.max(1));
        let custom_rules = top.each("custom", |section| custom_rule(section, &mut custom_ids, pattern_bytes))?;
        let rule_ids: Vec<&str> = rules::all().map(|rule| rule.id).chain(custom_ids).collect();
        let samples = top.count("samples")?.unwrap_or(0);
        if samples > MAX_SAMPLES {
            return Err(top.error_at("samples", format!("samples may be at most {MAX_SAMPLES}")));
        }
        let mut config = Config {
            text: text.clone(),
            fail_only: None,
            fail_on: top.choice("fail_on", &FailOn::NAMES)?.unwrap_or_default(),
            scope: top
                .choice("scope", &[("auto", Scope::Auto), ("tests", Scope::Tests), ("all", Scope::All)])?
                .unwrap_or_default(),
            samples,
            enforce: enforced(&top, &rule_ids)?,
            rules: Default::default(),
            tenants: top.each("tenant", super::tenant::tenant)?.into(),
            suppressions: top.each("suppress", |section| suppression(section, &rule_ids))?,
            budgets: top.each("budget", budget)?,
            custom_rules,
        };
        if let Some(sections) = top.section("rules")? {
            config.set_rules(&sections, &rule_ids)?;
        }
        Ok(config)
    }

    fn set_rules(&mut self, sections: &Section, rule_ids: &[&str]) -> Result<(), ConfigError> {
        sections.allow("rule", rule_ids)?;
        for rule in rules::all() {
            if let Some(section) = sections.section(rule.id)? {
                self.rules.insert(rule.id, rule_settings(&section, rule)?);
            }
        }
        for custom in &mut self.custom_rules {
            if let Some(section) = sections.section(&custom.id)? {
                section.allow("key", &["severity"])?;
                custom.severity = section.choice("severity", &SEVERITIES)?.unwrap_or(custom.severity);
            }
        }
        Ok(())
    }
}

fn enforced(top: &Section, rule_ids: &[&str]) -> Result<Vec<String>, ConfigError> {
    let id = |name: &str| match known(name, "rule", rule_ids)? {
        id if rules::find(id).is_some_and(|rule| !rule.check.can_be_enforced()) => {
            Err(format!("the rule {id:?} cannot be enforced: its verdict is not known before a call runs"))
        }
        id => Ok(id.to_owned()),
    };
    let names = top.strings("enforce")?.unwrap_or_default();
    names.into_iter().map(id).collect::<Result<_, _>>().map_err(|message| top.error_at("enforce", message))
}

fn rule_settings(section: &Section, rule: &Rule) -> Result<RuleSettings, ConfigError> {
    section.allow("key", &rule.options.iter().map(|option| option.name).chain(["severity"]).collect::<Vec<_>>())?;
    let options = rule.options.iter().map(|option| {
        let is_count = option.default.fract() == 0.0;
        let given = if is_count { section.count(option.name)?.map(f64::from) } else { section.number(option.name)? };
        Ok(given.unwrap_or(option.default))
    });
    Ok(RuleSettings {
        severity: section.choice("severity", &SEVERITIES)?,
        options: Options::of(options.collect::<Result<_, _>>()?),
    })
}

fn suppression(section: &Section, rule_ids: &[&str]) -> Result<Suppression, ConfigError> {
    section.allow("key", &["rule", "code", "table", "column", "origin", "test", "fingerprint", "reason"])?;
    let exact = |key| Ok(section.string(key)?.map(Glob::new));
    let any_case = |key| Ok(section.string(key)?.map(Glob::any_case));
    let suppression = Suppression {
        rule: any_case("rule")?,
        code: any_case("code")?,
        table: any_case("table")?,
        column: any_case("column")?,
        origin: exact("origin")?,
        test: exact("test")?,
        fingerprint: any_case("fingerprint")?,
        reason: section.required("reason", "[[suppress]]")?.to_owned(),
    };
    if let Some(rule) = suppression.rule.as_ref().filter(|rule| !rule_ids.iter().any(|id| rule.matches(id))) {
        return Err(section.error_at("rule", unknown(&rule.text, "rule", rule_ids.iter().copied())));
    }
    if section.table.len() == 1 {
        return Err(
            section.error("[[suppress]] needs a rule, code, table, column, origin, test or fingerprint to match")
        );
    }
    Ok(suppression)
}

fn budget(section: &Section) -> Result<Budget, ConfigError> {
    const LIMITS: [(&str, Option<Operation>); 5] = [
        ("max_calls", None),
        ("max_selects", Some(Operation::Select)),
        ("max_inserts", Some(Operation::Insert)),
        ("max_updates", Some(Operation::Update)),
        ("max_deletes", Some(Operation::Delete)),
    ];
    let keys = LIMITS.map(|(key, _)| key);
    section.allow("key", &[&keys[..], &["test"]].concat())?;
    let mut limits = Vec::new();
    for (key, operation) in LIMITS {
        limits.extend(section.count(key)?.map(|most| (key, operation, most.into())));
    }
    if limits.is_empty() {
        return Err(section.error(format!("[[budget]] needs one of {}", keys.join(", "))));
    }
    Ok(Budget { test: Glob::new(section.string("test")?.unwrap_or("*")), limits })
}

fn custom_rule<'a>(
    section: &Section<'a>,
    taken: &mut Vec<&'a str>,
    pattern_bytes: usize,
) -> Result<CustomRule, ConfigError> {
    const CONDITIONS: [&str; 4] = ["operation", "table", "column", "pattern"];
    section.allow("key", &[&CONDITIONS[..], &["id", "severity", "message", "fix"]].concat())?;
    let id = section.string("id")?.ok_or_else(|| section.error("[[custom]] needs an id"))?;
    if rules::find(id).is_some() || taken.contains(&id) {
        return Err(section.error_at("id", format!("there is a rule {id:?} already")));
    }
    taken.push(id);
    if !CONDITIONS.iter().any(|key| section.table.contains_key(*key)) {
        return Err(section.error(format!("[[custom]] needs one of {}", CONDITIONS.join(", "))));
    }
    let compile = |pattern| RegexBuilder::new(pattern).case_insensitive(true).size_limit(pattern_bytes).build();
    let pattern = section.string("pattern")?.map(compile).transpose();
    Ok(CustomRule {
        id: id.to_owned(),
        severity: section.choice("severity", &SEVERITIES)?.unwrap_or(Some(Severity::Error)),
        operation: section.choice("operation", &Operation::ALL.map(|operation| (operation.name(), operation)))?,
        table: section.string("table")?.map(Glob::any_case),
        column: section.string("column")?.map(Glob::any_case),
        pattern: pattern
            .map_err(|error| section.error_at("pattern", format!("pattern is no regular expression: {error}")))?,
        message: section.required("message", "[[custom]]")?.to_owned(),
        fix: section.string("fix")?.map(str::to_owned),
    })
}
