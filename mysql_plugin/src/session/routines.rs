//! What a connection knows of the routines that its statements may run.

use std::collections::VecDeque;
use std::sync::Arc;

use query_audit_shared::capture::Shape;

use super::row_count::RowCounter;
use crate::catalog::{Routine, RoutineKind};

const MOST_ROUTINES: usize = 1024;

#[derive(Default)]
pub struct MetRoutines {
    pub counter: RowCounter,
    /// The latest first.
    latest: VecDeque<Arc<Routine>>,
}

impl MetRoutines {
    /// `shape` may run them.
    pub fn note(&mut self, shape: &Shape, routines: &[Arc<Routine>]) {
        if routines.iter().any(|routine| routine.kind != RoutineKind::Procedure) {
            self.counter.note_routines(shape);
        }
        for routine in routines {
            self.latest.retain(|other| (&other.database, &other.title) != (&routine.database, &routine.title));
            self.latest.push_front(routine.clone());
        }
        self.latest.truncate(MOST_ROUTINES);
    }

    /// Those that a routine's statement names. The server does not say which routine it is from, so its text must.
    pub fn variables(&self, shape: &Shape) -> Vec<String> {
        let written = shape.written_fingerprint.unwrap_or(shape.fingerprint);
        let found = self.latest.iter().find_map(|routine| routine.unreported.variables.get(&written));
        found.cloned().unwrap_or_default()
    }
}
