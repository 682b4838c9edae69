//! The report for people: what the text and the page both say.

mod html;
mod text;

use std::collections::BTreeMap;

use query_audit_shared::capture::Syntax;
use query_audit_shared::report::Verdict;
use query_audit_shared::report::terminal::{Terminal, counted, thousands};

use super::plan::Step;
use super::report::{Advice, Outcome, Report, ShapeReport, ValueReport, name_of};
use super::sql::literal;
use crate::formats::markdown::{Document, Markdown, code};
use crate::formats::{Format, Printable, Style, inert_json};

impl Printable for Report {
    const NAME: &str = "advise";
    const FORMATS: &[Format] = &[Format::Text, Format::Json, Format::Html, Format::Markdown];

    fn render(&self, format: Format, style: Style) -> String {
        match format {
            Format::Json => inert_json(&self.to_json()),
            Format::Html => html::page(self),
            Format::Markdown => self.comment(style.all),
            _ => {
                let mut out = Terminal::new(style);
                text::report(&mut out, self);
                out.finish()
            }
        }
    }
}

impl Document for Report {
    fn write(&self, out: &mut Markdown) {
        out.verdict(self.verdict(), &self.conclusion(), self.problem.as_deref());
        let (shown, _) = self.in_order();
        out.each(&shown, |out, shape| {
            out.block(format!("### {}", code(&shape.title())));
            out.fence("text", |lines| text::shape(lines, self, shape));
        });
    }
}

impl Report {
    fn verdict(&self) -> Verdict {
        Verdict::of(self.problem.is_some(), false)
    }

    /// The shapes that there is something to say about, largest saving first, and then the others.
    fn in_order(&self) -> (Vec<&ShapeReport>, Vec<&ShapeReport>) {
        let mut shapes: Vec<_> = self.shapes.iter().collect();
        let time = |shape: &ShapeReport| shape.slowest().and_then(|value| value.default_ms).unwrap_or(0.0);
        shapes.sort_by(|a, b| {
            a.outcome.cmp(&b.outcome).then(b.saving_ms().total_cmp(&a.saving_ms())).then(time(b).total_cmp(&time(a)))
        });
        shapes.into_iter().partition(|shape| shape.outcome <= Outcome::PlanDependent || !shape.findings.is_empty())
    }

    /// As in `7 statements: 2 advised, 5 kept`.
    fn conclusion(&self) -> String {
        let mut counts = BTreeMap::from([(Outcome::Advised, 0)]);
        self.shapes.iter().for_each(|shape| *counts.entry(shape.outcome).or_default() += 1);
        let counts: Vec<_> =
            counts.into_iter().map(|(outcome, count)| format!("{count} {}", name_of(outcome))).collect();
        format!("{}: {}", counted(self.shapes.len() as u64, "statement"), counts.join(", "))
    }

    /// What would make another run find more.
    fn asides(&self) -> Vec<String> {
        let reused = self.shapes.iter().filter(|shape| shape.reused).count() as u64;
        let may_gain = !self.tried_ddl && self.shapes.iter().any(|shape| shape.outcome == Outcome::Kept);
        let consent = if self.is_postgres() { "--allow-ddl or --scratch-url" } else { "--scratch-url" };
        let asides = [
            (reused > 0)
                .then(|| format!("The state file had settled {}; --fresh tries again.", counted(reused, "statement"))),
            may_gain.then(|| format!("Indexes and statistics were not tried: that needs {consent}.")),
        ];
        asides.into_iter().flatten().collect()
    }

    fn is_postgres(&self) -> bool {
        self.server.is_none_or(|server| server.engine.is_postgres())
    }

    /// The statements to paste.
    fn sql(&self, advice: &Advice) -> Vec<String> {
        let settings = self.server.iter().filter(|_| self.is_postgres()).flat_map(|server| {
            let set =
                |(name, value): (_, &String)| format!("SET LOCAL {name} = {}", literal(value, &Syntax::new(*server)));
            advice.settings.iter().map(set)
        });
        let all = advice.ddl.iter().cloned().chain(settings).chain(advice.hinted_statement.clone());
        all.map(|sql| format!("{sql};")).collect()
    }
}

impl ShapeReport {
    fn title(&self) -> String {
        if self.names.is_empty() { self.fingerprint.clone() } else { self.names.join(", ") }
    }

    fn slowest(&self) -> Option<&ValueReport> {
        self.values.iter().max_by(|a, b| a.default_ms.unwrap_or(0.0).total_cmp(&b.default_ms.unwrap_or(0.0)))
    }

    fn headline(&self) -> String {
        let timing = self.slowest().map(ValueReport::timing).unwrap_or_default();
        match (self.outcome, &self.reason) {
            (_, Some(reason)) => reason.clone(),
            (Outcome::Advised, _) => timing,
            (Outcome::Kept, _) => {
                format!("{timing}, and none of {} passed", counted(self.tried.len() as u64, "candidate"))
            }
            _ => "the run ended before its trial did".into(),
        }
    }
}

impl ValueReport {
    fn timing(&self) -> String {
        match (self.default_ms, self.advised_ms.zip(self.ratio)) {
            (Some(default), Some((advised, ratio))) => {
                format!("{} ms → {} ms, {} times as fast", figure(default), figure(advised), figure(ratio))
            }
            (Some(default), None) => format!("{} ms", figure(default)),
            (None, _) => "timed out".into(),
        }
    }
}

/// No more digits than a timing deserves.
fn figure(number: f64) -> String {
    match number {
        ..1.0 => format!("{number:.2}"),
        ..10.0 => format!("{number:.1}"),
        _ => thousands(number.round() as u64),
    }
}

/// Each step, and whether the other plan lacks it.
fn compared<'a>(plan: &'a [Step], other: &[Step]) -> Vec<(&'a Step, bool)> {
    let mut unmatched: Vec<_> = other.iter().map(|step| &step.label).collect();
    let mut is_own = |step: &Step| {
        let place = unmatched.iter().position(|label| **label == step.label);
        place.map(|place| unmatched.swap_remove(place)).is_none() && !other.is_empty()
    };
    plan.iter().map(|step| (step, is_own(step))).collect()
}

fn line(step: &Step) -> String {
    let actual = step.actual_rows.map(|rows| format!(", gets {}", thousands(rows.round() as u64))).unwrap_or_default();
    format!(
        "{}{} (expects {}{actual})",
        "  ".repeat(step.depth),
        step.label,
        counted(step.estimated_rows as u64, "row")
    )
}
