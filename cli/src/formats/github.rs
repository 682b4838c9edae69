//! The workflow commands of GitHub Actions, and its step summary.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};
use query_audit_shared::report::excerpt::clipped;
use query_audit_shared::report::terminal::{counted, printable};
use query_audit_shared::rules::Severity;

use super::alert::Alert;

/// GitHub drops a step's further annotations of one level, and a summary that is larger.
const PER_LEVEL: usize = 10;
const SUMMARY_BYTES: u64 = 1024 * 1024;
/// It counts 4,096 UTF-16 units, of which a character may take two.
const MESSAGE_CHARS: usize = 2000;
/// The most that a list in the summary has, if there is room.
pub const SUMMARY_ITEMS: usize = 1000;

/// `alerts` come worst first. `conclusion` is in our own words.
pub fn annotations(alerts: &[Alert], problem: Option<&str>, conclusion: &str, all: bool) -> String {
    let mut lines: Vec<_> =
        problem.iter().map(|problem| command("error", &[("title", "incomplete")], &printable(problem))).collect();
    let mut used = [lines.len(), 0, 0];
    let mut left_out = 0;
    for alert in alerts {
        used[alert.severity as usize] += 1;
        if all || used[alert.severity as usize] <= PER_LEVEL { lines.push(annotation(alert)) } else { left_out += 1 }
    }
    if left_out > 0 {
        lines.push(format!(
            "{} left out, since GitHub shows {PER_LEVEL} of each level",
            counted(left_out, "annotation")
        ));
    }
    lines.push(conclusion.into());
    lines.join("\n")
}

fn annotation(alert: &Alert) -> String {
    let line = alert.location.as_ref().and_then(|location| location.line).map(|line| line.to_string());
    let properties = [
        alert.location.as_ref().map(|location| ("file", &*location.path)),
        line.as_deref().map(|line| ("line", line)),
        Some(("title", &*alert.rule)),
    ];
    let level = if alert.severity == Severity::Info { "notice" } else { alert.severity.name() };
    command(level, &properties.into_iter().flatten().collect::<Vec<_>>(), &alert.message)
}

fn command(level: &str, properties: &[(&str, &str)], message: &str) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |(key, value): &(&str, &str)| {
        format!("{key}={}", escape(&printable(value)).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties: Vec<_> = properties.iter().map(property).collect();
    format!("::{level} {}::{}", properties.join(","), escape(&clipped(message, MESSAGE_CHARS)))
}

/// Adds to the step's summary, if this is a step. `markdown` is told how many bytes are left.
pub fn append_summary(markdown: impl FnOnce(usize) -> String) -> Result<()> {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let append = || {
        let mut file = OpenOptions::new().create(true).append(true).open(&path)?;
        let room = SUMMARY_BYTES.saturating_sub(file.metadata()?.len() + 1) as usize;
        let text = markdown(room);
        // One byte too many would also lose what others wrote there.
        if text.len() <= room { write!(file, "\n{text}") } else { Ok(()) }
    };
    append().with_context(|| format!("cannot write the step summary {}", path.display()))
}
