//! The rules' documentation, in Markdown that also reads well in a terminal. `docs/rules*` is a copy of it.

use query_audit_shared::engine::Engine;
use query_audit_shared::rules::{self, Rule};

fn usual_severity(rule: &Rule) -> &'static str {
    if rule.on_by_default { rule.severity.name() } else { "off" }
}

fn engines(rule: &Rule) -> String {
    if rule.engines == Engine::ALL {
        return "all".into();
    }
    rule.engines.iter().map(|engine| engine.title()).collect::<Vec<_>>().join(", ")
}

pub fn list() -> String {
    let width = rules::all().map(|rule| rule.id.len()).max().unwrap_or(0);
    rules::all().map(|rule| format!("{:width$}  {:7}  {}\n", rule.id, usual_severity(rule), rule.summary)).collect()
}

pub fn index_page() -> String {
    let rows = rules::all().map(|rule| {
        let (id, summary) = (rule.id, rule.summary.replace('|', r"\|"));
        format!("| [{id}](rules/{id}.md) | {} | {} | {summary} |\n", usual_severity(rule), engines(rule))
    });
    format!(
        "# Rules\n\n\
         `query-audit rules RULE` prints a rule's page. [The configuration](configuration.md) can change a rule's\n\
         severity, switch it off, or suppress one finding. `make docs` writes these pages from the rules' source.\n\n\
         | Rule | Severity | Engines | Finds |\n|---|---|---|---|\n{}",
        rows.collect::<String>()
    )
}

pub fn rule_page(rule: &Rule) -> String {
    let Rule { id, summary, .. } = rule;
    let mut facts = format!("- Severity: {}\n- Engines: {}", usual_severity(rule), engines(rule));
    if !rule.yields_to.is_empty() {
        facts += &format!("\n- Gives way to: `{}`", rule.yields_to.join("`, `"));
    }
    let switch = if rule.on_by_default { "error, warning, info or off" } else { "off until it is given a severity" };
    let mut settings = format!("[rules.{id}]\nseverity = \"{}\"  # {switch}", rule.severity.name());
    for option in rule.options {
        settings += &format!("\n{} = {}  # {}", option.name, option.default, option.meaning);
    }
    let (explanation, bad, good) = (rule.explanation.trim(), rule.bad.trim(), rule.good.trim());
    format!(
        "# {id}\n\n{summary}\n\n{facts}\n\n{explanation}\n\n\
         ## Bad\n\n```sql\n{bad}\n```\n\n\
         ## Good\n\n```sql\n{good}\n```\n\n\
         ## Configuration\n\n```toml\n{settings}\n```\n"
    )
}
