//! Keeps the server alive when a mapped journal is truncated, or its disk fails.
//!
//! Touching such a page is SIGBUS. The handler puts zeros in place of that whole mapping and lets the access go on.
//! A journal of zeros has no header, so its users find it damaged. Any other SIGBUS goes to the server's own handler.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

/// One mapping's addresses. The list only grows, and its entries are reused, so the handler needs no lock.
#[derive(Default)]
struct Entry {
    /// 0 while the entry is free.
    start: AtomicUsize,
    /// 0 until `start` is a mapping's.
    length: AtomicUsize,
    next: OnceLock<&'static Entry>,
}

static FIRST: Entry = Entry { start: AtomicUsize::new(0), length: AtomicUsize::new(0), next: OnceLock::new() };
static SERVERS_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// Covers a mapping. Drop it before the mapping.
pub(super) struct Cover(&'static Entry);

impl Cover {
    pub fn new(addresses: Range<usize>) -> Cover {
        SERVERS_HANDLER.get_or_init(install);
        let mut entry = &FIRST;
        while entry.start.compare_exchange(0, addresses.start, SeqCst, SeqCst).is_err() {
            entry = entry.next.get_or_init(|| Box::leak(Box::default()));
        }
        entry.length.store(addresses.len(), SeqCst);
        Cover(entry)
    }
}

impl Drop for Cover {
    fn drop(&mut self) {
        self.0.length.store(0, SeqCst);
        self.0.start.store(0, SeqCst);
    }
}

fn install() -> libc::sigaction {
    // SAFETY: all zeros is a valid action, with an empty mask. The handler has the signature that the flag asks for,
    // and stays loaded: PostgreSQL unloads no library, and the plugin is linked so that it cannot be unloaded.
    unsafe {
        let (mut ours, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (ours.sa_sigaction, ours.sa_flags) = (handle as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGBUS, &ours, &mut previous);
        previous
    }
}

/// The mapping that holds the address.
fn covering(address: usize) -> Option<(usize, usize)> {
    std::iter::successors(Some(&FIRST), |entry| entry.next.get().copied()).find_map(|entry| {
        let (start, length) = (entry.start.load(SeqCst), entry.length.load(SeqCst));
        (address.wrapping_sub(start) < length && entry.start.load(SeqCst) == start).then_some((start, length))
    })
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, PROT_READ, PROT_WRITE};
    // SAFETY: the kernel passes `info`, and each call here is a plain system call. The pages that are replaced are
    // those of a journal that this thread is using, and any bits are valid in them.
    unsafe {
        let is_fault = (*info).si_code > 0;
        if let Some((start, length)) = is_fault.then(|| covering((*info).si_addr().addr())).flatten() {
            let zeros = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
            if libc::mmap(start as *mut c_void, length, PROT_READ | PROT_WRITE, zeros, -1, 0) != MAP_FAILED {
                return;
            }
        }
        // A fault happens again when this returns, and a signal that was sent has to be sent again.
        libc::sigaction(signal, SERVERS_HANDLER.get().unwrap_or(&std::mem::zeroed()), std::ptr::null_mut());
        if !is_fault {
            libc::raise(signal);
        }
    }
}
