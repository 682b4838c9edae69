use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use super::record::Kind;
use super::*;
use crate::capture::Value;

fn store(folder: &Path, megabytes: u64) -> Store {
    Store::new(folder.join("journal"), move || ServerSettings {
        enabled: true,
        journal_bytes: megabytes << 20,
        config_file: None,
    })
}

/// The connection and the first value of each call.
fn calls(journal: &Journal) -> Vec<(u32, u64)> {
    let (mut place, mut calls) = (journal.start(), Vec::new());
    while place < journal.end() {
        let (record, next) = journal.read(place).unwrap();
        if let Record::Call(call) = record {
            calls.push((call.head.connection, call.values().next().unwrap().0));
        }
        place = next;
    }
    calls
}

fn append(journal: &Journal, connection: u32, number: u64) -> Option<Ref> {
    journal.append_call(&CallHead { connection, ..CallHead::default() }, &[Value(number); 3][..1 + number as usize % 3])
}

#[test]
fn racing_writers_lose_nothing_and_keep_their_order() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|threads| {
        for connection in 0..4 {
            let own_mapping = store(folder.path(), 64);
            threads.spawn(move || {
                let journal = own_mapping.journal().unwrap();
                (0..20_000).for_each(|number| assert!(append(&journal, connection, number).is_some()));
            });
        }
    });
    let all = calls(&store(folder.path(), 64).journal().unwrap());
    for connection in 0..4 {
        assert!(all.iter().filter(|call| call.0 == connection).map(|call| call.1).eq(0..20_000));
    }
}

#[test]
fn a_run_has_its_name_however_soon_another_thread_writes_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path(), 64);
    std::thread::scope(|threads| {
        let starter = threads.spawn(|| (0..200).all(|_| store.start_run("named").unwrap().run_name().is_ok()));
        while !starter.is_finished() {
            append(&store.journal().unwrap(), 1, 0);
        }
        assert!(starter.join().unwrap());
    });
}

#[test]
fn a_killed_writer_leaves_no_gap() {
    let folder = tempfile::tempdir().unwrap();
    let journal = store(folder.path(), 1).journal().unwrap();
    journal.claim(Kind::Call, 0, 9).unwrap();
    append(&journal, 1, 5);
    assert_eq!(calls(&journal), [(1, 5)]);
}

#[test]
fn a_full_journal_counts_what_it_drops_and_a_new_run_recovers() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path(), 1);
    let journal = store.journal().unwrap();
    let written = (0..20_000).filter_map(|number| append(&journal, 1, number)).count();
    let losses = journal.losses();
    assert_eq!((written as u64 + losses.dropped, losses.causes), (20_000, vec![Loss::Full]));
    assert_eq!(calls(&journal).len(), written);

    let next = store.start_run("next").unwrap();
    assert!(journal.is_superseded() && next.losses().causes.is_empty());
    assert_eq!(next.run_name().unwrap(), "next");
    assert!(store.path("run-1.journal").exists());
    (0..6000).for_each(|number| assert!(append(&next, 1, number).is_some()));
    assert!(!store.path("run-1.journal").exists(), "the run before gives up its space");
}

#[test]
fn a_definition_is_written_once_for_all_connections() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| store(folder.path(), 1).journal().unwrap());
    let context = Context { database: "shop".into(), ..Context::default() };
    let place = first.intern(&context).unwrap();
    assert_eq!((second.intern(&context), second.definition::<Context>(place).unwrap()), (Some(place), context));
    assert!(second.definition::<Binding>(place).is_err());
}

#[test]
fn only_the_servers_account_can_read_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = store(folder.path(), 1);
    store.journal().unwrap();
    for name in ["", "run-1.journal"] {
        assert_eq!(store.path(name).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_damaged_newer_or_deleted_journal_is_never_taken_for_an_empty_one() {
    type Harm = fn(&std::fs::File);
    let harms: [(Harm, &str); 3] = [
        (|file| file.set_len(4096).unwrap(), "damaged"),
        (|file| file.write_all_at(b"rubbish!", 0).unwrap(), "damaged"),
        (|file| file.write_all_at(&2_u64.to_ne_bytes(), 8).unwrap(), "newer"),
    ];
    for (harm, wanted) in harms {
        let folder = tempfile::tempdir().unwrap();
        store(folder.path(), 1).journal().unwrap();
        let store = store(folder.path(), 1);
        harm(&store.private_file("run-1.journal").unwrap());
        assert!(store.journal().err().unwrap().to_string().contains(wanted));
        assert!(store.start_run("again").unwrap().losses().causes.is_empty());

        std::fs::remove_file(store.path("run-2.journal")).unwrap();
        assert_eq!(store.journal().unwrap().losses().causes, [Loss::Deleted]);
    }
}
