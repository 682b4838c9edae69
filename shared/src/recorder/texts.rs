//! From a statement's bytes to its shape in the journal, lexing only what this connection has not met before.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::tags::TagPlaces;
use super::{CACHE_ENTRIES, Link, Recorder};
use crate::capture::{Class, Input, Normalised, Recipe, Shape, Skim, Source, Syntax, Value, ValueKey, normalise};
use crate::journal::{Journal, Ref};

const CACHE_BYTES: usize = 16 << 20;
/// A longer text is not copied to see whether the next is the same.
const REMEMBERED_BYTES: usize = 16 << 10;

/// What all texts with one skim key share. The atomics only make it `Send`: one connection owns it.
pub(super) struct Known {
    pub shape: Shape,
    /// Where the shape is in the journal. It is written only when a call needs it.
    place: AtomicU32,
    recipe: Recipe,
    variant: u64,
    /// With the role that it is for, in the upper half.
    last_binding: AtomicU64,
    /// Samples below this number are known to be taken.
    pub samples_taken: AtomicU32,
    pub is_safe_to_sample: OnceLock<bool>,
}

#[derive(Default)]
pub(super) struct Cache {
    known: HashMap<u64, Arc<Known>>,
    bytes: usize,
}

/// A statement's text, read. Reuse one for its buffers; clone it to keep it with a prepared statement.
#[derive(Clone, Default)]
pub struct Text {
    pub(super) known: Option<Arc<Known>>,
    skim: Skim,
    /// With the parameters of its last call, if it has had one.
    values: Vec<Value>,
    /// How many of those it has with no parameter.
    unbound_length: usize,
    pub(super) tags: TagPlaces,
    run: u32,
    bytes: Vec<u8>,
    read_as: Option<u64>,
    /// The caller's note of where the text is from. Reading another text clears it.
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

    /// What [`Text::set_last_binding`] was last given for any text of this shape, on this connection, if that was for `role`.
    #[inline]
    pub fn last_binding(&self, role: u32) -> Option<Ref> {
        let last = self.known.as_ref()?.last_binding.load(Relaxed);
        Ref(last as u32).some().filter(|_| (last >> 32) as u32 == role)
    }

    #[inline]
    pub fn set_last_binding(&self, binding: Option<Ref>, role: u32) {
        let last = u64::from(binding.unwrap_or_default().0) | u64::from(role) << 32;
        self.known.as_ref().inspect(|known| known.last_binding.store(last, Relaxed));
    }

    #[inline(always)]
    pub(super) fn bind(&mut self, parameter: impl Fn(usize, ValueKey, &mut Vec<Value>) -> Input, key: ValueKey) {
        if let Some(known) = &self.known {
            let values = (&mut self.values, self.unbound_length);
            known.recipe.bind(
                &self.skim,
                #[inline(always)]
                |number, items| parameter(number, key, items),
                key,
                values,
            );
        }
    }

    #[inline(always)]
    pub(super) fn values(&self) -> &[Value] {
        &self.values
    }
}

impl Recorder {
    /// Reads one statement into `text`. Reading the same bytes into it again costs only their comparison.
    #[inline(always)]
    pub fn read(&mut self, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) {
        if self.current_run() != Some(text.run) || text.read_as != Some(syntax.seed(source)) || text.bytes != bytes {
            self.read_anew(bytes, source, syntax, text);
        }
    }

    fn read_anew(&mut self, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) {
        (text.run, text.read_as, text.source) = (self.run, None, None);
        let Some(link) = &mut self.link else {
            text.known = None;
            return;
        };
        text.skim.read(bytes, source, syntax, link.key);
        link.find_shape(bytes, source, syntax, text);
        if let Some(known) = &text.known {
            text.skim.read_arrays(bytes, syntax, &known.recipe, link.key);
            known.recipe.unbound_values(&text.skim, link.key, &mut text.values);
            text.unbound_length = text.values.len();
        }
        text.tags = if text.skim.comments_key != 0 && text.class().is_recorded() {
            link.tags.find(&link.journal, bytes, syntax, &text.skim)
        } else {
            TagPlaces::default()
        };
        if bytes.len() <= REMEMBERED_BYTES {
            text.read_as = Some(syntax.seed(source));
            bytes.clone_into(&mut text.bytes);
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
    fn find_shape(&mut self, bytes: &[u8], source: Source, syntax: &Syntax, text: &mut Text) {
        let mut key = text.skim.key;
        let mut found = self.texts.known.get(&key);
        if let Some(first) = found {
            let variant = first.recipe.variant(&text.skim.literals);
            if variant != first.variant {
                key ^= variant;
                found = self.texts.known.get(&key);
            }
        }
        match (found, &text.known) {
            (Some(found), Some(held)) if Arc::ptr_eq(found, held) => {}
            (Some(found), _) => text.known = Some(found.clone()),
            (None, _) => text.known = Some(self.texts.learn(key, normalise(bytes, source, syntax), &text.skim)),
        }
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
    #[cold]
    fn learn(&mut self, key: u64, normalised: Normalised, skim: &Skim) -> Arc<Known> {
        let Normalised { shape, recipe } = normalised;
        if self.known.len() >= CACHE_ENTRIES || self.bytes >= CACHE_BYTES {
            self.known.clear();
            self.bytes = 0;
        }
        self.bytes += recipe.bytes() + shape.text.len() + size_of_val(&shape.slots[..]);
        let known = Arc::new(Known {
            place: AtomicU32::new(0),
            variant: recipe.variant(&skim.literals),
            recipe,
            last_binding: AtomicU64::new(0),
            samples_taken: AtomicU32::new(0),
            is_safe_to_sample: OnceLock::new(),
            shape,
        });
        self.known.insert(key, known.clone());
        known
    }
}
