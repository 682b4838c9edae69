//! What a caller is told when a function or view fails.

use crate::journal::JournalError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Denied,
    BadArgument,
    /// No test is open, or the journal cannot be used.
    BadState,
    /// From `assert_clean`.
    NotClean,
    Cancelled,
    Internal,
}

/// The message is one line in lower case. The detail and the hint are whole sentences.
#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into(), detail: None, hint: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Error {
        Error { hint: Some(hint.into()), ..self }
    }
}

impl From<JournalError> for Error {
    fn from(error: JournalError) -> Error {
        Error::new(ErrorKind::BadState, error.to_string())
            .hint("SELECT query_audit.start_run('name') starts a new journal.")
    }
}
