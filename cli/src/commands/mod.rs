//! A module for each subcommand, with its `Arguments` and its `main`.

pub mod baseline;
pub mod compare;
pub mod install;
pub mod report;
pub mod rules;
pub mod run;
