//! What a run, or one test, looks like to a person and in a file.

pub mod excerpt;
mod json;
mod merge;
mod run_file;
pub mod run_text;
pub mod terminal;
mod test_report;
pub mod text;

pub use json::{FORMAT, FileError, JsonFile, to_json};
pub use run_file::{RunFile, RunStatement, RunTest};
pub use terminal::counted;
pub use test_report::TestReport;
pub use text::failure;

pub use crate::views::Verdict;
