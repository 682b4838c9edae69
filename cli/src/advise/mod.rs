//! `query-audit advise`: tries settings, hints, indexes and statistics on a workload's reads, and advises only what
//! it measured to be faster with the same rows.

mod advisor;
mod candidates;
mod case;
mod demo;
mod input;
mod output;
mod plan;
mod progress;
mod report;
mod server;
mod sql;
#[cfg(test)]
mod testing;
mod trial;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use query_audit_shared::engine::Engine;
use query_audit_shared::guard::on_big_stack;

use self::advisor::Advisor;
use self::input::Workload;
use self::report::Report;
use self::server::{Session, Site, Watch};
use crate::address::Address;
use crate::audited::{OWN_DATABASE, parse_run};
use crate::commands::run::engine_parser;
use crate::output::{CLEAN, INCOMPLETE, Output, notice};
use crate::signals::Signals;

const USUAL_STATE: &str = "query_audit.advice.json";
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Args)]
#[command(after_help = "It applies nothing. Exit status: 0, or 2 if it was cut short.")]
pub struct Arguments {
    /// A database with realistic data
    #[arg(long, required_unless_present = "demo")]
    url: Option<String>,
    /// Take the statements from pg_stat_statements
    #[arg(long)]
    pg_stat_statements: bool,
    /// Try indexes and statistics too, in transactions that are rolled back. Writers wait meanwhile (PostgreSQL)
    #[arg(long)]
    allow_ddl: bool,
    /// Try indexes and statistics on this disposable copy of the database
    #[arg(long, value_name = "URL")]
    scratch_url: Option<String>,
    /// How long the whole run may take
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_time)]
    budget: Duration,
    /// How long a statement may run [default: 30s, and once 5m if a candidate is far faster]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// Where results are kept between runs [default: query_audit.advice.json]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Try again what the state file has settled
    #[arg(long)]
    fresh: bool,
    /// Advise on a throwaway database with badly planned queries
    #[arg(long, conflicts_with_all = ["url", "scratch_url", "pg_stat_statements", "workloads"])]
    demo: bool,
    /// The demo's server [default: the one that is installed, PostgreSQL first]
    #[arg(long, conflicts_with = "url", value_parser = engine_parser())]
    engine: Option<Engine>,
    /// The folder that holds the demo's postgres, mysqld or mariadbd
    #[arg(long, conflicts_with = "url", value_name = "DIR")]
    server_bin: Option<PathBuf>,
    #[command(flatten)]
    output: Output<Report>,
    /// .sql files, and runs that were saved with --format json [default: the server's current run]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<PathBuf>,
}

/// A bare number is seconds.
fn parse_time(text: &str) -> Result<Duration> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(!time.is_zero() && time <= LONGEST, "it must be more than 0, and at most a day");
    Ok(time)
}

pub fn main(arguments: Arguments) -> Result<u8> {
    let state = arguments.state.clone().or_else(|| (!arguments.demo).then(|| USUAL_STATE.into()));
    let earlier = state.as_deref().map(Report::load).transpose()?.flatten().filter(|_| !arguments.fresh);
    let earlier = earlier.into_iter().flat_map(|report| report.shapes).map(|shape| (shape.fingerprint.clone(), shape));
    let signals = Signals::catch()?;
    let demo =
        arguments.demo.then(|| demo::start(arguments.engine, arguments.server_bin.as_deref(), &signals)).transpose()?;
    let (address, scratch) = match (&demo, &arguments.url) {
        (Some(demo), _) => (demo.address().clone(), Some(demo.address().clone())),
        (None, url) => (
            Address::parse(url.as_deref().context("name a database with --url")?)?,
            arguments.scratch_url.as_deref().map(Address::parse).transpose().context("--scratch-url")?,
        ),
    };
    ensure!(
        address.is_postgres || !arguments.allow_ddl || scratch.is_some(),
        "MySQL and MariaDB cannot roll DDL back: name a disposable copy with --scratch-url, in place of --allow-ddl"
    );

    let watch = Watch::start(arguments.budget);
    let advisor = Advisor { watch: watch.clone(), timeout: arguments.timeout, state, earlier: earlier.collect() };
    let mut destination = arguments.output.destination(io::stdout())?;
    let job = Job { address, scratch, arguments };
    // The first signal ends the trial in order. The second is for a server that does not answer.
    let report = signals.wait_for(
        move || on_big_stack(|| job.run(&advisor)),
        |interrupted| if watch.interrupt() { Err(interrupted.into()) } else { Ok(()) },
    )?;
    destination.print(&report)?;
    report.problem.iter().for_each(|problem| notice(format_args!("the advice is incomplete: {problem}")));
    Ok(if report.problem.is_some() { INCOMPLETE } else { CLEAN })
}

struct Job {
    arguments: Arguments,
    address: Address,
    scratch: Option<Address>,
}

impl Job {
    fn run(&self, advisor: &Advisor) -> Result<Report> {
        let builds_in_place = self.arguments.allow_ddl && self.scratch.is_none();
        let open = |address, may_build| Site::open(address, may_build, advisor.timeout(), &advisor.watch);
        let mut sites = vec![open(&self.address, builds_in_place)?];
        let workload = self.read_workload(&mut sites[0].session, &advisor.watch)?;
        if let Some(scratch) = &self.scratch {
            ensure!(scratch.is_postgres == self.address.is_postgres, "--scratch-url names another kind of server");
            // One database needs only one baseline.
            sites.retain(|_| scratch.url() != self.address.url());
            sites.push(open(scratch, true).context("--scratch-url")?);
        }
        if builds_in_place {
            notice(
                "indexes and statistics are built in transactions that are rolled back. Writers to a table wait \
                 meanwhile, and its reltuples and relpages stay updated",
            );
        }
        advisor.run(&workload.shapes, sites)
    }

    fn read_workload(&self, session: &mut Session, watch: &Arc<Watch>) -> Result<Workload> {
        let Arguments { workloads, pg_stat_statements, demo, .. } = &self.arguments;
        let mut workload = Workload::new(session.syntax);
        workloads.iter().try_for_each(|path| workload.add_file(path))?;
        if *pg_stat_statements {
            workload.add_pg_stat_statements(session)?;
        } else if *demo {
            workload.add_sql(demo::queries(&self.address))?;
        } else if workloads.is_empty() {
            // Unlike `report`, this makes no database and no extension to read through.
            let json = current_run(session)
                .or_else(|_| current_run(&mut Session::open(&self.address.with_database(OWN_DATABASE), watch)?));
            workload
                .add_run(&parse_run(&json.context("cannot read the server's run: name a .sql file or a run file")?)?)?;
        }
        ensure!(!workload.shapes.is_empty(), "the workload has no statement on the application's tables");
        Ok(workload)
    }
}

fn current_run(session: &mut Session) -> Result<String> {
    Ok(session.select::<1>("SELECT json FROM query_audit.run_file ORDER BY part")?.into_iter().flatten().collect())
}
