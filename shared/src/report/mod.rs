//! What a run, or one test, looks like to a person and in a file.

mod baseline;
pub mod excerpt;
mod merge;
mod run_file;
pub mod run_text;
pub mod terminal;
mod test_report;
pub mod text;

pub use run_file::RunFile;
pub use terminal::counted;
pub use test_report::TestReport;
pub use text::failure;

pub use crate::audit::{RunStatement, RunTest};
pub use crate::rows::Verdict;
