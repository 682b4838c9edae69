use proptest::prelude::*;

use super::*;
use crate::capture::tests::{fragments, mariadb, mysql, postgres};
use crate::capture::{Shape, Source, Syntax, Value};
use crate::journal::ServerSettings;

const NUMBERS: [&str; 7] = ["0", "1", "2", "345", "007", "1.5", "12345678901234567890"];
const STRINGS: [&str; 9] = ["''", "'a'", "'%b'", "'12'", "'{1,2}'", "'it''s'", r"'\'", r"'\''", "'\" /* '"];

fn store(folder: &tempfile::TempDir) -> Arc<Store> {
    let settings = || ServerSettings { enabled: true, journal_bytes: 256 << 20, config_file: None };
    Arc::new(Store::new(folder.path().to_owned(), settings))
}

/// All that a call's record takes from its text.
fn read(recorder: &mut Recorder, text: &mut Text, sql: &str, syntax: &Syntax) -> (Shape, Vec<Value>, Ref) {
    recorder.read(sql.as_bytes(), Source::Client, syntax, text);
    text.bind(&[sql.len() as i64, 1][..], recorder.value_key());
    (text.shape().unwrap().clone(), text.values().to_vec(), text.tags.own)
}

/// Reads them in turn on one connection, and each again in a way that no template can help with.
fn assert_templates_change_nothing(store: &Arc<Store>, texts: impl Iterator<Item = String>, syntax: &Syntax) {
    let ([mut guessing, mut skimming], mut text) = ([(); 2].map(|()| Recorder::new(store.clone())), Text::default());
    for sql in texts {
        let mut unguided = Text::default();
        unguided.entry = usize::MAX;
        let expected = read(&mut skimming, &mut unguided, &sql, syntax);
        assert_eq!(read(&mut guessing, &mut text, &sql, syntax), expected, "{sql}");
    }
}

fn filled(form: &str, choices: &[usize]) -> String {
    let mut parts = form.split('#');
    let first = parts.next().unwrap().to_owned();
    parts.zip(choices.iter().cycle()).fold(first, |sql, (part, choice)| match part.split_at_checked(1) {
        Some(("N", rest)) => sql + NUMBERS[choice % NUMBERS.len()] + rest,
        Some(("S", rest)) => sql + STRINGS[choice % STRINGS.len()] + rest,
        _ => sql + "#" + part,
    })
}

#[test]
fn a_text_is_read_the_same_whatever_came_before() {
    let usual = prop::sample::select(vec![
        "SELECT a FROM t WHERE b = #N AND c LIKE #S LIMIT #N",
        "SELECT a, b FROM t WHERE c IN (#N,#N) AND d > -#N ORDER BY #N",
        "SELECT a FROM t WHERE b = ANY (#S) AND c = $1 AND #N < $2",
        "UPDATE t SET a = #S, b = #N /*file=#S,line='3'*/",
        "COMMIT",
    ]);
    let form = prop_oneof![usual.prop_map(str::to_owned), fragments().prop_map(|parts| parts.concat())];
    let calls = prop::collection::vec((0..3_usize, prop::collection::vec(0..9_usize, 1..3)), 1..24);
    let folder = tempfile::tempdir().unwrap();
    let store = store(&folder);
    proptest!(crate::seeded(500), |(forms in prop::array::uniform3(form), calls in calls, engine in 0..4_usize)| {
        let syntax = [postgres(), mysql(), mariadb(), Syntax { ansi_quotes: true, ..mysql() }][engine];
        let texts = calls.iter().map(|(form, choices)| filled(&forms[*form], choices));
        assert_templates_change_nothing(&store, texts, &syntax);
    });
}

#[test]
fn statements_that_take_turns_are_not_skimmed_again() {
    let folder = tempfile::tempdir().unwrap();
    let (mut recorder, mut text) = (Recorder::new(store(&folder)), Text::default());
    for round in 0..4 {
        for table in ["a", "b", "c"] {
            text.skim.key = 0;
            let sql = format!("SELECT x FROM {table} WHERE id = {round} AND name = 'n{round}' AND rate < 0.5");
            read(&mut recorder, &mut text, &sql, &postgres());
            assert!(round < 2 || text.skim.key == 0, "{sql} was skimmed");
        }
    }
}
