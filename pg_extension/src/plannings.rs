//! What each planning told of a statement. The server may run that plan much later: in another run, or after it has
//! planned the same text for other tables.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use pgrx::pg_sys::PlannedStmt;
use query_audit_shared::capture::Shape;
use query_audit_shared::journal::Ref;
use query_audit_shared::schema::PlannerAnswer;

use crate::server;

/// At this many all are forgotten, so that endless distinct statements cannot grow a connection's memory.
const MOST: usize = 8192;

#[derive(Clone)]
pub struct Planning {
    pub answers: Vec<PlannerAnswer>,
    pub variables: Vec<String>,
    pub binding: Ref,
    /// The one that `binding` is in.
    pub run: u32,
}

/// Tells plans apart, in any run.
#[derive(Clone, Copy)]
pub struct PlanKey(u64);

impl PlanKey {
    /// # Safety
    /// `plan` is valid.
    pub unsafe fn of(plan: &PlannedStmt, shape: &Shape, value_facts: u64) -> PlanKey {
        // SAFETY: the caller's promise.
        PlanKey(hash((&shape.text, value_facts, unsafe { server::oids(plan.relationOids) })))
    }
}

#[derive(Default)]
pub struct Plannings(HashMap<u64, Planning>);

impl Plannings {
    /// `text` is the statement's own, if the answers may not hold for others of its shape.
    pub fn note(&mut self, key: PlanKey, text: Option<&[u8]>, planning: Planning) {
        if self.0.len() >= MOST {
            self.0.clear();
        }
        for role in [Some(server::acting_role()), None] {
            self.0.insert(hash((key.0, text, role)), planning.clone());
        }
    }

    /// The last under the present role. A cursor may have been opened under any.
    pub fn find(&mut self, key: PlanKey, text: &[u8], is_cursor: bool) -> Option<&mut Planning> {
        let roles = [Some(server::acting_role())].into_iter().chain(is_cursor.then_some(None));
        let mut keys = roles.flat_map(|role| [Some(text), None].map(|text| hash((key.0, text, role))));
        let key = keys.find(|key| self.0.contains_key(key))?;
        self.0.get_mut(&key)
    }
}

fn hash(parts: impl Hash) -> u64 {
    FixedState::default().hash_one(parts)
}
