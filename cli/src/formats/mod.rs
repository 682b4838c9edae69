//! Every rendering of a run and of a comparison.

use clap::ValueEnum;
use query_audit_shared::compare::Comparison;
use query_audit_shared::report::{self, RunFile};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// For programs
    Json,
    /// One page that needs no network
    Html,
    /// For a pull request's comment
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for a CI's test results
    Junit,
    /// Annotations and the step summary of GitHub Actions
    Github,
}

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub colour: bool,
    /// Nothing is shortened or left out.
    pub all: bool,
}

/// What a command prints.
pub trait Printable {
    /// Names the file that `--open` writes.
    const NAME: &str;
    const FORMATS: &[Format];

    /// `format` is one of [`Self::FORMATS`].
    fn render(&self, format: Format, style: Style) -> String;
}

impl Printable for RunFile {
    const NAME: &str = "report";
    const FORMATS: &[Format] = &[Format::Text, Format::Json];

    fn render(&self, format: Format, _style: Style) -> String {
        match format {
            Format::Json => self.to_json(),
            _ => report::text(self),
        }
    }
}

impl Printable for Comparison {
    const NAME: &str = "comparison";
    const FORMATS: &[Format] = &[Format::Json];

    fn render(&self, _format: Format, _style: Style) -> String {
        report::to_json(self)
    }
}
