//! The journal's file, seen as atomic words.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};
use rustix::process::{Resource, getrlimit};

use super::bus_error::Cover;

pub(super) const WORD: usize = size_of::<u64>();

pub(super) struct Mapping {
    pub file: File,
    _cover: Cover,
    map: MmapRaw,
}

/// Every mapping has at least these words.
pub(super) const HEADER_WORDS: usize = 512;

impl Mapping {
    /// Maps more than the file holds, so that it can grow in place. Touch only words that are reserved.
    pub fn new(file: File, words: usize) -> io::Result<Mapping> {
        let map = MmapOptions::new().len(words.max(HEADER_WORDS) * WORD).map_raw(&file)?;
        Ok(Mapping { file, _cover: Cover::new(map.as_ptr().addr()..map.as_ptr().addr() + map.len()), map })
    }

    #[inline(always)]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`. Other processes write to it, which is
        // sound because every access, theirs and ours, is to an atomic word, and any bits are a valid word.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len() / WORD) }
    }

    /// The first words, with no check of bounds for a call to pay.
    #[inline(always)]
    pub fn header(&self) -> &[AtomicU64; HEADER_WORDS] {
        // SAFETY: as for `words`, and `new` maps that many.
        unsafe { &*self.map.as_ptr().cast() }
    }

    /// Stops counting these words as this process's memory. They stay in the file.
    pub fn release(&self, words: Range<usize>) {
        // SAFETY: on a shared mapping of a file, this advice changes no content: the next access maps the page again.
        // After a bus error it zeroes words, and any bits are a valid word.
        let _ = unsafe {
            self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, words.start * WORD, words.len() * WORD)
        };
    }
}

/// Puts real blocks behind these words. Without them, a store on a full disk would be SIGBUS.
pub(super) fn reserve(file: &File, words: Range<usize>) -> io::Result<()> {
    // Passing `ulimit -f` is a signal too.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| (words.end * WORD) as u64 > limit) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let (offset, length) = ((words.start * WORD) as libc::off_t, (words.len() * WORD) as libc::off_t);
    loop {
        // SAFETY: it takes no pointer, and the descriptor is open. Unlike the system call, it works on any file system.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset, length) } {
            0 => return Ok(()),
            libc::EINTR => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
}
