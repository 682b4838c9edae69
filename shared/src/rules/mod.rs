//! The rules, one file each. To add one, write its file and add its name to the `registry!` of its folder.

/// Declares a folder's rules, in the order of the manual.
macro_rules! registry {
    ($($module:ident,)*) => {
        $(mod $module;)*
        pub(crate) static RULES: &[&$crate::rules::Rule] = &[$(&$module::RULE),*];
    };
}

mod broken;
pub(crate) mod counts;
mod rule;
mod sequence;
mod statement;
pub(crate) mod tenancy;
#[cfg(test)]
pub(crate) mod testing;

pub use rule::*;
pub use sequence::TableKeys;
pub(crate) use sequence::{Footprint, Mutexes};

pub use crate::problem::{Problem, Severity};

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [tenancy::RULES, sequence::RULES, statement::RULES, counts::RULES].into_iter().flatten().copied()
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}
