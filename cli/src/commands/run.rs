//! `query-audit run`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use query_audit_shared::config::{Config, FailOn};
use query_audit_shared::engine::Engine;
use query_audit_shared::report::{RunFile, Verdict};

use crate::address::Address;
use crate::audited::{Audited, parse_run};
use crate::commands::install;
use crate::output::{self, Reporting, notice};
use crate::signals::{Interrupted, Signals};
use crate::suite::{self, Environment};
use crate::throwaway::{Installation, Throwaway};
use crate::{configuration, files};

#[derive(Args)]
#[command(after_help = "\
COMMAND gets DATABASE_URL, QUERY_AUDIT_URL and the usual PG* or MYSQL_* variables. The report goes to standard error.
Exit status: COMMAND's, if that is not 0. Otherwise 0 clean, 1 findings, 2 incomplete.")]
pub struct Arguments {
    /// The server to start [default: the one that is installed, PostgreSQL first]
    #[arg(long, value_parser = engine_parser())]
    engine: Option<Engine>,
    /// The folder that holds postgres, mysqld or mariadbd
    #[arg(long, value_name = "DIR")]
    server_bin: Option<PathBuf>,
    /// Use this server, which has query_audit, instead of starting one
    #[arg(long, conflicts_with_all = ["engine", "server_bin", "keep"])]
    url: Option<String>,
    /// Leave the server running, and print its folder. COMMAND may then be left out
    #[arg(long)]
    keep: bool,
    /// [default: query_audit.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// [default: query_audit.baseline.json, if there is one]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
    /// The test suite, with its arguments
    #[arg(required_unless_present = "keep", trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn engine_parser() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(["postgres", "mysql", "mariadb"]).try_map(|name| serde_json::from_value(name.into()))
}

pub fn main(arguments: Arguments) -> Result<u8> {
    // With no file the empty text goes to the server, so that an earlier run's suppressions do not linger,
    // nor its baseline.
    let toml = configuration::read(arguments.config.as_deref())?.unwrap_or_default();
    let baseline = files::baseline(arguments.baseline.as_deref())?.unwrap_or_default();
    let fail_on = arguments.reporting.fail_on.unwrap_or(Config::parse(&toml)?.fail_on);
    // Opened now, so that a bad path costs no run, and a run that breaks leaves no old report to be taken for its own.
    let mut destination = arguments.reporting.destination(io::stderr())?;
    let signals = Signals::catch()?;

    let (address, throwaway) = match &arguments.url {
        Some(url) => (Address::parse(url)?, None),
        None => {
            let installation = Installation::find(arguments.engine, arguments.server_bin.as_deref())?;
            let throwaway = Throwaway::start(&installation, &signals)?;
            (throwaway.address().clone(), Some(throwaway))
        }
    };
    let started = {
        let (address, name, is_borrowed) = (address.clone(), run_name(&arguments.command), throwaway.is_none());
        parse_run(&signals.interruptible(move || begin(&address, &name, &toml, &baseline, is_borrowed))?)?
    };
    if arguments.command.is_empty() {
        let folder = throwaway.context("there is no command to run")?.keep()?;
        output::print(&mut io::stdout(), &folder.to_string_lossy())?;
        return Ok(output::CLEAN);
    }

    let mut environment = Environment::for_server(&address);
    // An adapter joins this run instead of starting its own.
    environment.set.push(("QUERY_AUDIT_RUN", started.run.clone()));
    let suite_status = suite::run(&arguments.command, &environment, &signals)?;

    let audit_status = match finish(address, started, throwaway.as_ref(), &signals) {
        Ok(mut run) => arguments.reporting.deliver(&mut run, &mut destination)?,
        Err(error) if error.is::<Interrupted>() => return Err(error),
        Err(error) => {
            notice(format_args!("the run is incomplete: {error:#}"));
            output::INCOMPLETE
        }
    };
    if let Some(throwaway) = throwaway.filter(|_| arguments.keep) {
        let folder = throwaway.keep()?;
        let folder = folder.display();
        notice(format_args!(
            "the server is kept in {folder}\n  use it:    . {folder}/env\n  remove it: {folder}/remove"
        ));
    }
    Ok(if suite_status != 0 || fail_on == FailOn::Never { suite_status } else { audit_status })
}

/// The program alone: its arguments may hold a password.
fn run_name(command: &[OsString]) -> String {
    let program = command.first().map(PathBuf::from).unwrap_or_default();
    program.file_name().map_or("query-audit".into(), |name| name.to_string_lossy().into_owned())
}

/// Returns the new run's file, whose name and time tell it from any other.
fn begin(address: &Address, name: &str, toml: &str, baseline: &str, is_borrowed: bool) -> Result<String> {
    let mut server = Audited::connect(address)?;
    if is_borrowed {
        install::prepare_for_run(server.connection());
    }
    server.start_run(name)?;
    let started = server.read_run()?;
    server.configure(toml)?;
    server.set_baseline(baseline)?;
    Ok(started)
}

fn finish(address: Address, started: RunFile, server: Option<&Throwaway>, signals: &Signals) -> Result<RunFile> {
    let death = server.map(|server| server.revive(signals)).transpose()?.flatten();
    let mut run = parse_run(&signals.interruptible(move || Audited::connect(&address)?.read_run())?)?;
    let displaced = ((&run.run, run.started_at) != (&started.run, started.started_at))
        .then(|| format!("another client started the run \"{}\" meanwhile, and this report shows that one", run.run));
    if let Some(problem) = death.or(displaced) {
        run.verdict = Verdict::Incomplete;
        run.problem = Some(problem);
    }
    Ok(run)
}
