//! One connection's way into the journal. The hooks of every engine call this, and nothing else writes calls.
//!
//! For each statement: [`Recorder::read`] its text, find or make its binding, [`Recorder::begin`] the call before
//! it runs, and [`Recorder::finish`] it afterwards. Nothing here fails: what cannot be written is counted as lost.

mod escapes;
mod samples;
mod tags;
#[cfg(test)]
mod tests;
mod texts;

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

pub use escapes::as_parsed;
pub use texts::{LastBinding, Text};

use crate::audit::{Enforcer, Refusal};
use crate::baseline;
use crate::capture::{Bound, ValueKey, mix};
use crate::config::ConfigStore;
use crate::journal::{Binding, Boundary, CallFlags, CallHead, Context, Journal, Loss, Outcome, Ref, Store};
use crate::schema::Table;

/// A connection's caches are emptied at this size, so that endless distinct statements cannot grow its memory.
const CACHE_ENTRIES: usize = 4096;

/// How a call starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    /// Microseconds since 1970.
    pub at: i64,
    pub flags: CallFlags,
    /// For what a trigger or function runs: the client's call, or the default `OpenCall` if there is none.
    pub parent: Option<OpenCall>,
}

/// A call that is in the journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpenCall {
    place: Ref,
    tags: Ref,
    run: u32,
}

pub struct Recorder {
    store: Arc<Store>,
    context: Context,
    link: Option<Link>,
    /// Rises with each run that this connection meets.
    run: u32,
    /// When this connection last failed to open the journal, if it has not yet been able to note that there.
    unreported_loss: Option<i64>,
}

/// All that holds for one run only.
struct Link {
    journal: Arc<Journal>,
    epoch: u64,
    key: ValueKey,
    connection: u32,
    context: Ref,
    samples: u32,
    enforcer: Option<Box<Enforcer>>,
    texts: Box<texts::Cache>,
    tags: tags::Cache,
    /// The tags of an adapter's worker, if the last call with tags was one's. The calls that an adapter cannot tag,
    /// such as the later ones of a batch, must not land in another worker's test.
    worker: Ref,
    bindings: HashMap<(Ref, u64), Ref>,
}

