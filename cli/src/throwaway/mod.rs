//! A server that lives in a temporary folder, for as long as one run.

pub mod control;
mod folder;
mod installation;
mod mysql;
mod postgres;
mod process;
mod shadow;

use std::env;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use socket2::{Domain, Socket, Type};

use self::folder::Folder;
pub use self::installation::Installation;
use self::process::{Launch, Program};
use crate::address::Address;
use crate::output::notice;
use crate::signals::Signals;
use crate::suite::Environment;

/// The empty database of `DATABASE_URL`.
const DATABASE: &str = "app";

/// How a server of one kind is made.
struct Steps {
    scheme: &'static str,
    administrator: &'static str,
    initialiser: fn(&Installation, &Folder, password: &str) -> Result<Program>,
    server: fn(&Installation, &Folder, port: u16) -> Result<Program>,
    create_databases: fn(&Address, major: u32) -> Result<()>,
}

/// Dropping it removes the server, unless it was kept.
pub struct Throwaway {
    address: Address,
    lease: Lease,
    _port: Socket,
}

impl Throwaway {
    pub fn start(installation: &Installation, signals: &Signals) -> Result<Throwaway> {
        let lease = Lease::take(Folder::create()?)?;
        let folder = &lease.folder;
        let (port_holder, port) = reserve_port().context("cannot find a free port")?;
        let password = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
        let Steps { scheme, administrator, initialiser, server, create_databases } =
            if installation.engine.is_postgres() { postgres::STEPS } else { mysql::STEPS };
        let url = format!("{scheme}://{administrator}:{password}@127.0.0.1:{port}/{DATABASE}");
        let address = Address::parse(&url)?;

        let initialiser = initialiser(installation, folder, &password)?;
        let mut initialising = folder.spawn(&initialiser)?;
        // Meanwhile, since it copies large files.
        folder.save(&Launch { server: server(installation, folder, port)?, url })?;
        if !signals.interruptible(move || Ok(initialising.wait()?))?.success() {
            bail!("{} failed{}", initialiser.path.display(), folder.end_of_log());
        }
        // From here on the log is the server's alone.
        folder.open_log()?.set_len(0)?;
        folder.start(&[], signals)?;
        let (server, major) = (address.clone(), installation.major);
        signals.interruptible(move || create_databases(&server, major))?;
        Ok(Throwaway { address, lease, _port: port_holder })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// If the server died since it started, brings it back, for its journal to be read, and says what happened.
    pub fn revive(&self, signals: &Signals) -> Result<Option<String>> {
        let folder = &self.lease.folder;
        let exit = folder.wait_until_up(signals)?;
        let how = match exit {
            Some(status) => status.to_string(),
            None if folder.log().contains(postgres::CRASH_IN_LOG) => "one of its processes crashed".into(),
            None => return Ok(None),
        };
        let death = format!("the server died while the command ran ({how})");
        notice(format_args!("{death}{}", folder.end_of_log()));
        if exit.is_some() {
            folder.start(&[], signals).context(death.clone())?;
        }
        Ok(Some(death))
    }

    /// Leaves the server running, and returns its folder.
    pub fn keep(mut self) -> Result<PathBuf> {
        control::write_scripts(&self.lease.folder, &Environment::for_server(&self.address))?;
        self.lease.is_kept = true;
        Ok(self.lease.folder.path().to_owned())
    }
}

/// Removes the folder and its server when dropped. If we are killed first, a guard process does.
struct Lease {
    folder: Folder,
    guard: Child,
    is_kept: bool,
}

impl Lease {
    fn take(folder: Folder) -> Result<Lease> {
        let mut guard = Command::new(env::current_exe()?);
        guard.args(["throwaway", "guard"]).arg(folder.path()).current_dir("/");
        // In a group of its own, it outlives a signal to ours. It must not hold our caller's pipes open.
        guard.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        match guard.spawn() {
            Ok(guard) => Ok(Lease { folder, guard, is_kept: false }),
            Err(error) => folder.remove().and(Err(error).context("cannot start the guard process")),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.is_kept
            && let Err(error) = self.folder.remove()
        {
            notice(format_args!("{error:#}"));
        }
        if let Some(mut input) = self.guard.stdin.take() {
            let _ = input.write_all(b"dismissed");
        }
        let _ = self.guard.wait();
    }
}

/// While the socket is bound, the system gives its port to nobody else. It does not listen, so the server can.
fn reserve_port() -> Result<(Socket, u16)> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    let port = socket.local_addr()?.as_socket().context("the socket has no address")?.port();
    Ok((socket, port))
}
