//! The journal.

mod record;

pub use record::{Boundary, CallFlags};
