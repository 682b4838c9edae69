//! The journal's folder, which only the server's account can read: the current run, the one before it, and the
//! small files that are replaced whole.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Journal, JournalError, Loss, RunName};

const FIRST_RUN: &str = "default";
/// The lock is held for microseconds. A holder that was stopped must not hang the others.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

/// The server's settings that concern the store.
#[derive(Clone, Debug)]
pub struct ServerSettings {
    /// The setting `enabled`. A hook that leaves out a statement for it must note [`Loss::SwitchedOff`].
    pub enabled: bool,
    /// For the current run and the one before it together. It takes effect when a run starts.
    pub journal_bytes: u64,
    pub config_file: Option<PathBuf>,
}

impl ServerSettings {
    pub const DEFAULT_JOURNAL_MEGABYTES: u32 = 1024;
    pub const MAX_JOURNAL_MEGABYTES: u32 = 16 * 1024;
}

/// One for each process.
pub struct Store {
    folder: PathBuf,
    settings: Box<dyn Fn() -> ServerSettings + Send + Sync>,
    /// The process's threads share one mapping.
    current: Mutex<Option<Arc<Journal>>>,
}

/// Held, across all processes, to change runs, markers or the configuration. Calls never wait for it.
pub struct StoreLock(File);

impl Store {
    /// Touches no file until something is recorded or read.
    pub fn new(folder: PathBuf, settings: impl Fn() -> ServerSettings + Send + Sync + 'static) -> Store {
        Store { folder, settings: Box::new(settings), current: Mutex::new(None) }
    }

