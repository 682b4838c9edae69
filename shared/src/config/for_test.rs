//! A test's own TOML, laid over the configuration of its database.

use toml::{Table, Value};

use super::{Config, ConfigError, FailOn};
use crate::names::known;
use crate::rules::{self, Severity};

/// They say what is recorded, judged or refused outside tests too.
const DATABASE_KEYS: [&str; 3] = ["scope", "samples", "enforce"];
const FAIL_ONLY: &str = "fail_only";

impl Config {
    /// Each text is laid over all before it. An error's line is in the last.
    pub fn for_test(&self, own: &[String]) -> Result<Config, ConfigError> {
        let (mut document, mut is_report_only) = (document(&self.text)?, false);
        let last = own.last().map_or("", String::as_str);
        for text in own {
            let layer = self::document(text)?;
            if let Some(key) = DATABASE_KEYS.into_iter().find(|key| layer.contains_key(*key)) {
                return Err(error_at(text, key, format!("{key} applies to a whole database, not to one test")));
            }
            is_report_only |= layer.contains_key("fail_on");
            lay_over(&mut document, layer);
        }
        let fail_only = document.remove(FAIL_ONLY);
        // The merged text's lines mean nothing to the user.
        let mut config = Config::parse(&document.to_string()).map_err(|error| {
            let alone = Config::parse(last).err().filter(|alone| alone.message == error.message);
            alone.unwrap_or(ConfigError { line: 1, ..error })
        })?;
        if let Some(names) = fail_only {
            config.fail_only = Some(config.rule_ids(names).map_err(|message| error_at(last, FAIL_ONLY, message))?);
        }
        // What may not fail the test may not be refused either.
        is_report_only &= config.fail_on == FailOn::Never;
        let enforced = std::mem::take(&mut config.enforce).into_iter();
        config.enforce = enforced.filter(|rule| !is_report_only && config.may_fail(rule)).collect();
        Ok(config)
    }

    /// Whether an open finding of that rule and severity fails its test.
    pub fn fails(&self, rule: &str, severity: Severity) -> bool {
        self.fail_on.fails(severity) && self.may_fail(rule)
    }

    fn may_fail(&self, rule: &str) -> bool {
        self.fail_only.as_ref().is_none_or(|only| only.iter().any(|id| id == rule))
    }

    fn rule_ids(&self, names: Value) -> Result<Vec<String>, String> {
        let names: Vec<String> = names.try_into().map_err(|_| format!("{FAIL_ONLY} must be a list of strings"))?;
        let custom = self.custom_rules.iter().map(|rule| rule.id.as_str());
        let ids: Vec<&str> = custom.chain(rules::all().map(|rule| rule.id as &str)).collect();
        names.iter().map(|name| known(name, "rule", &ids).map(str::to_owned)).collect()
    }
}

fn document(text: &str) -> Result<Table, ConfigError> {
    if text.len() > Config::MAX_BYTES {
        return Config::parse(text).map(|_| Table::new());
    }
    let text = text.replace("\r\n", "\n");
    text.parse()
        .map_err(|error: toml::de::Error| ConfigError::at(&text, error.span().unwrap_or_default(), error.message()))
}

fn error_at(text: &str, key: &str, message: String) -> ConfigError {
    ConfigError { line: 1 + text.lines().position(|line| line.trim_start().starts_with(key)).unwrap_or(0), message }
}

fn lay_over(beneath: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (key.as_str(), beneath.get_mut(&key), value) {
            (_, Some(Value::Table(old)), Value::Table(new)) => lay_over(old, new),
            ("suppress" | "custom", Some(Value::Array(old)), Value::Array(new)) => old.extend(new),
            ("budget", Some(Value::Array(old)), Value::Array(new)) => {
                lift_limits(old, &new);
                old.extend(new);
            }
            (_, _, value) => drop(beneath.insert(key, value)),
        }
    }
}

