use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use query_audit_shared::engine::Engine;

use super::*;
use crate::advise::testing::syntax;

const SHAPES: usize = 500;

fn report(version: &str) -> Report {
    let shape = |number| ShapeReport {
        fingerprint: format!("{number:016x}"),
        statement: version.into(),
        ..ShapeReport::default()
    };
    Report::new(syntax(Engine::Postgres).server, false, (0..SHAPES).map(shape).collect())
}

#[test]
#[ignore = "the process that the next test kills"]
fn save_until_killed() {
    let path = env::var("STATE").unwrap();
    [report("new"), report("old")].iter().cycle().take(10_000).for_each(|report| report.save(path.as_ref()).unwrap());
}

#[test]
fn the_state_is_whole_whenever_its_writer_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let (path, versions) = (folder.path().join("state.json"), [report("old"), report("new")]);
    for turn in 0..40 {
        fs::write(&path, versions[0].to_json()).unwrap();
        let written = || fs::metadata(&path).unwrap().modified().unwrap();
        let (before, mut saver) = (written(), Command::new(env::current_exe().unwrap()));
        saver.args(["--ignored", "save_until_killed"]).env("STATE", &path).stdout(Stdio::null());
        let mut saver = saver.spawn().unwrap();
        while written() == before {
            assert!(saver.try_wait().unwrap().is_none(), "it saved nothing");
            thread::sleep(Duration::from_micros(200));
        }
        thread::sleep(Duration::from_micros(700 * turn));
        saver.kill().unwrap();
        saver.wait().unwrap();
        assert!(versions.contains(&Report::load(&path).unwrap().unwrap()));
    }
}

#[test]
fn a_state_with_only_the_fixed_fields_opens() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let json = r#"{"format": 1, "interrupted": false, "shapes": [{"fingerprint": "ab", "outcome": "already-fast"}]}"#;
    fs::write(&file, format!("\u{feff}{json}\r\n")).unwrap();
    assert_eq!(Report::load(file.path()).unwrap().unwrap().shapes[0].outcome, Outcome::AlreadyFast);
    fs::write(&file, json.replace(": 1,", ": 2,")).unwrap();
    assert!(format!("{:#}", Report::load(file.path()).unwrap_err()).contains("newer"));
}
