//! What an adapter needs to start and to end a run, so that each language does not have to build it.

use std::time::Duration;

use super::{Caller, Error, ErrorKind, Service};
use crate::journal::{MarkerEvent, Store};
use crate::report::{self, RunFile};

const JOINING_PATIENCE: Duration = Duration::from_secs(10);
/// The answer is one cell, and must fit MySQL's `max_allowed_packet = 1M`.
const REPORT_BYTES: usize = 256 << 10;

impl Service {
    /// Starts the run unless it is the current one, so that any number of workers start it once. Returns its
    /// `started_at`, as the run file has it.
    pub(super) fn join_run(&self, name: &str) -> Result<String, Error> {
        // `start_run` takes the store's lock itself, which also makes the folder.
        drop(self.store.lock()?);
        let joining = self.store.private_file("joining")?;
        if !Store::try_lock_within(&joining, JOINING_PATIENCE) {
            return Err(Error::new(ErrorKind::BadState, "another connection is still starting a run"));
        }
        if !self.store.journal().and_then(|journal| journal.run_name()).is_ok_and(|current| current == name) {
            self.store.start_run(name)?;
        }
        let lock = self.store.lock()?;
        let journal = self.store.journal_under(&lock)?;
        journal.append_aside(&lock, MarkerEvent::Joined)?;
        Ok(jiff::Timestamp::from_microsecond(journal.started_at()).unwrap_or_default().to_string())
    }

    pub(super) fn run_report(&mut self, caller: &Caller) -> Result<String, Error> {
        let mut run = self.empty_run(caller);
        if let Err(error) = self.audit(&mut run, None, caller)? {
            run.problem = Some(error.to_string());
        }
        Ok(shortened(report::run_text::plain(&RunFile::of(run))))
    }
}

/// Keeps the worst findings, which come first, and the totals, which come last.
fn shortened(text: String) -> String {
    if text.len() <= REPORT_BYTES {
        return text;
    }
    let head = &text[..text.floor_char_boundary(REPORT_BYTES)];
    let head = head.rsplit_once("\n\n").map_or(head, |(whole, _)| whole);
    let totals = text.lines().last().unwrap_or_default();
    format!("{head}\n\nnote: the rest is left out: `query-audit report` prints it all\n{totals}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_report_keeps_its_first_findings_and_its_totals() {
        let short = shortened("error: é\n   = fix\n\n".repeat(50_000) + "50,000 errors\n");
        assert!(short.len() < REPORT_BYTES + 200);
        assert!(
            short.starts_with("error: é") && short.contains("= fix\n\nnote: ") && short.ends_with("50,000 errors\n")
        );
    }
}
