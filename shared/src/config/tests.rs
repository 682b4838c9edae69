use super::*;
use crate::rules;

fn refusal(text: &str) -> String {
    Config::parse(text).unwrap_err().to_string()
}

#[test]
fn a_mistake_is_refused_with_its_line_and_the_nearest_name() {
    for (text, wanted) in [
        ("\nfail-on = 'error'", r#"line 2: unknown key "fail-on"; the nearest is "fail_on""#),
        ("[rules.query-buget]", r#"line 1: unknown rule "query-buget"; the nearest is "query-budget""#),
        ("[rules.query-budget]\n\nseverity = 'warn'", r#"line 3: unknown severity "warn"; the nearest is "warning""#),
        ("[rules.query-count-regression]\nrate = 2", r#"line 2: unknown key "rate"; the nearest is "ratio""#),
        ("samples = '3'", "line 1: samples must be a whole number"),
        ("[suppress]\nreason = 'x'", "line 1: suppress must be a list of tables: write [[suppress]]"),
        ("\n[[suppress]]\ntable = 't'", "line 2: [[suppress]] needs a reason"),
        ("[[suppress]]\ntable = 't'\nreason = ' '", "line 3: reason must be a string that is not blank"),
        ("[[suppress]]\nreason = 'all'", "line 1: [[suppress]] needs a rule"),
        ("[[suppress]]\nrule = 'query-budgets'\nreason = 'x'", r#"line 2: unknown rule "query-budgets""#),
        ("[[budget]]\ntest = 'a'", "line 1: [[budget]] needs one of max_calls"),
        ("[[custom]]\nid = 'query-budget'", r#"line 2: there is a rule "query-budget" already"#),
        ("[[custom]]\nid = 'a'\npattern = '('\nmessage = 'm'", "line 3: pattern is no regular expression"),
        ("scope = 'auto'\nscope = 'all'", "line 2: duplicate key"),
    ] {
        assert!(refusal(text).starts_with(wanted), "{}", refusal(text));
    }
}

#[test]
fn a_bom_crlf_and_letter_case_change_nothing() {
    let config =
        Config::parse("\u{feff}fail_on = 'Warning'\r\n\r\n[rules.query-budget]\r\nseverity = 'OFF'\r\n").unwrap();
    assert_eq!(config.fail_on, FailOn::Warning);
    assert_eq!(config.severity(rules::find("query-budget").unwrap(), None), None);
}

#[test]
fn a_configured_severity_replaces_the_rules_own() {
    let rule = rules::find("query-count-regression").unwrap();
    let config = Config::parse("[rules.query-count-regression]\nseverity = 'info'\nratio = 2.5").unwrap();
    assert_eq!(config.severity(rule, Some(Severity::Error)), Some(Severity::Info));
    assert_eq!(config.options(rule), Options::of(vec![2.5, 5.0]));
    assert_eq!(Config::default().severity(rule, Some(Severity::Error)), Some(Severity::Error));
}

#[test]
fn a_huge_or_deep_configuration_is_refused() {
    assert!(refusal(&" ".repeat(Config::MAX_BYTES + 1)).contains("larger than 1 MiB"));
    assert!(refusal(&format!("a = {}", "[".repeat(100_000))).starts_with("line 1"));
}