impl Recorder {
    pub fn new(store: Arc<Store>) -> Recorder {
        Recorder { store, context: Context::default(), link: None, run: 0, unreported_loss: None }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Call it only on a change.
    pub fn set_context(&mut self, context: Context) {
        let has_moved = std::mem::replace(&mut self.context, context).database != self.context.database;
        match &mut self.link {
            // The configuration is the database's, and the enforcer must not forget a test's calls at SET ROLE.
            Some(link) if !has_moved => link.context = link.journal.intern(&self.context).unwrap_or_default(),
            Some(_) => self.attach(),
            None => {}
        }
    }

    /// Follows `start_run`. Returns a number that changes with the run, when every [`Ref`] that the caller keeps
    /// becomes meaningless; or None if nothing can be recorded.
    #[inline(always)]
    pub fn current_run(&mut self) -> Option<u32> {
        if self.link.as_ref().is_none_or(|link| link.journal.epoch() != link.epoch) {
            self.attach();
        }
        self.link.is_some().then_some(self.run)
    }

    /// Leaves a journal whose file is gone. Where each connection is a process, no other can tell this one, so
    /// call it now and then. `last_call` is when this connection last wrote.
    #[cold]
    pub fn check_file(&mut self, last_call: i64) {
        if self.link.as_ref().is_some_and(|link| !link.journal.is_whole() && !link.journal.is_superseded()) {
            self.unreported_loss = Some(last_call);
            self.attach();
        }
    }

    #[cold]
    fn attach(&mut self) {
        let Ok(journal) = self.store.journal() else {
            (self.link, self.unreported_loss) = (None, Some(crate::journal::now()));
            return;
        };
        // A run that ended just now is left again before the next call.
        let epoch = journal.epoch().wrapping_sub(journal.is_superseded().into());
        // Only a run that began before the loss lacks anything.
        if self.unreported_loss.take().is_some_and(|lost_at| journal.started_at() < lost_at) {
            journal.lose(Loss::Unreachable, 1);
        }
        let known = self.link.take().filter(|link| link.key.0 == journal.value_key().0);
        // After a bus error, the file may open again, but without the record that was being written.
        if known.as_ref().is_some_and(|link| !link.journal.has_header()) {
            journal.lose(Loss::Unreachable, 1);
        }
        let mut link = known.unwrap_or_else(|| {
            self.run += 1;
            Link {
                key: journal.value_key(),
                connection: journal.new_connection(),
                journal: journal.clone(),
                epoch,
                context: Ref::NONE,
                samples: 0,
                enforcer: None,
                texts: Box::new(texts::Cache::new(&self.context.database)),
                tags: tags::Cache::default(),
                worker: Ref::NONE,
                bindings: HashMap::default(),
            }
        });
        (link.journal, link.epoch) = (journal, epoch);
        link.texts.follow(&self.context.database);
        link.context = link.journal.intern(&self.context).unwrap_or_default();
        let in_force = ConfigStore::for_recorder(&self.store, &self.context.database);
        link.samples = in_force.as_ref().map_or(0, |in_force| in_force.config.samples);
        link.enforcer = in_force.filter(|in_force| !in_force.config.enforce.is_empty()).and_then(|in_force| {
            let enforcer = Enforcer::new(in_force, baseline::acknowledged_ids(&self.store), &self.context.database);
            enforcer.inspect_err(|_| link.journal.lose(Loss::Bug, 0)).ok().map(Box::new)
        });
        self.link = Some(link);
    }

    /// The journal that `call` is in, if it is still the current one.
    #[inline(always)]
    fn journal_of(&self, call: OpenCall) -> Option<&Journal> {
        self.link.as_ref().filter(|_| call.run == self.run).map(|link| &*link.journal)
    }

    pub fn add_table(&self, table: &Table) -> Option<Ref> {
        self.link.as_ref()?.journal.intern(table)
    }

    /// It fills in the binding's shape.
    pub fn bind(&self, text: &Text, binding: Binding) -> Option<Ref> {
        self.link.as_ref()?.journal.intern(&Binding { shape: self.shape(text)?, ..binding })
    }

    /// What the current run's values are hashed under.
    pub fn value_key(&self) -> ValueKey {
        self.link.as_ref().map_or(ValueKey::default(), |link| link.key)
    }

    /// The binding that this connection remembered for the text's shape. `key` must cover whatever else the binding
    /// depends on, such as the search path and a count of schema changes.
    #[inline]
    pub fn remembered_binding(&self, text: &Text, key: u64) -> Option<Ref> {
        self.link.as_ref()?.bindings.get(&(self.shape(text)?, key)).copied()
    }

    pub fn remember_binding(&mut self, text: &Text, key: u64, binding: Ref) {
        if let (Some(shape), Some(link)) = (self.shape(text), &mut self.link) {
            insert_bounded(&mut link.bindings, (shape, key), binding);
        }
    }

    /// Equal for two calls of one shape that a planner would find the same indexes for, partial ones aside.
    #[inline]
    pub fn value_facts(&self, text: &mut Text, bound: impl Bound) -> u64 {
        text.bind(bound, self.value_key());
        let slots = text.shape().map_or(0, |shape| shape.slots.len());
        text.values().iter().take(slots).fold(0, |facts, value| mix(facts ^ value.planning_facts()))
    }

    /// Writes the call, which has yet to run.
    #[inline(always)]
    pub fn begin(
        &mut self,
        text: &mut Text,
        binding: Option<Ref>,
        bound: impl Bound,
        start: Start,
    ) -> Option<OpenCall> {
        let (shape, link) = (self.shape(text)?, self.link.as_mut()?);
        text.bind(bound, link.key);
        let parent = start.parent.map(|parent| if parent.run == self.run { parent } else { OpenCall::default() });
        if text.tags.own != Ref::NONE {
            link.worker = text.tags.worker;
        }
        let head = CallHead {
            statement: binding.unwrap_or(shape),
            context: link.context.some()?,
            tags: text.tags.own.some().or(parent.and_then(|parent| parent.tags.some())).unwrap_or(link.worker),
            connection: link.connection,
            started_at: start.at,
            flags: start.flags,
            parent: parent.map(|parent| parent.place),
        };
        let place = link.journal.append_call(&head, text.values())?;
        Some(OpenCall { place, tags: head.tags, run: self.run })
    }

    /// Why `enforce` refuses a call that has yet to run. Ask after [`Recorder::begin`] and [`Recorder::rebind`].
    #[inline(always)]
    pub fn refusal(&mut self, call: OpenCall) -> Option<Box<Refusal>> {
        let link = self.link.as_mut()?;
        let enforcer = link.enforcer.as_mut().filter(|_| call.run == self.run)?;
        enforcer.refusal(&link.journal, call.place).inspect(|_| link.journal.note_refusal(call.place))
    }

    /// It may be called again, when more rows are fetched or the commit fails.
    #[inline(always)]
    pub fn finish(&self, call: OpenCall, outcome: Outcome, micros: u64) {
        self.journal_of(call).inspect(|journal| journal.finish_call(call.place, outcome, micros));
    }

    /// For a call whose tables became known only while it ran.
    pub fn rebind(&self, call: OpenCall, binding: Ref) {
        self.journal_of(call).inspect(|journal| journal.rebind_call(call.place, binding));
    }

    /// Takes back what turned out to be no call.
    pub fn void(&self, call: OpenCall) {
        self.journal_of(call).inspect(|journal| journal.void_call(call.place));
    }

    pub fn boundary(&mut self, boundary: Boundary) {
        self.current_run();
        if let Some(link) = self.link.as_mut().filter(|link| link.context != Ref::NONE) {
            link.journal.append_boundary(boundary, link.connection, link.context);
            link.enforcer.iter_mut().for_each(|enforcer| enforcer.boundary(link.connection, boundary));
        }
    }
}

fn insert_bounded<K: Hash + Eq, V>(cache: &mut HashMap<K, V>, key: K, value: V) {
    if cache.len() >= CACHE_ENTRIES {
        cache.clear();
    }
    cache.insert(key, value);
}
