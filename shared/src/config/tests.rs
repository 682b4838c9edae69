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

/// No rule is known to panic, so one is made to, by taking its threshold away.
#[test]
fn a_rule_that_panics_makes_the_run_incomplete_and_the_others_still_report() {
    use crate::audit::{Definitions, Request, Run, audit};
    use crate::capture::{NOTHING_BOUND, Source, Syntax};
    use crate::journal::{Binding, Context, ServerSettings, Store, TableUse};
    use crate::recorder::{Recorder, Start, Text};

    let (folder, shop) = (tempfile::tempdir().unwrap(), rules::testing::Shop::new(crate::engine::Engine::MySql));
    let settings = || ServerSettings { enabled: true, journal_bytes: 1 << 20, config_file: None };
    let store = std::sync::Arc::new(Store::new(folder.path().into(), settings));
    let (mut recorder, mut text) = (Recorder::new(store.clone()), Text::default());
    recorder.set_context(Context::default());
    let sql = b"SELECT id FROM customers WHERE name = NULL ORDER BY id LIMIT 1 OFFSET 5000";
    recorder.read(sql, Source::Client, &Syntax::new(shop.server), &mut text);
    let customers =
        TableUse { facts: recorder.add_table(&shop.tables[0]).unwrap(), visible: true, ..TableUse::default() };
    let binding = recorder.bind(&text, Binding { tables: vec![customers], ..Binding::default() });
    recorder.begin(&mut text, binding, NOTHING_BOUND, Start::default()).unwrap();

    let mut config = Config::parse("[rules.offset-pagination]").unwrap();
    config.rules.get_mut("offset-pagination").unwrap().options.numbers.clear();
    let mut configs = Configs::defaults();
    std::rc::Rc::get_mut(&mut configs.all[0]).unwrap().config = config;
    let mut run = Run::empty(shop.server, configs, "");
    let request = Request { account: None, sees_samples: false, test: None, cancelled: &|| false };
    audit(&store.journal().unwrap(), &request, &mut Definitions::default(), &mut run).unwrap();
    assert!(run.run_problem().unwrap().starts_with("the rule offset-pagination met an internal error"));
    assert!(run.findings().iter().any(|finding| &*finding.rule == "null-comparison"));
}
