//! What a test's earlier calls mean for its next one.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::proof::LazyLoad;
use super::term::Name;
use crate::capture::Value;

/// With no markers a whole run is one test. Beyond this many keys, all are forgotten.
const MOST_REMEMBERED: usize = 100_000;

/// For one test and one `[[tenant]]` block.
#[derive(Default)]
pub(super) struct Past {
    /// The first that the test named.
    pub tenant: Option<Name>,
    /// A connection and a parent's key, with a value that was loaded, or None if any may have been.
    loaded: HashSet<(u32, Rc<str>, Option<u64>)>,
}

/// The state of one test. Make a new one for each.
#[derive(Default)]
pub struct History(pub(super) HashMap<usize, Past>);

impl Past {
    pub fn has_loaded(&self, connection: u32, load: &LazyLoad, values: &[Value]) -> bool {
        let has = |identity| self.loaded.contains(&(connection, load.key.clone(), identity));
        has(None) || {
            let names = load.term.names(values, load.family);
            !names.is_open && names.known.keys().all(|&identity| has(Some(identity)))
        }
    }

    pub fn note_loaded(&mut self, connection: u32, key: &Rc<str>, pinned: Option<&[Name]>, values: &[Value]) {
        if self.loaded.len() >= MOST_REMEMBERED {
            self.loaded.clear();
        }
        let identities =
            pinned.into_iter().flatten().map(|name| Some(name.in_call(values).value.identity_as(name.family)));
        let any = pinned.is_none().then_some(None);
        self.loaded.extend(identities.chain(any).map(|identity| (connection, key.clone(), identity)));
    }
}
