//! The scripts in a kept server's folder, and the hidden subcommand that they and the guard process run.

use std::env;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use shlex::try_quote;

use super::folder::Folder;
use crate::signals::Signals;
use crate::suite::Environment;

#[derive(Args)]
pub struct Arguments {
    action: Action,
    folder: PathBuf,
    /// For `start`: added to the server's command line
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    options: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    Start,
    Stop,
    Remove,
    /// Removes the server when standard input closes with nothing written to it: then its owner was killed.
    Guard,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let folder = Folder::at(arguments.folder);
    ensure!(folder.is_throwaway(), "{} is not the folder of a throwaway server", folder.path().display());
    match arguments.action {
        Action::Start => folder.start(&arguments.options, &Signals::catch()?),
        Action::Stop => folder.stop(),
        Action::Remove => folder.remove(),
        Action::Guard if io::stdin().read_to_end(&mut Vec::new())? == 0 => folder.remove(),
        Action::Guard => Ok(()),
    }
}

pub fn write_scripts(folder: &Folder, environment: &Environment) -> Result<()> {
    let (command, path) = (env::current_exe()?, folder.path().to_string_lossy());
    for action in ["start", "stop", "remove"] {
        let words = shlex::try_join([&command.to_string_lossy(), "throwaway", action, &path])?;
        folder.write(action, &format!("#!/bin/sh\nexec {words} \"$@\"\n"), 0o700)?;
    }
    let mut variables: String = environment.unset.iter().map(|name| format!("unset {name}\n")).collect();
    for (name, value) in &environment.set {
        variables += &format!("export {name}={}\n", try_quote(value)?);
    }
    folder.write("env", &variables, 0o600).map(drop)
}
