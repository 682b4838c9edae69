//! The HTML pages.

mod shell;

pub use shell::{Page, escape};

use super::{Format, Printable, Report, Style};

pub fn run(report: &Report) -> String {
    let body = format!("<pre>{}</pre>", escape(&report.render(Format::Text, Style::default())));
    Page { title: "query_audit", context: &report.run.run, body: &body, ..Page::default() }.render()
}

pub fn comparison(comparison: &query_audit_shared::compare::Comparison) -> String {
    let body = format!("<pre>{}</pre>", escape(&comparison.render(Format::Text, Style::default())));
    Page { title: "query_audit", context: &comparison.candidate.run, body: &body, ..Page::default() }.render()
}
