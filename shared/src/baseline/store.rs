//! The baseline that the server holds, which outlives runs.
//!
//! Its file has three lines of JSON, so that each reader can stop once it has what it needs: a hash of the baseline,
//! the ids of its findings, and the baseline.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::rc::Rc;

use foldhash::HashSet;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::Baseline;
use crate::journal::{JournalError, Store};
use crate::rows::BaselineRow;

const FILE: &str = "baseline";

pub struct Loaded {
    hash: u64,
    pub ids: HashSet<u64>,
    pub baseline: Baseline,
}

/// None removes it.
pub fn set(store: &Store, baseline: Option<&Baseline>) -> Result<(), JournalError> {
    let (path, text) = (store.path(FILE), baseline.map(lines));
    let lock = store.lock()?;
    match text {
        Some(text) => store.replace(&lock, FILE, |mut file| file.write_all(text.as_bytes()))?,
        None => drop(if_found(fs::remove_file(&path)).map_err(JournalError::io(&path))?),
    }
    // Recorders need to know what `enforce` lets pass. If there is no journal to open, there are none.
    let _ = store.journal_under(&lock).inspect(|journal| journal.wake_recorders());
    Ok(())
}

fn lines(baseline: &Baseline) -> String {
    let ids: Vec<_> = baseline.findings.iter().filter_map(BaselineRow::number).collect();
    let json = serde_json::to_string(baseline).expect("every key is a string");
    format!("{}\n{ids:?}\n{json}\n", xxh3_64(json.as_bytes()))
}

/// Keeps `known` if that is still the one, so that `end_test` does not cost what the baseline does.
pub fn load(store: &Store, known: Option<Rc<Loaded>>) -> Result<Option<Rc<Loaded>>, JournalError> {
    let read = |mut file: Lines| {
        let hash = file.next()?;
        match known.filter(|known| known.hash == hash) {
            Some(known) => Ok(known),
            None => Ok(Rc::new(Loaded { hash, ids: file.next()?, baseline: file.next()? })),
        }
    };
    if_found(Lines::open(store).and_then(read)).map_err(JournalError::io(&store.path(FILE)))
}

/// Empty if there is no baseline, and also if it is damaged: the audit reports that.
pub fn acknowledged_ids(store: &Store) -> HashSet<u64> {
    Lines::open(store).and_then(|mut file| file.next::<u64>().and_then(|_| file.next())).unwrap_or_default()
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

struct Lines(BufReader<File>);

impl Lines {
    fn open(store: &Store) -> io::Result<Lines> {
        Ok(Lines(BufReader::new(File::open(store.path(FILE))?)))
    }

    fn next<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}
