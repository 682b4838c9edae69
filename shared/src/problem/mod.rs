//! What a rule reports, and the SQL of its fix.

mod index_advice;

use std::ops::Range;
use std::rc::Rc;

pub use index_advice::*;
use serde::{Deserialize, Serialize};

use crate::schema::Table;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["error", "warning", "info"][self as usize]
    }
}

/// Its texts use the user's names and numbers, and never a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problem {
    /// None for the rule's usual one.
    pub severity: Option<Severity>,
    /// Tells apart the kinds of problem that one rule finds.
    pub code: Option<&'static str>,
    pub table: Option<Rc<Table>>,
    pub column: Option<String>,
    /// One line that starts in lower case, or with a quoted name, and has no full stop.
    pub detail: String,
    /// SQL that can be pasted, where there is such.
    pub fix: String,
    /// The faulty part of the shape's text.
    pub span: Option<Range<usize>>,
    /// The text of the statement that led to this one, such as a loop's parent.
    pub parent: Option<String>,
    /// It is one finding, whichever statements meet it.
    pub about_schema: bool,
    /// The index that `fix` creates, so that the advice of a whole run can be merged.
    pub index: Option<IndexAdvice>,
}

impl Problem {
    pub fn new(table: Option<&Rc<Table>>, detail: String, fix: String) -> Problem {
        Problem { table: table.cloned(), detail, fix, ..Problem::default() }
    }

    /// For a problem in a [`Body`](crate::statement::Body), which is reported on the statement that calls it.
    pub fn in_routine(self, routine: &str) -> Problem {
        Problem { detail: format!("in {routine}, {}", self.detail), span: None, ..self }
    }
}
