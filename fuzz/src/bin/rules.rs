//! The model and every rule: a script, a statement on each line, is recorded as a test and judged, with no panic.

#![no_main]

use std::sync::LazyLock;

use query_audit_fuzz::{Bench, everything_on, server_for};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    Bench::new(folder.path(), server_for(b"")).call("configure", &[&everything_on()]).unwrap();
    folder
});

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let mut bench = Bench::new(FOLDER.path(), server_for(script));
    bench.call("start_run", &["fuzz"]).unwrap();
    bench.call("begin_test", &["script"]).unwrap();
    bench.play(script);
    bench.call("end_test", &[]).unwrap();
});
