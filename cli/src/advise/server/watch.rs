//! Ends the statement in flight on Ctrl-C, and when it outlasts a limit that the server did not enforce.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::Result;

use crate::address::Address;
use crate::connection::{Connection, from_postgres};

/// A cancel that arrives before its statement is lost, so it is sent again at this pace.
const PACE: Duration = Duration::from_millis(100);
/// How long the server has to enforce a limit by itself. On MySQL a hint lifts it, and DDL has none.
const GRACE: Duration = Duration::from_millis(500);

/// Why the whole run ends early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    OutOfBudget,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Stop::Interrupted => "it was interrupted",
            Stop::OutOfBudget => "the time of --budget ran out",
        })
    }
}

impl std::error::Error for Stop {}

/// Cancels one connection's statement, from another thread.
pub(super) enum Canceller {
    Postgres(Address, postgres::CancelToken),
    MySql(Address, u32),
}

impl Canceller {
    pub fn of(connection: &Connection, address: &Address) -> Canceller {
        match connection {
            Connection::Postgres(client) => Canceller::Postgres(address.clone(), client.cancel_token()),
            Connection::MySql(client) => Canceller::MySql(address.clone(), client.connection_id()),
        }
    }

    fn cancel(&self) -> Result<()> {
        match self {
            Canceller::Postgres(address, token) => {
                token.cancel_query(address.tls()?.for_postgres()?).map_err(from_postgres)
            }
            Canceller::MySql(address, id) => Connection::open(address)?.execute(&format!("KILL QUERY {id}")),
        }
    }
}

pub struct Watch {
    end_of_budget: Instant,
    is_interrupted: AtomicBool,
    /// With the time at which it is overdue.
    in_flight: Mutex<Option<(Arc<Canceller>, Instant)>>,
}

impl Watch {
    pub fn start(budget: Duration) -> Arc<Watch> {
        let end_of_budget = Instant::now() + budget;
        let watch = Arc::new(Watch { end_of_budget, is_interrupted: false.into(), in_flight: Mutex::default() });
        let weak = Arc::downgrade(&watch);
        thread::spawn(move || {
            while let Some(watch) = weak.upgrade() {
                watch.cancel_if_due();
                thread::sleep(PACE);
            }
        });
        watch
    }

    /// Holds the lock meanwhile, so that the cancel is not sent to the clean-up that follows the statement.
    fn cancel_if_due(&self) {
        let in_flight = self.in_flight.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((canceller, overdue)) = &*in_flight
            && (self.is_interrupted.load(SeqCst) || Instant::now() > *overdue)
        {
            // If it fails, the next turn tries again.
            let _ = canceller.cancel();
        }
    }

    /// Returns whether it had been interrupted before.
    pub fn interrupt(&self) -> bool {
        self.is_interrupted.swap(true, SeqCst)
    }

    pub fn budget_left(&self) -> Duration {
        self.end_of_budget.saturating_duration_since(Instant::now())
    }

    pub fn check(&self) -> Result<(), Stop> {
        match self.is_interrupted.load(SeqCst) {
            true => Err(Stop::Interrupted),
            false if self.budget_left().is_zero() => Err(Stop::OutOfBudget),
            false => Ok(()),
        }
    }

    pub(super) fn over<T>(&self, canceller: &Arc<Canceller>, limit: Duration, work: impl FnOnce() -> T) -> T {
        let set = |in_flight| *self.in_flight.lock().unwrap_or_else(PoisonError::into_inner) = in_flight;
        set(Some((canceller.clone(), Instant::now() + limit + GRACE)));
        let result = work();
        set(None);
        result
    }
}
