//! From a statement's bytes to its shape in the journal, lexing only what this connection has not met before.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::tags::TagPlaces;
use super::{CACHE_ENTRIES, Link, Recorder};
use crate::capture::{
    Bound, Class, Normalised, Recipe, Shape, Skim, Source, Syntax, Template, Value, ValueKey, normalise_in,
};
use crate::journal::{Journal, Ref};

const CACHE_BYTES: usize = 16 << 20;

/// What all texts with one skim key share. The atomics only make it `Send`: one connection owns it.
pub(super) struct Known {
    pub shape: Shape,
    /// Where the shape is in the journal. It is written only when a call needs it.
    place: AtomicU32,
    recipe: Recipe,
    variant: u64,
    /// With its scope in the upper half.
    last_binding: AtomicU64,
    depends_on_values: AtomicBool,
    /// Samples below this number are known to be taken.
    pub samples_taken: AtomicU32,
    pub is_safe_to_sample: OnceLock<bool>,
}

#[derive(Clone, Copy)]
pub struct LastBinding {
    pub binding: Ref,
    /// Stands for the role and the search path that it is for.
    pub scope: u32,
    /// It may not hold for another text of the shape.
    pub depends_on_values: bool,
}

struct Entry {
    known: Arc<Known>,
    /// The last of its texts that was skimmed, with that text's tags.
    template: Template,
    tags: TagPlaces,
    /// The entry of the other statement that followed it last. Applications tend to repeat themselves.
    next: usize,
}

/// For one database, since a fingerprint leaves that one's name out.
pub(super) struct Cache {
    database: String,
    entries: IndexMap<u64, Entry, RandomState>,
    bytes: usize,
}

/// A statement's text, read. Reuse one for its buffers; clone it to keep it with a prepared statement.
#[derive(Clone, Default)]
pub struct Text {
    pub(super) known: Option<Arc<Known>>,
    pub(super) skim: Skim,
    /// With the parameters of its last call, if it has had one.
    values: Vec<Value>,
    /// How many of those it has with no parameter.
    unbound_length: usize,
    pub(super) tags: TagPlaces,
    run: u32,
    /// Where it was in the cache. Only a guess at the next text rests on this.
    pub(super) entry: usize,
    /// The caller's note of where the text is from. Reading clears it.
    pub source: Option<(usize, i32)>,
}

impl Text {
    /// [`Class::Empty`] if nothing can be recorded.
    #[inline]
    pub fn class(&self) -> Class {
        self.known.as_ref().map_or(Class::Empty, |known| known.shape.class)
    }

    pub fn shape(&self) -> Option<&Shape> {
        self.known.as_ref().map(|known| &known.shape)
    }

    /// The run in which it was read: see [`Recorder::current_run`].
    #[inline]
    pub fn run(&self) -> u32 {
        self.run
    }

    /// What [`Text::set_last_binding`] was last given for any text of this shape, on this connection.
    #[inline]
    pub fn last_binding(&self) -> Option<LastBinding> {
        let known = self.known.as_ref()?;
        let (last, depends_on_values) = (known.last_binding.load(Relaxed), known.depends_on_values.load(Relaxed));
        Some(LastBinding { binding: Ref(last as u32).some()?, scope: (last >> 32) as u32, depends_on_values })
    }

    #[inline]
    pub fn set_last_binding(&self, last: LastBinding) {
        if let Some(known) = &self.known {
            known.last_binding.store(u64::from(last.binding.0) | u64::from(last.scope) << 32, Relaxed);
            known.depends_on_values.store(last.depends_on_values, Relaxed);
        }
    }

    /// Returns whether it held that already.
    #[inline(always)]
    fn hold(&mut self, known: &Arc<Known>) -> bool {
        let is_held = self.known.as_ref().is_some_and(|held| Arc::ptr_eq(held, known));
        if !is_held {
            self.known = Some(known.clone());
        }
        is_held
    }

    #[inline(always)]
    fn find_values(&mut self, known: &Known, bytes: &[u8], syntax: &Syntax, key: ValueKey) {
        self.skim.read_arrays(bytes, syntax, &known.recipe, key);
        known.recipe.unbound_values(&self.skim, key, &mut self.values);
        self.unbound_length = self.values.len();
    }

    #[inline(always)]
    pub(super) fn bind(&mut self, bound: impl Bound, key: ValueKey) {
        if let Some(known) = &self.known {
            known.recipe.bind(&self.skim, bound, key, &mut self.values, self.unbound_length);
        }
    }

    #[inline(always)]
    pub(super) fn values(&self) -> &[Value] {
        &self.values
    }
}

impl Recorder {
    /// Reads one statement into `text`. That is fastest if `text` held the statement that came before.
    #[inline(always)]
    pub fn read(&mut self, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) {
        self.current_run();
        (text.run, text.source) = (self.run, None);
        match &mut self.link {
            Some(link) => link.read(bytes, source, syntax, text),
            None => text.known = None,
        }
    }