/// Every budget that matches applies, so a test could not otherwise be allowed more than the rest.
fn lift_limits(beneath: &mut Vec<Value>, layer: &[Value]) {
    let own: Vec<_> = layer.iter().filter_map(Value::as_table).filter(|budget| !budget.contains_key("test")).collect();
    beneath.retain_mut(|budget| {
        let Value::Table(budget) = budget else { return true };
        budget.retain(|key, _| !own.iter().any(|own| own.contains_key(key)));
        budget.keys().any(|key| key != "test")
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATABASE: &str = r#"
        enforce = ["n-plus-one", "null-comparison"]
        budget = [{ max_calls = 5, max_deletes = 0 }, { test = "*feed*", max_calls = 3 }]
        suppress = [{ table = "countries", reason = "small" }]
        custom = [{ id = "mine", table = "log", message = "no" }]
        rules.large-in-list = { threshold = 7, severity = "info" }
    "#;

    fn laid(own: &[&str]) -> Result<Config, ConfigError> {
        Config::parse(DATABASE).unwrap().for_test(&own.iter().map(|text| text.to_string()).collect::<Vec<_>>())
    }

    #[test]
    fn a_budget_replaces_only_the_limits_that_it_gives() {
        let limits = |own| {
            let budgets = laid(&[own]).unwrap().budgets;
            budgets.iter().flat_map(|budget| &budget.limits).map(|&(key, _, most)| (key, most)).collect::<Vec<_>>()
        };
        assert_eq!(limits("[[budget]]\nmax_calls = 9"), [("max_deletes", 0), ("max_calls", 9)]);
        assert_eq!(limits("[[budget]]\ntest = 'other'\nmax_calls = 9").len(), 4);
    }

    #[test]
    fn suppressions_add_up_and_may_name_the_databases_custom_rules() {
        let config = laid(&["\u{feff}[[suppress]]\r\nrule = 'mine'\r\nreason = 'own'\r\n", ""]).unwrap();
        assert_eq!(config.suppressions.iter().map(|each| &*each.reason).collect::<Vec<_>>(), ["small", "own"]);
    }

    #[test]
    fn a_rule_keeps_the_options_that_are_not_given() {
        let (config, rule) = (laid(&["rules.large-in-list.severity = 'error'"]).unwrap(), rules::find("large-in-list"));
        assert_eq!(config.severity(rule.unwrap(), None), Some(Severity::Error));
        assert_eq!(config.options(rule.unwrap()).numbers, [7.0]);
    }

    #[test]
    fn what_cannot_fail_a_test_is_not_enforced() {
        assert!(laid(&["fail_on = 'never'"]).unwrap().enforce.is_empty());
        assert_eq!(laid(&["fail_on = 'never'", "fail_on = 'error'"]).unwrap().enforce.len(), 2);
        let config = laid(&["fail_only = ['N-Plus-One']", "[[budget]]\nmax_calls = 1"]).unwrap();
        assert_eq!(config.enforce, ["n-plus-one"]);
        assert!(config.fails("n-plus-one", Severity::Error) && !config.fails("mine", Severity::Error));
    }

    #[test]
    fn a_mistake_has_its_line_in_the_tests_own_text() {
        for (text, expected) in [
            ("\n\n[[suppress]]\nrule = 'mine'", "needs a reason"),
            ("\n[[budget]]\nmax_cals = 1", "line 3: unknown key \"max_cals\"; the nearest is \"max_calls\""),
            ("\nsamples = 3", "line 2: samples applies to a whole database"),
            ("\nfail_only = ['n-plus-on']", "line 2: unknown rule \"n-plus-on\""),
            ("fail_only = 3", "line 1: fail_only must be a list of strings"),
            ("\n\nbudget = ", "line 3: "),
            (&"#".repeat(Config::MAX_BYTES + 1), "larger than 1 MiB"),
        ] {
            let error = laid(&["fail_on = 'warning'", text]).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
