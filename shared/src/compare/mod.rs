//! What changed between two runs: `query-audit compare`, and the view `run_changes`.

mod comparison;

pub use comparison::*;

pub use crate::views::{ChangeKind, ChangeRow};
