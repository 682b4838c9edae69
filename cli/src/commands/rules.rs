//! `query-audit rules`.

use std::io;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use query_audit_shared::{names, rules};

use crate::{manual, output};

#[derive(Args)]
pub struct Arguments {
    /// The rule to explain, with a bad and a good example
    rule: Option<String>,
    /// The form of the list
    #[arg(long, value_enum, default_value_t = Format::Text, conflicts_with = "rule")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let text = match (arguments.rule, arguments.format) {
        (Some(id), _) => manual::rule_page(rules::find(&id).with_context(|| unknown(&id))?),
        (None, Format::Text) => manual::list(),
        (None, Format::Markdown) => manual::index_page(),
    };
    Ok(output::print(&mut io::stdout(), &text)?)
}

fn unknown(id: &str) -> String {
    names::unknown(id, "rule", rules::all().map(|rule| rule.id))
}
