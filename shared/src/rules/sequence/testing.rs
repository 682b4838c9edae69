//! Plays scripts of SQL to a sequence rule, with no server.
//!
//! A script has a statement on each line. After ` -- ` it may say `rows=N`, `on=CONNECTION`, `ms=N`, `error=CODE`,
//! `line=N` (an origin tag), `in=N` (a trigger of the script's Nth line ran it), `serializable`, `unknown` (the
//! server gave no row count), and `xN`, which repeats it with `{i}` from 1 to N. Unless told, a call has as many rows
//! as its LIMIT, or else one. `WRAPPED` is a BEGIN that came before the test, `AUTOCOMMIT OFF` opens a transaction
//! without one, and `DISCONNECT` is a boundary.

use std::collections::HashMap;
use std::rc::Rc;

use proptest::prelude::*;
use proptest::sample::Index;

use crate::capture::{Class, Shape};
use crate::engine::Engine;
use crate::journal::{Boundary, CallFlags};
use crate::rules::testing::Shop;
use crate::rules::{Call, CallKind, Mutexes, Options, Rule, Severity, Sighting, Site, Watcher};
use crate::seeded;

pub fn shape(sql: &str) -> Rc<Shape> {
    Shop::new(Engine::Postgres).statement(sql).0.shape
}

pub struct Player {
    rule: &'static Rule,
    pub shop: Shop,
    pub options: Options,
    pub is_marked: bool,
}

impl Player {
    /// In a marked test, on the rule's first engine.
    pub fn new(rule: &'static Rule) -> Player {
        Player { rule, shop: Shop::new(rule.engines[0]), options: Options::defaults(rule), is_marked: true }
    }

    pub fn unmarked(self) -> Player {
        Player { is_marked: false, ..self }
    }

    pub fn with(self, change: impl FnOnce(Shop) -> Shop) -> Player {
        Player { shop: change(self.shop), ..self }
    }

    pub fn play(&self, script: &str) -> Vec<Sighting> {
        let make = |options| self.rule.check.watcher(options).expect("it is a sequence rule");
        let (found, open, mutexes) = Default::default();
        let mut run = Run { watcher: make(&self.options), found, open, mutexes };
        for (number, line) in script.lines().map(str::trim).filter(|line| !line.is_empty()).enumerate() {
            let (sql, notes) = line.split_once(" -- ").unwrap_or((line, ""));
            for i in 1..=note(notes, "x").unwrap_or(1) {
                run.send(self, number as u32 + 1, &sql.trim_end_matches(';').replace("{i}", &i.to_string()), notes);
            }
        }
        run.watcher.finish(self.is_marked, &mut run.found);
        run.found
    }

    /// Each sighting as `severity table`, sorted and without repeats.
    #[track_caller]
    pub fn finds(&self, script: &str, expected: &[&str]) {
        let name = |sighting: &Sighting| {
            let severity: Severity = sighting.problem.severity.unwrap_or(self.rule.severity);
            format!("{} {}", severity.name(), sighting.problem.table.as_ref().map_or("", |table| &table.name))
        };
        let mut found: Vec<_> = self.play(script).iter().map(name).collect();
        found.sort();
        found.dedup();
        assert_eq!(found, expected, "in:\n{script}");
    }

    #[track_caller]
    pub fn is_quiet(&self, script: &str) {
        self.finds(script, &[]);
    }

    #[track_caller]
    pub fn only(&self, script: &str) -> Sighting {
        let found = self.play(script);
        assert_eq!(found.len(), 1, "{:?} in:\n{script}", Vec::from_iter(found.iter().map(|it| &it.problem.detail)));
        found[0].clone()
    }
}

fn note(notes: &str, prefix: &str) -> Option<u64> {
    notes.split(' ').find_map(|word| word.strip_prefix(prefix)?.parse().ok())
}

struct Run {
    watcher: Box<dyn Watcher>,
    found: Vec<Sighting>,
    /// The connections that are in a transaction, and whether BEGIN opened it.
    open: HashMap<u32, bool>,
    mutexes: Mutexes,
}

