//! What a rule remembers about each connection.

use foldhash::HashMap;

/// More than a test database has open at once. Nothing tells of most disconnections, so entries can pile up.
const MOST_CONNECTIONS: usize = 4096;

#[derive(Default)]
pub struct PerConnection<T>(HashMap<u32, T>);

impl<T: Default> PerConnection<T> {
    pub fn entry(&mut self, connection: u32) -> &mut T {
        if self.0.len() >= MOST_CONNECTIONS && !self.0.contains_key(&connection) {
            self.0.clear();
        }
        self.0.entry(connection).or_default()
    }

    pub fn get(&mut self, connection: u32) -> Option<&mut T> {
        self.0.get_mut(&connection)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn take(&mut self, connection: u32) -> Option<T> {
        // `remove` hashes its key even then, and most rules ask on every call.
        if self.0.is_empty() { None } else { self.0.remove(&connection) }
    }

    /// In the order of the connections, so that reading twice gives the same findings.
    pub fn take_all(&mut self) -> impl Iterator<Item = T> {
        let mut all: Vec<_> = self.0.drain().collect();
        all.sort_unstable_by_key(|(connection, _)| *connection);
        all.into_iter().map(|(_, state)| state)
    }
}