    pub fn settings(&self) -> ServerSettings {
        (self.settings)()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Opens a file of the folder, and makes it if it is missing.
    pub fn private_file(&self, name: &str) -> Result<File, JournalError> {
        let path = self.path(name);
        File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(&path)
            .map_err(JournalError::io(&path))
    }

    pub fn lock(&self) -> Result<StoreLock, JournalError> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).map_err(JournalError::io(&self.folder))?;
        let file = self.private_file("lock")?;
        if !Store::try_lock_within(&file, LOCK_PATIENCE) {
            return Err(JournalError::io(&self.path("lock"))(io::Error::other("another connection holds its lock")));
        }
        Ok(StoreLock(file))
    }

    pub fn try_lock_within(file: &File, patience: Duration) -> bool {
        let start = Instant::now();
        while file.try_lock().is_err() {
            if start.elapsed() >= patience {
                return false;
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        true
    }

    /// Writes a file of the folder so that a reader, or a crash, sees all of it or none.
    pub fn replace(
        &self,
        _lock: &StoreLock,
        name: &str,
        fill: impl FnOnce(&File) -> io::Result<()>,
    ) -> Result<(), JournalError> {
        let (draft, path) = (self.path("draft"), self.path(name));
        let _ = fs::remove_file(&draft);
        fill(&self.private_file("draft")?).and_then(|()| fs::rename(&draft, &path)).map_err(JournalError::io(&path))
    }

    /// The current run. The first connection to ask starts one.
    pub fn journal(&self) -> Result<Arc<Journal>, JournalError> {
        let known = self.cached().filter(|journal| !journal.is_superseded() && journal.is_whole());
        known.map_or_else(|| self.journal_under(&self.lock()?), Ok)
    }

    /// The current run, which stays so while the lock is held.
    pub fn journal_under(&self, lock: &StoreLock) -> Result<Arc<Journal>, JournalError> {
        let known = self.cached().filter(|journal| !journal.is_superseded());
        if let Some(journal) = known.clone().filter(|journal| journal.is_whole()) {
            return Ok(journal);
        }
        let number = lock.run_number();
        let has_runs = || {
            fs::read_dir(&self.folder)
                .is_ok_and(|mut all| all.any(|entry| entry.is_ok_and(|entry| is_of_a_run(&entry.path()))))
        };
        let is_missing_a_run = if number > 0 { !self.run_path(number).exists() } else { has_runs() };
        let journal = match number > 0 && self.run_path(number).exists() {
            true => self.share(self.open(number)?),
            false => self.create(lock, number + 1, FIRST_RUN)?,
        };
        // A run that somebody has started since lacks nothing of the one that was deleted.
        let deleted = known.filter(|known| known.is_deleted());
        if is_missing_a_run || (deleted.is_some() && journal.run_name().is_ok_and(|name| name == FIRST_RUN)) {
            journal.lose(Loss::Deleted, 0);
        }
        deleted.inspect(|deleted| deleted.supersede());
        Ok(journal)
    }

    /// The run before the current one. None if that is the first.
    pub fn previous_journal(&self) -> Result<Option<Journal>, JournalError> {
        let number = self.lock()?.run_number();
        (number > 1).then(|| Journal::open(&self.run_path(number - 1), None)).transpose()
    }

    /// Works on a damaged journal too, which is how one recovers.
    pub fn start_run(&self, name: &str) -> Result<Arc<Journal>, JournalError> {
        let lock = self.lock()?;
        let number = lock.run_number();
        let (kept, cached) = (self.run_path(number), self.cached());
        let ended = Journal::open(&kept, None);
        for entry in fs::read_dir(&self.folder).map_err(JournalError::io(&self.folder))?.flatten() {
            if is_of_a_run(&entry.path()) && entry.path() != kept {
                let _ = fs::remove_file(entry.path());
            }
        }
        let journal = match self.create(&lock, number + 1, name) {
            Err(JournalError::Io { source, .. }) if source.kind() == io::ErrorKind::StorageFull => {
                // The run that filled the disk makes room. Deleting it would free nothing while others have it mapped.
                let _ = File::options().write(true).open(&kept).and_then(|file| file.set_len(0));
                let _ = fs::remove_file(&kept);
                self.create(&lock, number + 1, name)
            }
            created => created,
        }?;
        cached.inspect(|ended| ended.supersede());
        match ended {
            Ok(ended) => ended.supersede(),
            Err(JournalError::Damaged(_)) => drop(Journal::supersede_damaged(&kept)),
            Err(_) => {}
        }
        Ok(journal)
    }

    /// Makes the current run incomplete. A journal that cannot be opened is so already.
    pub fn lose(&self, cause: Loss) {
        if let Ok(journal) = self.journal() {
            journal.lose(cause, u64::from(cause == Loss::Bug));
        }
    }

    fn cached(&self) -> Option<Arc<Journal>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn run_path(&self, number: u64) -> PathBuf {
        self.path(&run_file(number))
    }

    fn create(&self, lock: &StoreLock, number: u64, name: &str) -> Result<Arc<Journal>, JournalError> {
        self.replace(lock, &run_file(number), |file| Journal::initialise(file, self.settings().journal_bytes))?;
        let journal = self.open(number)?;
        // The name must be the first record, so no other thread may have the journal yet.
        journal.append(&RunName(name.to_owned()));
        lock.set_run_number(number, &self.folder)?;
        Ok(self.share(journal))
    }

    fn open(&self, number: u64) -> Result<Journal, JournalError> {
        Journal::open(&self.run_path(number), Some(self.run_path(number - 1)))
    }

    fn share(&self, journal: Journal) -> Arc<Journal> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).insert(Arc::new(journal)).clone()
    }
}

/// A journal, or the lock of one of its tests.
fn is_of_a_run(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind == "journal" || kind == "open")
}

fn run_file(number: u64) -> String {
    format!("run-{number}.journal")
}

/// The lock's file holds the current run's number, so that a deleted run is noticed.
impl StoreLock {
    fn run_number(&self) -> u64 {
        let mut digits = [0; 20];
        let whole = self.0.read_exact_at(&mut digits, 0).is_ok();
        str::from_utf8(&digits).ok().filter(|_| whole).and_then(|digits| digits.parse().ok()).unwrap_or(0)
    }

    fn set_run_number(&self, number: u64, folder: &Path) -> Result<(), JournalError> {
        self.0.write_all_at(format!("{number:020}").as_bytes(), 0).map_err(JournalError::io(folder))
    }
}
