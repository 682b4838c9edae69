//! Where and in what format a command prints, and the exit status that a verdict earns.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::marker::PhantomData;
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use anstream::AutoStream;
use anstream::stream::RawStream;
use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, ValueEnum};
use query_audit_shared::config::FailOn;
use query_audit_shared::report::terminal::printable;
use query_audit_shared::report::{RunFile, Verdict};

pub use crate::formats::{Format, Printable, Style};
use crate::formats::{GroupBy, Report, github};

pub const CLEAN: u8 = 0;
const FAILED: u8 = 1;
/// Also the status of any error of ours.
pub const INCOMPLETE: u8 = 2;

pub fn status(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Clean => CLEAN,
        Verdict::Failed => FAILED,
        Verdict::Incomplete => INCOMPLETE,
    }
}

/// The options of a command that prints a `P`.
#[derive(Args)]
pub struct Output<P: Printable> {
    /// [default: text]
    #[arg(long, value_parser = format_parser(P::FORMATS))]
    format: Option<Format>,
    /// Write to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the HTML page, and show it in a browser
    #[arg(long)]
    open: bool,
    /// Shorten nothing, and leave nothing out
    #[arg(long)]
    all: bool,
    /// `auto` colours a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    #[arg(skip)]
    printed: PhantomData<P>,
}

fn format_parser(formats: &[Format]) -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(formats.iter().filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

pub fn fail_on_parser() -> impl TypedValueParser<Value = FailOn> {
    PossibleValuesParser::new(["error", "warning", "never"]).try_map(|name| serde_json::from_value(name.into()))
}

impl<P: Printable> Output<P> {
    fn format(&self) -> Format {
        self.format.unwrap_or(if self.open { Format::Html } else { Format::Text })
    }

    /// Opens `--output`, emptying it, or else takes `usual`.
    pub fn destination(&self, usual: impl RawStream + 'static) -> Result<Destination> {
        let format = self.format();
        ensure!(!self.open || format == Format::Html, "--open needs --format html");
        // Not a temporary file, which a sandboxed browser cannot read.
        let path = self.output.clone().or_else(|| self.open.then(|| format!("query-audit-{}.html", P::NAME).into()));
        let colour = match self.color {
            ColorChoice::Auto => path.is_none() && AutoStream::choice(&usual) != anstream::ColorChoice::Never,
            chosen => chosen == ColorChoice::Always,
        };
        let stream: Box<dyn Write> = match &path {
            Some(path) => Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?),
            None => Box::new(usual),
        };
        Ok(Destination { stream, format, style: Style { colour, all: self.all }, path, open: self.open })
    }
}

pub struct Destination {
    stream: Box<dyn Write>,
    format: Format,
    style: Style,
    path: Option<PathBuf>,
    open: bool,
}

impl Destination {
    pub fn print(&mut self, printed: &impl Printable) -> Result<()> {
        print(&mut self.stream, &printed.render(self.format, self.style)).context("cannot write the report")?;
        if self.format == Format::Github {
            github::append_summary(|bytes| printed.step_summary(bytes))?;
        }
        if let Some(page) = self.path.as_ref().filter(|_| self.open) {
            // The page is written and the verdict stands, so a machine with no browser is no error.
            match browse(page) {
                Ok(()) => notice(format_args!("opening {}", page.display())),
                Err(error) => notice(format_args!("wrote {}, but {error:#}", page.display())),
            }
        }
        Ok(())
    }
}

/// Does not wait: a browser that was not yet running stays for as long as its window.
fn browse(page: &Path) -> Result<()> {
    let mut opener = Command::new("xdg-open");
    opener.arg(path::absolute(page)?).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    opener.process_group(0).spawn().map(drop).context("cannot run xdg-open")
}

/// The options of a command that prints a run.
#[derive(Args)]
pub struct Reporting {
    /// The severity from which a finding fails the run [default: the configuration's, or error]
    #[arg(long, value_name = "SEVERITY", value_parser = fail_on_parser())]
    pub fail_on: Option<FailOn>,
    /// Put the findings in groups, the worst group first
    #[arg(long, value_enum, value_name = "KEY")]
    group_by: Option<GroupBy>,
    #[command(flatten)]
    output: Output<Report<'static>>,
}

impl Reporting {
    pub fn destination(&self, usual: impl RawStream + 'static) -> Result<Destination> {
        let is_fixed = matches!(self.output.format(), Format::Sarif | Format::Junit);
        ensure!(self.group_by.is_none() || !is_fixed, "--group-by does not apply to SARIF or JUnit XML");
        self.output.destination(usual)
    }

    /// Applies `--fail-on`, prints the run, and returns its exit status.
    pub fn deliver(&self, run: &mut RunFile, destination: &mut Destination) -> Result<u8> {
        if let Some(fail_on) = self.fail_on {
            run.verdict = run.verdict_at(fail_on);
            run.fail_on = fail_on;
        }
        destination.print(&Report { run, group_by: self.group_by })?;
        if let (Some(_), Some(problem)) = (&destination.path, &run.problem) {
            notice(format_args!("the run is incomplete: {}", printable(problem)));
        }
        Ok(status(run.verdict))
    }
}

/// Ends the text with one line break. A reader that left early, as `head` does, is no error.
pub fn print(destination: &mut dyn Write, text: &str) -> io::Result<()> {
    match writeln!(destination, "{}", text.trim_end()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Unlike `eprintln!`, this does not panic once the terminal is gone.
pub fn notice(message: impl Display) {
    let _ = writeln!(io::stderr(), "query-audit: {message}");
}
