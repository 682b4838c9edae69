//! Runs the user's command, with our terminal, input and output.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};

use crate::address::Address;
use crate::audited::OWN_DATABASE;
use crate::signals::{Interrupted, Signals};

/// For a process that we may not stop, and that keeps forking.
const MOST_LOOKS: usize = 10;

/// What points a program at a server.
pub struct Environment {
    pub set: Vec<(&'static str, String)>,
    pub unset: &'static [&'static str],
}

impl Environment {
    pub fn for_server(address: &Address) -> Environment {
        let urls = [("DATABASE_URL", address), ("QUERY_AUDIT_URL", &address.with_database(OWN_DATABASE))];
        let mut set = urls.map(|(name, address)| (name, address.url().to_owned())).to_vec();
        set.extend(address.client_variables());
        // libpq prefers the first two to PGHOST, and would run the tests on some other server.
        Environment { set, unset: if address.is_postgres { &["PGHOSTADDR", "PGSERVICE", "PGSSLMODE"] } else { &[] } }
    }
}

/// Returns the command's exit status as a shell gives it, or an error if we were interrupted.
pub fn run(words: &[OsString], environment: &Environment, signals: &Signals) -> Result<u8> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(environment.set.iter().cloned());
    for name in environment.unset {
        command.env_remove(name);
    }
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
    let mut child = command.spawn().with_context(|| format!("cannot run {}", words[0].display()))?;
    let pid = Pid::from_child(&child);

    let mut last: Option<Interrupted> = None;
    let mut told_to_stop = false;
    let status = signals.wait_for(
        move || Ok(child.wait()?),
        |interrupted| {
            if !interrupted.from_keyboard {
                let signal = Signal::from_named_raw(interrupted.signal).filter(|_| !told_to_stop);
                signal_tree(pid, signal.unwrap_or(Signal::KILL));
                told_to_stop = true;
            }
            last = Some(interrupted);
            Ok(())
        },
    )?;
    match last {
        // A debugger or a SQL prompt takes Ctrl-C, goes on, and may end well.
        Some(interrupted) if told_to_stop || !status.success() => Err(interrupted.into()),
        _ => Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8),
    }
}

/// The command shares our process group, to keep the terminal, and a shell script passes no signal on.
fn signal_tree(root: Pid, signal: Signal) {
    send(signal, &if signal == Signal::KILL { stopped_tree(root) } else { tree(root) });
}

/// A process may have ended since it was listed.
fn send(signal: Signal, processes: &[Pid]) {
    processes.iter().for_each(|&pid| _ = kill_process(pid, signal));
}

/// One that forks while we look would leave an orphan, so they are stopped until no more appear.
fn stopped_tree(root: Pid) -> Vec<Pid> {
    let mut stopped = Vec::new();
    for _ in 0..MOST_LOOKS {
        let new: Vec<_> = tree(root).into_iter().filter(|pid| !stopped.contains(pid)).collect();
        if new.is_empty() {
            break;
        }
        send(Signal::STOP, &new);
        stopped.extend(new);
    }
    stopped
}

/// The process and its descendants.
fn tree(root: Pid) -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let status = fs::read_to_string(entry.path().join("status")).unwrap_or_default();
        let field = |name| Pid::from_raw(status.lines().find_map(|line| line.strip_prefix(name))?.trim().parse().ok()?);
        if let (Some(pid), Some(parent)) = (field("Pid:"), field("PPid:")) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let (mut tree, mut next) = (vec![root], 0);
    while let Some(pid) = tree.get(next) {
        tree.extend(children.remove(pid).unwrap_or_default());
        next += 1;
    }
    tree
}
