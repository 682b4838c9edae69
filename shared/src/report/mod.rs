//! What a run, or one test, looks like to a person and in a file.

mod json;
mod merge;
mod run_file;
mod test_report;
mod text;

pub use json::{FORMAT, FileError, JsonFile, to_json};
pub use run_file::{RunFile, RunStatement, RunTest};
pub use test_report::TestReport;
pub use text::{counted, failure, text};

pub use crate::views::Verdict;
