//! The error that a refused call gets.

use crate::audit::judge::Fault;
use crate::rules::{Severity, Site};

#[derive(Debug)]
pub struct Refusal {
    /// The finding, in one line.
    pub message: String,
    pub fix: String,
    /// The finding's statements and id.
    pub detail: String,
}

impl Refusal {
    /// Its class is one that the SQL standard leaves to implementations, and that no server uses.
    pub const SQLSTATE: &str = "QA001";

    pub(super) fn new(fault: &Fault, site: &Site) -> Refusal {
        let (problem, severity) = (&fault.problem, fault.severity.unwrap_or(Severity::Info).name());
        let parent = problem.parent.as_ref().map(|parent| format!("Parent: {parent}\n")).unwrap_or_default();
        Refusal {
            message: format!("query_audit refused this statement: {severity}[{}]: {}", fault.rule, problem.detail),
            fix: problem.fix.clone(),
            detail: format!("{parent}Statement: {}\nFinding: {:016x}", site.statement.shape.text, fault.id),
        }
    }
}
