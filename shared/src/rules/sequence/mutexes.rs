//! Table locks and named locks, with which an application makes its transactions take turns.
//!
//! Only the application knows what such a lock stands for, so any of them is taken to guard all that its holder does.

use super::per_connection::PerConnection;
use crate::capture::{Operation, Shape, Token};
use crate::journal::Boundary;
use crate::rules::Call;

/// What a statement does to its connection's locks.
#[derive(Clone, Copy, Debug)]
pub enum MutexStep {
    TakeForTransaction,
    TakeNamed,
    ReleaseNamed,
    ReleaseAllNamed,
    /// MySQL's, which outlast a COMMIT.
    LockTables,
    UnlockTables,
}

impl MutexStep {
    /// From the text, since DO and LOCK have no model.
    pub(super) fn all(shape: &Shape) -> Vec<MutexStep> {
        if shape.text.eq_ignore_ascii_case("DISCARD ALL") {
            return vec![MutexStep::ReleaseAllNamed];
        } else if !shape.text.as_bytes().windows(4).any(|part| part.eq_ignore_ascii_case(b"lock")) {
            return Vec::new();
        }
        let tokens = shape.tokens();
        let functions = tokens.windows(2).filter(|pair| pair[1].is("(")).map(|pair| &pair[0]);
        let of_statement = MutexStep::of_statement(&tokens, shape.server.engine.is_postgres());
        functions.filter_map(MutexStep::of_function).chain(of_statement).collect()
    }

    fn of_function(name: &Token) -> Option<MutexStep> {
        match name.text.to_ascii_lowercase().as_str() {
            "pg_advisory_xact_lock" | "pg_try_advisory_xact_lock" => Some(MutexStep::TakeForTransaction),
            "pg_advisory_lock" | "pg_try_advisory_lock" | "get_lock" => Some(MutexStep::TakeNamed),
            "pg_advisory_unlock" | "release_lock" => Some(MutexStep::ReleaseNamed),
            "pg_advisory_unlock_all" | "release_all_locks" => Some(MutexStep::ReleaseAllNamed),
            _ => None,
        }
    }

    fn of_statement(tokens: &[Token], is_postgres: bool) -> Option<MutexStep> {
        let [verb, object, ..] = tokens else { return None };
        if is_postgres {
            // ACCESS SHARE, ROW SHARE and ROW EXCLUSIVE are what every read and write takes.
            let admits_writers = tokens
                .windows(3)
                .any(|mode| mode[0].is("IN") && (mode[1].is("ROW") || (mode[1].is("ACCESS") && mode[2].is("SHARE"))));
            (verb.is("LOCK") && !admits_writers).then_some(MutexStep::TakeForTransaction)
        } else if !object.is_any(&["TABLE", "TABLES"]) {
            None
        } else if verb.is("LOCK") {
            Some(MutexStep::LockTables)
        } else {
            verb.is("UNLOCK").then_some(MutexStep::UnlockTables)
        }
    }
}

#[derive(Default)]
struct Held {
    for_transaction: bool,
    tables: bool,
    named: u32,
}

/// It has an entry only for the connections that hold one.
#[derive(Default)]
pub struct Mutexes(PerConnection<Held>);

impl Mutexes {
    /// Give it every call, those on no table too. Returns whether the connection then holds a lock.
    #[inline]
    pub fn follow(&mut self, call: &Call) -> bool {
        let steps = &call.site.footprint().mutex_steps;
        if steps.is_empty() && self.0.is_empty() {
            return false;
        }
        let found_no_row = call.rows == Some(0) && call.site.statement.shape.operation == Operation::Select;
        self.change(call.connection, |held| {
            for step in steps.iter().filter(|_| call.error.is_none() && !found_no_row) {
                match step {
                    MutexStep::TakeForTransaction => held.for_transaction = true,
                    MutexStep::TakeNamed => held.named = held.named.saturating_add(1),
                    MutexStep::ReleaseNamed => held.named = held.named.saturating_sub(1),
                    MutexStep::ReleaseAllNamed => held.named = 0,
                    MutexStep::LockTables => held.tables = true,
                    MutexStep::UnlockTables => held.tables = false,
                }
            }
            held.for_transaction &= call.flags.in_transaction;
        })
    }

    pub fn boundary(&mut self, connection: u32, boundary: Boundary) {
        self.change(connection, |held| match boundary {
            Boundary::Begin => (held.for_transaction, held.tables) = (false, false),
            Boundary::Commit | Boundary::Rollback => held.for_transaction = false,
            Boundary::RollbackToSavepoint => {}
            Boundary::Disconnect => *held = Held::default(),
        });
    }

    fn change(&mut self, connection: u32, change: impl FnOnce(&mut Held)) -> bool {
        let mut held = self.0.take(connection).unwrap_or_default();
        change(&mut held);
        let holds_any = held.for_transaction || held.tables || held.named > 0;
        if holds_any {
            *self.0.entry(connection) = held;
        }
        holds_any
    }
}
