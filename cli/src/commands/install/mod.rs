//! `query-audit install`.

mod mysql;
mod postgres;

use std::path::Path;
use std::{fs, io};

use anyhow::{Result, ensure};
use clap::Args;

use crate::address::Address;
use crate::connection::Connection;
use crate::output;

#[derive(Args)]
#[command(after_help = "It writes to the server's own folders, which usually takes sudo.")]
pub struct Arguments {
    /// An administrator's URL: postgresql://user:password@host:port/database, or mysql://...
    #[arg(long)]
    url: String,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let address = Address::parse(&arguments.url)?;
    let mut server = Connection::open(&address)?;
    let mut left_to_do = Vec::new();
    match server {
        Connection::Postgres(_) => postgres::install(&address, &mut server, &mut left_to_do)?,
        Connection::MySql(_) => mysql::install(&mut server, &mut left_to_do)?,
    }
    if left_to_do.is_empty() {
        return say("Nothing is left to do: the server is recording.");
    }
    say(&format!("\nLeft to do:\n- {}", left_to_do.join("\n- ")))
}

/// Sees to it that a server of the user's records all of the coming run, or warns.
pub fn prepare_for_run(server: &mut Connection) {
    match server {
        Connection::Postgres(_) => postgres::warn_unless_preloaded(server),
        Connection::MySql(_) => mysql::show_bound_values_or_warn(server),
    }
}

fn say(step: &str) -> Result<()> {
    Ok(output::print(&mut io::stdout(), step)?)
}

/// A server in a container answers on a local port too, and names folders that we may also have.
fn ensure_local(its_host: &str) -> Result<()> {
    let system = rustix::system::uname();
    let (its_host, our_host) = (its_host.trim(), system.nodename().to_string_lossy());
    ensure!(
        its_host == our_host,
        "the server runs on \"{its_host}\", and this is \"{our_host}\": run the command there, or in its container"
    );
    Ok(())
}

/// `place` puts `library` at `path`. Returns whether that changed the file.
fn place_library(path: &Path, library: &[u8], place: impl Fn() -> Result<()>) -> Result<bool> {
    let differs = fs::read(path).map_or(true, |present| present != library);
    place().map_err(|error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::PermissionDenied) => error.context("run this with sudo"),
        _ => error,
    })?;
    say(&format!("Installed {}", path.display()))?;
    Ok(differs)
}

const RESTART_FOR_NEW_LIBRARY: &str = "Restart the server: it still runs the library that this one replaced.";
