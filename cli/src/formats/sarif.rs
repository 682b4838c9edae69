//! SARIF 2.1.0, as GitHub's code scanning wants it.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use query_audit_shared::report::excerpt::clipped;
use query_audit_shared::report::terminal::printable;
use query_audit_shared::rules::{self, Severity};
use serde_json::{Value, json};

use super::alert::Alert;
use crate::manual;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub refuses a file with more results, and a description of over 1,024 characters.
const MOST_RESULTS: usize = 25_000;
const DESCRIPTION_CHARS: usize = 1000;
/// A result with no location is not shown. This file is where a finding is suppressed.
const STAND_IN: &str = "query_audit.toml";
const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');

/// `alerts` come worst first.
pub fn render(alerts: &[Alert], problem: Option<&str>) -> String {
    let (shown, left_out) = alerts.split_at(alerts.len().min(MOST_RESULTS));
    let worst: BTreeMap<_, _> = shown.iter().rev().map(|alert| (&*alert.rule, alert.severity)).collect();
    let notify = |level, text: String| json!({ "level": level, "message": message(&text) });
    let mut notifications: Vec<_> =
        problem.iter().map(|problem| notify("error", format!("incomplete: {}", printable(problem)))).collect();
    if !left_out.is_empty() {
        notifications.push(notify("warning", format!("the {} least severe results are left out", left_out.len())));
    }
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "query_audit",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": worst.into_iter().map(|(id, severity)| rule(id, severity)).collect::<Vec<_>>(),
            }},
            "invocations": [{ "executionSuccessful": problem.is_none(), "toolExecutionNotifications": notifications }],
            "results": shown.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}")
}

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Info { "note" } else { severity.name() }
}

/// In a message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

/// A custom rule, or a kind of headline, has no page in the manual.
fn rule(id: &str, worst: Severity) -> Value {
    let known = rules::find(id);
    let summary = known.map_or(id, |rule| rule.summary);
    let explanation = known.map_or(id, |rule| rule.explanation.trim());
    let opening = explanation.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    let mut help = json!({ "text": explanation });
    if let Some(rule) = known {
        help["markdown"] = manual::rule_page(rule).into();
    }
    json!({
        "id": id,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": clipped(&opening, DESCRIPTION_CHARS) },
        "help": help,
        "defaultConfiguration": { "level": level(known.map_or(worst, |rule| rule.severity)) },
        "properties": { "tags": ["sql"] },
    })
}

fn result(alert: &Alert) -> Value {
    let path = alert.location.as_ref().map_or(STAND_IN, |location| &location.path);
    let line = alert.location.as_ref().and_then(|location| location.line).unwrap_or(1);
    json!({
        "ruleId": alert.rule,
        "level": level(alert.severity),
        "message": message(&alert.message),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": utf8_percent_encode(path, NOT_IN_A_PATH).to_string() },
            "region": { "startLine": line },
        }}],
        // The only key that GitHub reads. A hash of the line would make one alert of all that share a stand-in.
        "partialFingerprints": { "primaryLocationLineHash": alert.id },
    })
}
