//! A comparison, in every format.

mod markdown;
mod sections;
pub mod stories;
mod text;

use query_audit_shared::compare::{Comparison, DiffPart, Edit, Headline};
use query_audit_shared::json_file::to_json;
use query_audit_shared::report::excerpt::{shortened, without_middle};
use query_audit_shared::report::terminal::{counted, printable, thousands};
use query_audit_shared::report::text as findings;
use query_audit_shared::rows::{FindingRow, State};

use self::stories::{Story, stories};
use super::alert::Alert;
use super::location::Checkout;
use super::markdown::Document;
use super::{Format, Printable, Style, github, html, inert_json, junit, sarif};

/// Below this, one machine differs as much from itself.
const NOTABLY_SLOWER: f64 = 1.25;
/// What stays of each end of the text between two edits.
const CONTEXT_CHARS: usize = 36;

impl Printable for Comparison {
    const NAME: &str = "comparison";
    const FORMATS: &[Format] = Format::ALL;

    fn render(&self, format: Format, style: Style) -> String {
        let problem = self.problem.as_deref();
        match format {
            Format::Text => text::render(self, style),
            Format::Json => inert_json(&to_json(self)),
            Format::Html => html::comparison(self),
            Format::Markdown => self.comment(style.all),
            Format::Sarif => sarif::render(&finding_alerts(self, style), problem),
            Format::Junit => {
                let alerts = finding_alerts(self, style);
                let news = news_alerts(self);
                junit::render(Vec::new(), &alerts.iter().collect::<Vec<_>>(), &news, problem, self.fail_on)
            }
            Format::Github => {
                // Findings first: one that fails the build must not lose its place to a headline.
                let mut alerts = finding_alerts(self, style);
                alerts.extend(news_alerts(self));
                github::annotations(&alerts, problem, &conclusion(self), style.all)
            }
        }
    }

    fn step_summary(&self, bytes: usize) -> String {
        self.within(bytes, github::SUMMARY_ITEMS)
    }
}

/// The open findings that the candidate introduces, worst first.
pub fn introduced(comparison: &Comparison) -> Vec<&FindingRow> {
    comparison.findings_introduced.iter().filter(|row| row.state == State::Open).map(|row| &row.finding).collect()
}

fn finding_alerts(comparison: &Comparison, style: Style) -> Vec<Alert> {
    let checkout = Checkout::current();
    introduced(comparison).into_iter().map(|finding| Alert::of(finding, &checkout, style.all)).collect()
}

/// The headlines that are no open finding.
fn news_alerts(comparison: &Comparison) -> Vec<Alert> {
    let news = stories(comparison).into_iter().filter_map(|story| match story {
        Story::Finding(..) => None,
        Story::Change(headline, _) => Some(headline),
    });
    let alert = |headline: &Headline| {
        let statement = headline.statement.as_ref().map(|statement| format!("\n{}", printable(&shortened(statement))));
        Alert {
            severity: headline.severity,
            rule: headline.kind.name().into(),
            id: String::new(),
            message: printable(&headline.text) + &statement.unwrap_or_default(),
            location: None,
        }
    };
    news.map(alert).collect()
}

/// A diff's parts, with the middle of each long one left out, unless `whole`.
fn diff_parts(diff: &[DiffPart], whole: bool) -> impl Iterator<Item = (Edit, String)> {
    diff.iter().map(move |part| {
        let chars = if part.edit == Edit::Same { CONTEXT_CHARS } else { 4 * CONTEXT_CHARS };
        (part.edit, if whole { part.text.clone() } else { without_middle(&part.text, chars) })
    })
}

pub fn machine_note(comparison: &Comparison) -> Option<String> {
    let factor = comparison.machine_factor;
    (factor > NOTABLY_SLOWER).then(|| {
        format!("the candidate's machine takes {factor:.1} times as long over the same statements, which the headlines allow for")
    })
}

/// As in `1 error, 0 warnings introduced, 2 findings fixed; 3 statements new, 0 removed, 1 changed`.
fn conclusion(comparison: &Comparison) -> String {
    format!("{} introduced, {}", findings::totals(&introduced(comparison)), other_changes(comparison))
}

pub fn other_changes(comparison: &Comparison) -> String {
    format!(
        "{} fixed; {} new, {} removed, {} changed",
        counted(comparison.findings_fixed.len() as u64, "finding"),
        counted(comparison.new.len() as u64, "statement"),
        thousands(comparison.removed.len() as u64),
        thousands(comparison.changed.len() as u64),
    )
}