impl Run {
    fn send(&mut self, player: &Player, id: u32, sql: &str, notes: &str) {
        let connection = note(notes, "on=").unwrap_or(1) as u32;
        let (statement, values) = player.shop.statement(sql);
        let boundary = match (sql, statement.shape.class) {
            ("WRAPPED" | "AUTOCOMMIT OFF", _) => return self.open.extend([(connection, sql == "WRAPPED")]),
            ("DISCONNECT", _) => Some(Boundary::Disconnect),
            (_, Class::Begin) => Some(Boundary::Begin),
            (_, Class::Commit) => Some(Boundary::Commit),
            (_, Class::Rollback) => Some(Boundary::Rollback),
            (_, Class::RollbackToSavepoint) => Some(Boundary::RollbackToSavepoint),
            _ => None,
        };
        if let Some(boundary) = boundary {
            match boundary {
                Boundary::Begin => _ = self.open.insert(connection, true),
                Boundary::RollbackToSavepoint => {}
                _ => _ = self.open.remove(&connection),
            }
            self.mutexes.boundary(connection, boundary);
            return self.watcher.boundary(connection, boundary, &mut self.found);
        }
        let kind = match note(notes, "in=") {
            Some(parent) => CallKind::Nested { parent: parent as u32 },
            None if statement.shape.class == Class::SchemaChange => CallKind::SchemaChange,
            None => CallKind::Direct,
        };
        let limit = statement
            .query
            .as_ref()
            .expect("a statement that parses")
            .root()
            .and_then(|root| root.limit_count(&values));
        let error = note(notes, "error=").map(|code| code as u32);
        let is_counted = error.is_none() && !notes.contains("unknown") && !matches!(kind, CallKind::Nested { .. });
        let origin = note(notes, "line=").map(|line| format!("views.py:{line}").into());
        let call = Call {
            id,
            kind,
            connection,
            site: &Site {
                fingerprint: statement.shape.fingerprint,
                statement: Rc::new(statement),
                origin,
                started_at: 0,
            },
            values: &values,
            rows: is_counted.then(|| note(notes, "rows=").or(limit).unwrap_or(1)),
            error,
            micros: note(notes, "ms=").unwrap_or(0) * 1000,
            flags: CallFlags {
                in_transaction: self.open.contains_key(&connection),
                after_begin: self.open.get(&connection) == Some(&true),
                prevents_lost_updates: notes.contains("serializable"),
            },
            in_marked_test: player.is_marked,
            holds_mutex: false,
        };
        self.watcher.call(&Call { holds_mutex: self.mutexes.follow(&call), ..call }, &mut self.found);
        if call.commits_implicitly() {
            self.open.entry(connection).and_modify(|after_begin| *after_begin = false);
        }
    }
}

#[test]
fn each_rule_finds_its_bad_example_and_not_its_good_one() {
    for &rule in super::RULES {
        for &engine in rule.engines {
            let player = Player::new(rule).with(|_| Shop::new(engine));
            assert!(!player.play(&as_script(rule.bad)).is_empty(), "{} misses its example on {engine:?}", rule.id);
            player.is_quiet(&as_script(rule.good));
        }
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_rule_that_heeds_no_plain_read_finds_the_same_among_them(
        reads in prop::collection::vec((any::<Index>(), any::<Index>()), 1..12),
        is_marked: bool,
    ) {
        let is_read = |line: &&str| line.starts_with("SELECT") && !line.contains(" FOR ") && !line.contains("--");
        let known = Vec::from_iter(super::RULES.iter().flat_map(|rule| rule.bad.lines()).filter(is_read));
        let heeds = |rule: &Rule| rule.check.watcher(&Options::defaults(rule)).is_some_and(|it| it.heeds_plain_reads());
        for &rule in super::RULES.iter().filter(|rule| !heeds(rule)) {
            let (player, alone) = (Player { is_marked, ..Player::new(rule) }, as_script(rule.bad));
            let mut among = Vec::from_iter(alone.lines());
            reads.iter().for_each(|(read, place)| among.insert(place.index(among.len() + 1), *read.get(&known)));
            let found = |script: &str| Vec::from_iter(player.play(script).into_iter().map(|it| (it.problem, it.occurrences)));
            prop_assert_eq!(found(&among.join("\n")), found(&alone));
        }
    }
}

/// Examples say what came of a call in words.
fn as_script(example: &str) -> String {
    const WORDS: &[(&str, &str)] = &[
        ("-- takes 2 seconds", "-- ms=2000"),
        ("-- fails", "-- error=1"),
        ("-- run by a trigger", "-- in=1"),
        ("-- returns 3 rows", "-- rows=3"),
    ];
    WORDS.iter().fold(example.to_owned(), |script, (words, notes)| script.replace(words, notes))
}
