//! One thing to tell a CI system: a finding, or a headline of a comparison.

use query_audit_shared::report::terminal::{Style, Terminal, Tone};
use query_audit_shared::report::text;
use query_audit_shared::rows::FindingRow;
use query_audit_shared::rules::Severity;

use super::location::{Checkout, Location};

pub struct Alert {
    pub severity: Severity,
    pub rule: String,
    /// The same in every run that has it.
    pub id: String,
    /// Lines that are safe to print. The first says what is wrong.
    pub message: String,
    pub location: Option<Location>,
}

impl Alert {
    pub fn of(finding: &FindingRow, checkout: &Checkout, all: bool) -> Alert {
        let mut out = Terminal::new(Style { colour: false, all });
        out.say(Tone::Plain, &finding.detail);
        text::place(finding).iter().for_each(|place| out.say(Tone::Plain, format!("in      {place}")));
        text::statements(&mut out, finding, "");
        text::fix(&mut out, finding, "fix:    ");
        Alert {
            severity: finding.severity,
            rule: finding.rule.to_string(),
            id: finding.id.clone(),
            message: out.finish().trim_end().to_owned(),
            location: checkout.locate(finding),
        }
    }

    pub fn first_line(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}