    /// The text's shape in the current run's journal.
    #[inline(always)]
    pub fn shape(&self, text: &Text) -> Option<Ref> {
        let known = text.known.as_ref().filter(|_| text.run == self.run)?;
        Ref(known.place.load(Relaxed)).some().or_else(|| known.write(&self.link.as_ref()?.journal))
    }
}

impl Link {
    #[inline(always)]
    fn read(&mut self, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) {
        if self.fit(text.entry, bytes, source, syntax, text).is_none() {
            self.read_another(bytes, source, syntax, text);
        }
    }

    #[inline(always)]
    fn fit(&self, entry: usize, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) -> Option<()> {
        let (_, Entry { known, template, tags, .. }) = self.texts.entries.get_index(entry)?;
        let has_same_literals = template.fit(bytes, source, syntax, self.key, &mut text.skim.literals)?;
        if known.recipe.variant(&text.skim.literals) != known.variant {
            return None;
        }
        (text.entry, text.tags) = (entry, *tags);
        let was_held = text.hold(known);
        if !(was_held && has_same_literals) {
            text.find_values(known, bytes, syntax, self.key);
        }
        Some(())
    }

    #[inline(never)]
    fn read_another(&mut self, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) {
        // A text that did not fit has left some of its literals in place of the held one's.
        text.known = None;
        let last = text.entry;
        let guess = self.texts.entries.get_index(last).map(|(_, entry)| entry.next).filter(|&next| next != last);
        if guess.and_then(|next| self.fit(next, bytes, source, syntax, text)).is_some() {
            return;
        }
        self.skim(bytes, source, syntax, text);
        if let Some((_, before)) = self.texts.entries.get_index_mut(last).filter(|_| text.entry != last) {
            before.next = text.entry;
        }
    }

    fn skim(&mut self, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) {
        text.skim.read(bytes, source, syntax, self.key);
        text.entry = self.texts.find(&text.skim, |database| normalise_in(database, bytes, source, syntax));
        let entry = &mut self.texts.entries[text.entry];
        let has_tags = text.skim.comments_key != 0 && entry.known.shape.class.is_recorded();
        text.tags =
            if has_tags { self.tags.find(&self.journal, bytes, syntax, &text.skim) } else { TagPlaces::default() };
        self.texts.bytes -= entry.template.bytes();
        entry.template.keep(bytes, source, syntax, &text.skim);
        self.texts.bytes += entry.template.bytes();
        entry.tags = text.tags;
        text.hold(&entry.known);
        text.find_values(&entry.known, bytes, syntax, self.key);
    }
}

impl Known {
    #[cold]
    fn write(&self, journal: &Journal) -> Option<Ref> {
        let place = self.shape.class.is_recorded().then(|| journal.intern(&self.shape))??;
        self.place.store(place.0, Relaxed);
        Some(place)
    }
}

impl Cache {
    pub fn new(database: &str) -> Cache {
        Cache { database: database.into(), entries: IndexMap::default(), bytes: 0 }
    }

    pub fn follow(&mut self, database: &str) {
        if self.database != database {
            *self = Cache::new(database);
        }
    }

    /// The entry for a text with this skim, which is made if there is none.
    #[inline(always)]
    fn find(&mut self, skim: &Skim, normalise: impl FnOnce(&str) -> Normalised) -> usize {
        if self.entries.len() >= CACHE_ENTRIES || self.bytes >= CACHE_BYTES {
            *self = Cache::new(&self.database);
        }
        let Some((first, _, Entry { known, .. })) = self.entries.get_full(&skim.key) else {
            return self.learn(skim.key, normalise(&self.database), skim);
        };
        let variant = known.recipe.variant(&skim.literals);
        if variant == known.variant {
            return first;
        }
        let key = skim.key ^ variant;
        self.entries.get_index_of(&key).unwrap_or_else(|| self.learn(key, normalise(&self.database), skim))
    }

    #[cold]
    fn learn(&mut self, key: u64, normalised: Normalised, skim: &Skim) -> usize {
        let Normalised { shape, recipe } = normalised;
        self.bytes += recipe.bytes() + shape.text.len() + size_of_val(&shape.slots[..]);
        let known = Arc::new(Known {
            place: AtomicU32::new(0),
            variant: recipe.variant(&skim.literals),
            recipe,
            last_binding: AtomicU64::new(0),
            depends_on_values: AtomicBool::new(false),
            samples_taken: AtomicU32::new(0),
            is_safe_to_sample: OnceLock::new(),
            shape,
        });
        let (template, tags, next) = (Template::default(), TagPlaces::default(), self.entries.len());
        self.entries.insert_full(key, Entry { known, template, tags, next }).0
    }
}
