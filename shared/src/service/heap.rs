//! Gives a large read's memory back. glibc would keep it for the reader's thread, so MySQL grew with each reader.

#[cfg(target_env = "gnu")]
pub(super) fn release_free_pages() {
    // SAFETY: it takes no pointer, locks what it changes, and touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(target_env = "gnu"))]
pub(super) fn release_free_pages() {}
