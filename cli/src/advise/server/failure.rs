//! Why a statement did not finish, in words that hold none of its values.

use std::fmt;

use anyhow::{Error, Result};

use crate::connection::refusal_code;

/// A statement that timed out or was cancelled: PostgreSQL's code, MySQL's two, and MariaDB's.
pub(super) const CUT_OFF: &[&str] = &["57014", "1317", "3024", "1969"];
const WRITE_REFUSED: &[&str] = &["25006", "1792"];
const SYNTAX_ERROR: &[&str] = &["42601", "1064"];
/// Errors whose message has only names in it. Any other may quote a value, which a report must not hold.
#[rustfmt::skip]
const QUOTABLE: &[&str] = &[
    "25006", "3F000", "42501", "42703", "42704", "42883", "42P01", "42P17", "55P03",
    "1044", "1046", "1054", "1142", "1143", "1146", "1205", "1305", "1345", "1792",
];

/// A statement that did not finish, on a connection that is still good.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    CutOff,
    Writes,
    Refused(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::CutOff => f.write_str("it was cut off at its time limit"),
            Failure::Writes => f.write_str("the read-only transaction refused it"),
            Failure::Refused(reason) => write!(f, "the server refused it: {reason}"),
        }
    }
}

impl std::error::Error for Failure {}

pub trait Tried<T> {
    /// Sets a [`Failure`], after which work goes on, apart from the errors that end it.
    fn tried(self) -> Result<Result<T, Failure>>;
}

impl<T> Tried<T> for Result<T> {
    fn tried(self) -> Result<Result<T, Failure>> {
        self.map(Ok).or_else(|error| error.downcast().map(Err))
    }
}

/// An error that the server did not send stays as it is.
pub(super) fn failure(error: Error, is_late: bool) -> Error {
    match refusal_code(&error) {
        None => return error,
        Some(code) if WRITE_REFUSED.contains(&code) => Failure::Writes,
        Some(code) if QUOTABLE.contains(&code) => {
            Failure::Refused(error.to_string().lines().next().unwrap_or_default().to_owned())
        }
        Some(code) if SYNTAX_ERROR.contains(&code) => Failure::Refused("a syntax error".into()),
        Some(code) if is_late || CUT_OFF.contains(&code) => Failure::CutOff,
        Some(code) => Failure::Refused(format!("error {code}")),
    }
    .into()
}
