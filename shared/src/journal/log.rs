//! One run's file: its header, and how records are appended and walked.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use serde::{Deserialize, Serialize};

use super::Loss;
use super::mapping::{HEADER_WORDS, Mapping, WORD, reserve};
use super::record::{Head, Kind};
use crate::capture::ValueKey;

const MAGIC: u64 = u64::from_le_bytes(*b"qaudit\0J");
const FORMAT: u64 = 1;

/// The header's words. The first five never change.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Magic,
    Format,
    Capacity,
    ValueKey,
    StartedAt,
    /// Rises when recorders must look at the store again: a new run began, or the configuration changed.
    Epoch,
    Superseded,
    Reserved,
    /// A record's start, at or before the end of the log. On a cache line apart from the words above.
    Tail,
    Connections,
    LastMarker,
    Dropped,
    LossCauses,
    FirstLoss,
    LastLoss,
}

pub(super) const DICTIONARY: Range<usize> = HEADER_WORDS..HEADER_WORDS + (1 << 16);
pub(super) const FIRST_RECORD: Ref = Ref(DICTIONARY.end as u32);
/// The file grows by 256 KiB at a time.
const EXTENT: usize = 1 << 15;
const CAPACITIES: Range<usize> = DICTIONARY.end + EXTENT..u32::MAX as usize;

/// A record's place: the index of its first word. 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ref(pub u32);

impl Ref {
    pub const NONE: Ref = Ref(0);

