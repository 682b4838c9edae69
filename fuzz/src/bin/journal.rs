//! The journal's reader and writer, on a real journal with some of its bytes overwritten. They may refuse it, but
//! must not die, hang or run out of memory, and `start_run` must recover.
//!
//! Each three bytes of the input are a place and what to put there.

#![no_main]

use std::sync::LazyLock;

use query_audit_fuzz::{Bench, everything_on, server_for};
use tempfile::TempDir;

const SCRIPT: &[u8] = b"BEGIN
    SELECT id, status FROM orders WHERE total IN (1, 2) LIMIT 6 /*file='a.py',line='3'*/
    SELECT name FROM customers WHERE id = {i}
    UPDATE coupons SET percent_off = 1 /*test='tagged'*/
    COMMIT
    CREATE INDEX ON coupons (code)";
/// The header's fields. What follows them, up to the first record, is the dictionary.
const HEADER_BYTES: usize = 128;

struct Original {
    folder: TempDir,
    bytes: Vec<u8>,
    /// The bytes that are worth overwriting: not the dictionary's empty entries, nor all the room for more records.
    places: Vec<usize>,
}

static ORIGINAL: LazyLock<Original> = LazyLock::new(|| {
    // A server catches a panic and says that the run is incomplete. One that nothing catches still ends the fuzzing.
    std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
    let folder = tempfile::tempdir().unwrap();
    let mut bench = Bench::new(folder.path(), server_for(b""));
    bench.call("configure", &[&everything_on()]).unwrap();
    bench.call("reset", &[]).unwrap();
    bench.call("begin_test", &["ended"]).unwrap();
    bench.play(SCRIPT);
    bench.call("end_test", &[]).unwrap();
    bench.call("begin_test", &["open"]).unwrap();

    let bytes = std::fs::read(bench.store.path("run-1.journal")).unwrap();
    let journal = bench.store.journal().unwrap();
    let records = journal.start().0 as usize * 8..journal.bytes_used() as usize + 64;
    let is_wanted = |at: &usize| *at < HEADER_BYTES || records.contains(at) || bytes[*at] != 0;
    Original { places: (0..bytes.len()).filter(is_wanted).collect(), bytes, folder }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Original { folder, bytes, places } = &*ORIGINAL;
    let mut damaged = bytes.clone();
    for &[low, high, byte] in input.as_chunks().0 {
        damaged[places[usize::from(u16::from_le_bytes([low, high])) % places.len()]] = byte;
    }
    std::fs::write(folder.path().join("run-1.journal"), damaged).unwrap();
    std::fs::write(folder.path().join("lock"), format!("{:020}", 1)).unwrap();

    let mut bench = Bench::new(folder.path(), server_for(b""));
    let _ = query_audit_shared::guard::contained(|| bench.play(b"SELECT name FROM customers WHERE id = 7"));
    let _ = bench.call("end_test", &[]);
    let _ = bench.count_rows(input.len());

    bench.call("start_run", &["recovered"]).unwrap();
    bench.play(b"SELECT name FROM customers WHERE id = 7");
    let refusal = bench.call("assert_clean", &[]).err();
    assert!(refusal.is_none_or(|refusal| !refusal.message.contains("incomplete")));
});
