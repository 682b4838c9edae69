//! What a run, or one test, looks like to a person and in a file.

mod run_file;
mod test_report;
mod text;

pub use run_file::{RunFile, RunFileError, RunStatement, RunTest};
pub use test_report::TestReport;
pub use text::{failure, text};

pub use crate::views::Verdict;