    pub fn some(self) -> Option<Ref> {
        (self != Ref::NONE).then_some(self)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("the journal at {} cannot be used: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("the journal is damaged at byte {0}")]
    Damaged(usize),
    #[error("the journal has format {0}, which is newer than this query_audit reads")]
    Newer(u64),
}

impl JournalError {
    pub(crate) fn at(place: Ref) -> JournalError {
        JournalError::Damaged(place.0 as usize * WORD)
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> JournalError {
        move |source| JournalError::Io { path: path.to_owned(), source }
    }
}

pub struct Journal {
    mapping: Mapping,
    /// Deleted when this run needs its space.
    previous: Option<PathBuf>,
}

impl Journal {
    /// Lays out a new, empty file.
    pub(super) fn initialise(file: &File, capacity_bytes: u64) -> io::Result<()> {
        let capacity = (capacity_bytes as usize / WORD).clamp(CAPACITIES.start, CAPACITIES.end - 1);
        let mut header = [0; Field::LastLoss as usize + 1];
        header[Field::Magic as usize] = MAGIC;
        header[Field::Format as usize] = FORMAT;
        header[Field::Capacity as usize] = capacity as u64;
        header[Field::ValueKey as usize] = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        header[Field::StartedAt as usize] = super::now() as u64;
        header[Field::Reserved as usize] = CAPACITIES.start as u64;
        header[Field::Tail as usize] = FIRST_RECORD.0.into();
        reserve(file, 0..CAPACITIES.start)?;
        file.write_all_at(header.map(u64::to_ne_bytes).as_flattened(), 0)
    }

    pub(super) fn open(path: &Path, previous: Option<PathBuf>) -> Result<Journal, JournalError> {
        let file = File::options().read(true).write(true).open(path).map_err(JournalError::io(path))?;
        let mut header = [[0; WORD]; Field::Tail as usize + 1];
        file.read_exact_at(header.as_flattened_mut(), 0).map_err(|_| JournalError::Damaged(0))?;
        // Read after the header: another process may be growing the file, and does so before it says so.
        let length = file.metadata().map_err(JournalError::io(path))?.len() as usize;
        let field = |field: Field| u64::from_ne_bytes(header[field as usize]);
        let (capacity, reserved) = (field(Field::Capacity) as usize, field(Field::Reserved) as usize);
        if field(Field::Magic) == MAGIC && field(Field::Format) > FORMAT {
            return Err(JournalError::Newer(field(Field::Format)));
        }
        if field(Field::Magic) != MAGIC
            || !CAPACITIES.contains(&capacity)
            || !(CAPACITIES.start..=capacity).contains(&reserved)
        {
            return Err(JournalError::Damaged(0));
        }
        if length / WORD < reserved {
            return Err(JournalError::Damaged(length));
        }
        let journal = Journal { mapping: Mapping::new(file, capacity).map_err(JournalError::io(path))?, previous };
        // It is never 0, so that recorders notice a header that has become zeros.
        journal.field(Field::Epoch).fetch_max(1, AcqRel);
        Ok(journal)
    }

    #[inline(always)]
    pub(super) fn field(&self, field: Field) -> &AtomicU64 {
        &self.mapping.header()[field as usize]
    }

    /// The words that have disk space behind them.
    #[inline(always)]
    pub(super) fn reserved(&self) -> &[AtomicU64] {
        let words = self.mapping.words();
        &words[..words.len().min(self.field(Field::Reserved).load(Acquire) as usize)]
    }

    /// The words of a record that this process claimed.
    #[inline(always)]
    pub(super) fn claimed<const WORDS: usize>(&self, place: Ref) -> Option<&[AtomicU64; WORDS]> {
        self.mapping.words().get(place.0 as usize..place.0 as usize + WORDS)?.try_into().ok()
    }

    /// Random, so it also tells one run from another.
    pub fn value_key(&self) -> ValueKey {
        ValueKey(self.field(Field::ValueKey).load(Relaxed))
    }

    pub fn started_at(&self) -> i64 {
        self.field(Field::StartedAt).load(Relaxed) as i64
    }

    #[inline(always)]
    pub fn epoch(&self) -> u64 {
        self.field(Field::Epoch).load(Acquire)
    }

    /// Makes every recorder look at the store again before its next call.
    pub fn wake_recorders(&self) {
        self.field(Field::Epoch).fetch_add(1, AcqRel);
    }

    pub(super) fn supersede(&self) {
        self.field(Field::Superseded).store(1, Release);
        // Not a count, which in a header of zeros could come back to what a recorder saw.
        self.field(Field::Epoch).store(super::now() as u64, Release);
    }

    /// The same, for a file that no longer opens. Connections that opened it earlier are still writing to it.
    pub(super) fn supersede_damaged(path: &Path) -> io::Result<()> {
        let (epoch, superseded) = (super::now() as u64, 1);
        let words = [epoch, superseded].map(u64::to_ne_bytes);
        File::options()
            .write(true)
            .open(path)?
            .write_all_at(words.as_flattened(), (Field::Epoch as usize * WORD) as u64)
    }

    pub fn is_superseded(&self) -> bool {
        self.field(Field::Superseded).load(Acquire) != 0
    }

    pub(super) fn is_deleted(&self) -> bool {
        self.mapping.file.metadata().is_ok_and(|file| file.nlink() == 0)
    }

    pub fn has_header(&self) -> bool {
        self.field(Field::Magic).load(Relaxed) == MAGIC
    }

    /// Its file has been neither deleted, cut short nor written over since it was opened.
    pub fn is_whole(&self) -> bool {
        let reserved = (self.reserved().len() * WORD) as u64;
        self.has_header() && self.mapping.file.metadata().is_ok_and(|file| file.nlink() > 0 && file.len() >= reserved)
    }

    /// A number for a connection that no other in this run has.
    pub fn new_connection(&self) -> u32 {
        self.field(Field::Connections).fetch_add(1, Relaxed) as u32 + 1
    }

    pub fn last_marker(&self) -> Ref {
        Ref(self.field(Field::LastMarker).load(Acquire) as u32)
    }

    pub(super) fn set_last_marker(&self, marker: Ref) {
        self.field(Field::LastMarker).store(marker.0.into(), Release);
    }

    pub fn start(&self) -> Ref {
        FIRST_RECORD
    }

    /// Past every record that was claimed before this call.
    pub fn end(&self) -> Ref {
        let mut at = self.field(Field::Tail).load(Acquire) as usize;
        while let Some(head) =
            self.reserved().get(at).map(|word| Head(word.load(Acquire))).filter(|head| head.words() > 0)
        {
            at += head.words();
        }
        Ref(at as u32)
    }

    pub fn bytes_used(&self) -> u64 {
        u64::from(self.end().0) * WORD as u64
    }

    /// Claims the words of a record. Readers skip it until its head is stored again with another state.
    #[inline(always)]
    pub(super) fn claim(&self, kind: Kind, flags: u16, words: usize) -> Option<(Ref, Head, &[AtomicU64])> {
        // A length that is too great for the head is too great for the file, so that head is never stored.
        let (head, mut at) = (Head::new(kind, flags, words), self.field(Field::Tail).load(Relaxed) as u32 as usize);
        loop {
            let end = at + words;
            let Some(record) = self.reserved().get(at..end) else {
                self.grow(end).map_err(|cause| self.lose(cause, 1)).ok()?;
                continue;
            };
            match record[0].compare_exchange(0, head.0, AcqRel, Acquire) {
                Ok(_) => {
                    self.field(Field::Tail).store(end as u64, Release);
                    return Some((Ref(at as u32), head, record));
                }
                Err(other) => at += Head(other).words().max(1),
            }
        }
    }

    #[cold]
    fn grow(&self, needed: usize) -> Result<(), Loss> {
        let (capacity, reserved) = (self.mapping.words().len(), self.reserved().len());
        let wanted = needed.next_multiple_of(EXTENT).min(capacity);
        if !self.has_header() {
            return Err(Loss::Unreachable);
        }
        if needed > capacity {
            return Err(Loss::Full);
        }
        if let Some(previous) = &self.previous
            && previous.metadata().is_ok_and(|file| file.len() as usize / WORD + wanted > capacity)
        {
            let _ = std::fs::remove_file(previous);
        }
        if wanted > reserved {
            reserve(&self.mapping.file, reserved..wanted).map_err(|_| Loss::NoSpace)?;
            self.field(Field::Reserved).fetch_max(wanted as u64, AcqRel);
            self.release(FIRST_RECORD..Ref(reserved as u32));
        }
        Ok(())
    }

    /// The head of the record at `place`, and all its words.
    #[inline]
    pub(super) fn record(&self, place: Ref) -> Result<(Head, &[AtomicU64]), JournalError> {
        let rest = self.reserved().get(place.0 as usize..).filter(|_| place >= FIRST_RECORD).unwrap_or_default();
        let head = Head(rest.first().map_or(0, |word| word.load(Acquire)));
        rest.get(..head.words())
            .filter(|words| !words.is_empty())
            .map(|words| (head, words))
            .ok_or_else(|| JournalError::at(place))
    }

    /// Call with what a reader or writer has passed, so that its memory does not follow the size of the log.
    pub fn release(&self, places: Range<Ref>) {
        self.mapping.release(places.start.0 as usize..(places.end.0 as usize).min(self.reserved().len()));
    }
}
