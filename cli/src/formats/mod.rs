//! Every rendering of a run and of a comparison.

mod alert;
mod comparison;
mod figures;
pub mod github;
mod groups;
pub mod html;
mod junit;
mod location;
pub mod markdown;
mod run;
mod sarif;
pub mod table;

use clap::ValueEnum;
pub use groups::GroupBy;
pub use query_audit_shared::report::terminal::Style;
pub use run::Report;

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

impl Format {
    const ALL: &[Format] =
        &[Format::Text, Format::Json, Format::Html, Format::Markdown, Format::Sarif, Format::Junit, Format::Github];
}

/// What a command prints.
pub trait Printable {
    /// Names the file that `--open` writes.
    const NAME: &str;
    const FORMATS: &[Format];

    /// `format` is one of [`Self::FORMATS`].
    fn render(&self, format: Format, style: Style) -> String;

    /// The Markdown that goes with [`Format::Github`], in at most so many bytes.
    fn step_summary(&self, _bytes: usize) -> String {
        String::new()
    }
}

/// The same JSON, in which no string can steer a terminal or a CI's log.
pub fn inert_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for letter in json.chars() {
        match letter {
            '\u{7f}'..='\u{9f}' => safe += &format!("\\u{:04x}", letter as u32),
            '[' if safe.ends_with("##") => safe += "\\u005b",
            _ => safe.push(letter),
        }
    }
    safe
}
