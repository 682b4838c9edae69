//! All that is sent to a server goes through here.

mod catalog;
mod scratch;
mod session;
mod site;
mod watch;

pub use catalog::{Catalog, Relation};
pub use session::{Failure, Run, Session, Settings, Tried};
pub use site::{Side, Site};
pub use watch::{Stop, Watch};

#[cfg(test)]
mod tests;
