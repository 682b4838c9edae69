//! Our state for each of the server's connections. With a thread pool, a connection moves from thread to thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::events::{Sequence, TopText};
use crate::functions::Interface;
use crate::plugin::{Plugin, Scene};
use crate::server::{Peer, Thd};
use crate::session::Session;

/// How long a thread that has answered its client may stay descheduled. The wait is this long only for a client
/// that stops reading a large result, and then only once.
const SETTLING_PATIENCE: Duration = Duration::from_secs(3);

pub struct State {
    pub session: Session,
    pub sequence: Sequence,
    pub top_text: TopText,
    pub interface: Interface,
    pub events: u64,
}

struct Connection {
    /// The address of the server's object, and 0 once that is gone.
    address: AtomicUsize,
    /// Nobody ever waits for it: it only keeps out the events that our own calls into the server raise.
    state: Mutex<State>,
    /// While a statement runs, how many events there have been. Otherwise 0.
    progress: AtomicU64,
}

struct Entry {
    connection: Arc<Connection>,
    peer: Option<Peer>,
    /// It will tell us when it disconnects, which the server's own threads do not.
    is_client: bool,
    /// The `progress` at which somebody last ran out of patience with it.
    given_up_at: u64,
}

thread_local! {
    /// The connection that this thread served last.
    static LATEST: RefCell<Option<Arc<Connection>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct Connections(Mutex<HashMap<usize, Entry>>);

impl State {
    /// The connection has closed, or starts afresh as another account. That gives up the tests that it left open.
    pub fn reset(&mut self) {
        self.session.reset();
        self.interface = Interface::default();
    }
}

impl Connections {
    /// None on the worker's thread, and if this thread is already at work on the connection.
    #[inline(always)]
    pub fn with<T>(&self, scene: Scene, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        LATEST.with(|latest| {
            let mut latest = latest.try_borrow_mut().ok()?;
            let connection = match &mut *latest {
                Some(connection) if connection.address.load(Relaxed) == scene.thd.address() => connection,
                other => other.insert(self.find(scene)?),
            };
            let mut state = connection.state.try_lock()?;
            let result = work(&mut state);
            connection.progress.store(if state.session.is_running() { state.events } else { 0 }, Release);
            Some(result)
        })
    }

    #[cold]
    fn find(&self, Scene { plugin, thd }: Scene) -> Option<Arc<Connection>> {
        if thd.is_own() {
            return None;
        }
        let new =
            || Entry { connection: Connection::new(plugin, thd), peer: thd.peer(), is_client: false, given_up_at: 0 };
        Some(self.0.lock().entry(thd.address()).or_insert_with(new).connection.clone())
    }

    pub fn connect(&self, scene: Scene) {
        self.find(scene);
        self.0.lock().entry(scene.thd.address()).and_modify(|entry| entry.is_client = true);
    }

    pub fn disconnect(&self, address: usize) {
        let entry = self.0.lock().remove(&address);
        entry.inspect(|entry| entry.connection.close());
        // The server keeps idle threads, which must not keep a connection's caches.
        let is_closed = |latest: &mut Arc<Connection>| latest.address.load(Relaxed) == 0;
        let _ = LATEST.try_with(|latest| latest.try_borrow_mut().map(|mut latest| latest.take_if(is_closed)));
    }

    /// The server does this before it frees a connection, and MariaDB also whenever any plugin comes or goes.
    pub fn release(&self, address: usize) {
        let entries = self.0.lock();
        match entries.get(&address) {
            Some(client) if client.is_client => client.connection.progress.store(0, Release),
            _ => {
                drop(entries);
                self.disconnect(address);
            }
        }
    }

    pub fn disconnect_all(&self) {
        std::mem::take(&mut *self.0.lock()).values().for_each(|entry| entry.connection.close());
    }

    /// Waits until every statement whose client has its answer has ended for us too. It does not wait for one that
    /// is still at work, or blocked.
    #[cold]
    pub fn settle(&self, thd: Thd) {
        let progress = |entry: &Entry| entry.connection.progress.load(Acquire);
        let entries = self.0.lock();
        let others = entries.iter().filter(|(address, entry)| **address != thd.address() && entry.peer.is_some());
        let mut awaited: Vec<_> = others.map(|(address, entry)| (*address, progress(entry))).collect();
        drop(entries);

        let deadline = Instant::now() + SETTLING_PATIENCE;
        loop {
            let (mut entries, is_late) = (self.0.lock(), Instant::now() > deadline);
            awaited.retain(|(address, seen)| {
                let Some(entry) = entries.get_mut(address) else { return false };
                let is_pending = *seen != 0 && *seen != entry.given_up_at && progress(entry) == *seen;
                if is_pending && is_late {
                    entry.given_up_at = *seen;
                }
                is_pending && !is_late && entry.peer.as_ref().is_some_and(Peer::may_have_answered)
            });
            drop(entries);
            if awaited.is_empty() || thd.is_killed() {
                return;
            }
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

impl Connection {
    fn new(plugin: &Plugin, thd: Thd) -> Arc<Connection> {
        let (sequence, top_text, interface) = Default::default();
        let state = Mutex::new(State { session: Session::new(plugin), sequence, top_text, interface, events: 0 });
        Arc::new(Connection { address: thd.address().into(), state, progress: AtomicU64::new(0) })
    }

    fn close(&self) {
        self.address.store(0, Relaxed);
        if let Some(mut state) = self.state.try_lock() {
            state.reset();
        }
    }
}
