//! All that is sent to a server goes through here.

mod catalog;
mod facts;
mod failure;
mod scratch;
mod session;
mod site;
mod stream;
mod watch;

pub use catalog::{Catalog, Relation};
pub use failure::{Failure, Tried};
pub use session::{Run, Session, Settings};
pub use site::{Side, Site};
pub use watch::{Stop, Watch};

#[cfg(test)]
mod tests;
