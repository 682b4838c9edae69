//! The HTML pages. The verdict is plain HTML, and the scripts in `page/` draw the rest from embedded JSON.

mod app;
mod comparison;
mod run;
mod shell;

pub(super) use comparison::comparison;
pub(super) use run::run;
pub use shell::{Page, escape};
