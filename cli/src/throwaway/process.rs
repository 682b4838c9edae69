//! Starts and ends the processes of a throwaway server's folder.
//!
//! Each inherits the log as its output, with a lock on it. So the lock is held for exactly as long as one of them
//! lives: it tells when the last has gone, and that the number in the `pid` file is not a stranger's by now.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};
use serde::{Deserialize, Serialize};

use super::folder::{Folder, server_account};
use crate::address::Address;
use crate::audited::OWN_DATABASE;
use crate::connection::{Connection, refusal_code};
use crate::signals::Signals;

const LAUNCH_FILE: &str = "launch.json";
const POSTGRES_STARTING_UP: &str = "57P03";
const TIME_TO_DIE: Duration = Duration::from_secs(5);
const TIME_TO_SHUT_DOWN: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

impl Program {
    pub fn new(path: &Path) -> Program {
        Program { path: path.to_owned(), arguments: Vec::new() }
    }

    pub fn with(mut self, arguments: &[&str]) -> Program {
        self.arguments.extend(arguments.iter().map(|&argument| argument.to_owned()));
        self
    }

    pub fn with_path(self, option: &str, path: &Path) -> Program {
        self.with(&[&format!("{option}{}", path.display())])
    }
}

/// All that it takes to start the server again.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub server: Program,
    pub url: String,
}

impl Folder {
    pub fn save(&self, launch: &Launch) -> Result<()> {
        self.write(LAUNCH_FILE, &serde_json::to_string_pretty(launch)?, 0o600).map(drop)
    }

    fn launch(&self) -> Result<Launch> {
        let path = self.path().join(LAUNCH_FILE);
        Ok(serde_json::from_slice(&fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?)?)
    }

    fn address(&self) -> Result<Address> {
        Address::parse(&self.launch()?.url)
    }

    fn pid(&self) -> Option<Pid> {
        Pid::from_raw(fs::read_to_string(self.path().join("pid")).ok()?.trim().parse().ok()?)
    }

    pub fn spawn(&self, program: &Program) -> Result<Child> {
        let log = self.wait_until_idle(TIME_TO_DIE)?.context("the server is still running")?;
        let mut command = Command::new(&program.path);
        command.args(&program.arguments).current_dir(self.work());
        // The user's PGDATA, MYSQL_HOME or locale must not reach it.
        let passed = ["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(passed).env("TZ", "UTC");
        // A starting MariaDB deletes the temporary files of any other that shares the folder.
        command.env("TMPDIR", self.work());
        // In a group of its own, it outlives Ctrl-C, so that the suite can still tear down.
        command.process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        if let Some(account) = server_account() {
            command.uid(account).gid(account);
        }
        let child = command.spawn().with_context(|| format!("cannot run {}", program.path.display()))?;
        self.write("pid", &format!("{}\n", child.id()), 0o644)?;
        Ok(child)
    }

    /// Returns once the server answers. `QUERY_AUDIT_WRAPPER` names a program to run it under, such as a profiler.
    pub fn start(&self, options: &[String], signals: &Signals) -> Result<()> {
        let Program { path, arguments } = self.launch()?.server;
        let wrapper = shlex::split(&env::var("QUERY_AUDIT_WRAPPER").unwrap_or_default());
        let mut words = wrapper.context("QUERY_AUDIT_WRAPPER has an open quote")?;
        words.extend([path.display().to_string()].into_iter().chain(arguments).chain(options.iter().cloned()));
        self.spawn(&Program { path: words.remove(0).into(), arguments: words })?;
        match self.wait_until_up(signals)? {
            Some(status) => bail!("the server did not start ({status}){}", self.end_of_log()),
            None => Ok(()),
        }
    }

    /// Waits until the server that this process started answers, or else returns how it ended.
    pub fn wait_until_up(&self, signals: &Signals) -> Result<Option<ExitStatus>> {
        let (pid, address) = (self.pid().context("the server's pid file is gone")?, self.address()?);
        let address = address.with_database(OWN_DATABASE);
        signals.interruptible(move || {
            poll(Duration::MAX, || match waitpid(Some(pid), WaitOptions::NOHANG)? {
                Some((_, status)) => Ok(Some(Some(ExitStatus::from_raw(status.as_raw())))),
                None => Ok(answers(&address).then_some(None)),
            })
            .map(Option::flatten)
        })
    }

    /// Shuts the server down cleanly, if it runs.
    pub fn stop(&self) -> Result<()> {
        let signal = if self.address()?.is_postgres { Signal::INT } else { Signal::TERM };
        ensure!(self.end(signal, TIME_TO_SHUT_DOWN)?, "the server did not stop{}", self.end_of_log());
        Ok(())
    }

    /// Ends the server at once, and deletes the folder.
    pub fn remove(&self) -> Result<()> {
        // Only a living postmaster ends its children, and gives its shared memory back.
        let is_postgres = self.address().is_ok_and(|address| address.is_postgres);
        if !(is_postgres && self.end(Signal::QUIT, TIME_TO_DIE).unwrap_or(false)) {
            let _ = self.end(Signal::KILL, TIME_TO_DIE);
        }
        if let Some(pid) = self.pid() {
            // Reaps it, if it is our child: in a container, nobody else may.
            let _ = waitpid(Some(pid), WaitOptions::empty());
        }
        match fs::remove_dir_all(self.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", self.path().display())),
        }
    }

    /// Returns whether all processes were gone in time.
    fn end(&self, signal: Signal, patience: Duration) -> Result<bool> {
        if self.wait_until_idle(Duration::ZERO)?.is_none()
            && let Some(pid) = self.pid()
        {
            // It may be gone, with only its children left.
            let _ = kill_process_group(pid, signal);
        }
        Ok(self.wait_until_idle(patience)?.is_some())
    }

    /// Returns the log, locked, once no process holds it.
    fn wait_until_idle(&self, patience: Duration) -> Result<Option<File>> {
        let log = self.open_log()?;
        Ok(poll(patience, || Ok(log.try_lock().ok()))?.map(|()| log))
    }
}

/// A refusal is an answer too: the database may not be there yet.
fn answers(address: &Address) -> bool {
    Connection::open(address)
        .map_or_else(|error| refusal_code(&error).is_some_and(|code| code != POSTGRES_STARTING_UP), |_| true)
}

/// Tries until there is an answer or patience runs out, often at first and then less so.
fn poll<T>(patience: Duration, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let start = Instant::now();
    loop {
        let answer = attempt()?;
        if answer.is_some() || start.elapsed() >= patience {
            return Ok(answer);
        }
        thread::sleep((start.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
}
