//! What the audit remembers or skips, to be quick, changes nothing that it finds.

use std::rc::Rc;

use proptest::prelude::*;
use proptest::sample::select;

use super::judge::Fault;
use super::occurrences::Occurrences;
use super::{Definitions, Request, Run, audit};
use crate::capture::{Fingerprint, Tags};
use crate::config::{Config, Configs, InForce};
use crate::engine::Engine;
use crate::journal::{
    Binding, Boundary, CallHead, Context, Databases, Definition, Journal, MarkerEvent, Outcome, Ref, ServerSettings,
    Store, TableUse, TestStart,
};
use crate::rules::testing::Shop;
use crate::rules::{self, Problem, Site};
use crate::seeded;

/// Each `#` stands for one of [`VALUES`].
const STATEMENTS: &[&str] = &[
    "SELECT id, customer_id FROM orders ORDER BY id LIMIT #",
    "SELECT * FROM orders LIMIT # OFFSET #",
    "SELECT name FROM customers WHERE id = #",
    "SELECT id FROM order_items WHERE order_id = #",
    "SELECT id FROM products WHERE name LIKE # LIMIT #",
    "SELECT id FROM orders WHERE total > 1 AND total > #",
    "SELECT id FROM orders WHERE lower(status) = # FOR UPDATE",
    "UPDATE products SET stock = # WHERE id = #",
    "DELETE FROM coupons WHERE 1 = #",
    "SELECT #",
];
const VALUES: &[&str] = &["0", "1", "2", "3", "5000", "4000000000", "NULL", "'%a'", "'a%'"];

#[derive(Clone, Debug)]
enum Event {
    /// A call for each of the values.
    Calls {
        database: &'static str,
        tag: Option<&'static str>,
        sql: &'static str,
        values: Vec<&'static str>,
        rows: u64,
    },
    Boundary(&'static str, Boundary),
    /// It may leave the test before it open.
    Begin {
        databases: &'static str,
        worker: Option<&'static str>,
        overlaps: bool,
    },
    /// Gives the latest test a configuration of its own.
    Configure,
    End,
    Reset(&'static str),
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let database = || select(&["shop", "shop", "stock"][..]);
    let tag = select(&[None, None, None, Some("tagged"), Some("worker:1")][..]);
    let calls = (database(), tag, select(STATEMENTS), prop::collection::vec(select(VALUES), 1..5), 0..5_u64);
    let begin = (select(&["shop", "s*"][..]), prop::option::of(Just("worker:1")), prop::bool::weighted(0.2));
    let boundary = select(&[Boundary::Begin, Boundary::Commit, Boundary::Rollback][..]);
    let event = prop_oneof![
        24 => calls.prop_map(|(database, tag, sql, values, rows)| Event::Calls { database, tag, sql, values, rows }),
        3 => (database(), boundary).prop_map(|(database, boundary)| Event::Boundary(database, boundary)),
        4 => begin.prop_map(|(databases, worker, overlaps)| Event::Begin { databases, worker, overlaps }),
        2 => Just(Event::Configure),
        2 => Just(Event::End),
        1 => database().prop_map(Event::Reset),
    ];
    prop::collection::vec(event, 10..40)
}

struct Writer<'a> {
    journal: &'a Journal,
    /// If not, each call has a context, a statement and tables of its own, so a reader can reuse nothing.
    shares: bool,
}

impl Writer<'_> {
    fn define(&self, definition: &impl Definition) -> Ref {
        if self.shares { self.journal.intern(definition) } else { self.journal.append(definition) }.unwrap()
    }

    fn context(&self, database: &str) -> Ref {
        self.define(&Context { database: database.into(), ..Context::default() })
    }

    fn call(&self, shop: &Shop, head: CallHead, sql: &str, rows: u64) {
        let (statement, values) = shop.statement(sql);
        let tables = statement.tables.iter().map(|bound| TableUse {
            facts: self.define(&*bound.facts),
            visible: true,
            only_refers: bound.only_refers,
            ..TableUse::default()
        });
        let shape = self.define(&*statement.shape);
        let statement = self.define(&Binding { shape, tables: tables.collect(), ..Binding::default() });
        let call = self.journal.append_call(&CallHead { statement, ..head }, &values).unwrap();
        self.journal.finish_call(call, Outcome::Rows(Some(rows)), 100);
    }
}

fn run_of(events: &[Event], shares: bool, toml: &str) -> Run {
    let (folder, shop) = (tempfile::tempdir().unwrap(), Shop::new(Engine::Postgres));
    let settings = || ServerSettings { enabled: true, journal_bytes: 16 << 20, config_file: None };
    let store = Store::new(folder.path().join("journal"), settings);
    let journal = store.journal().unwrap();
    let (writer, lock) = (Writer { journal: &journal, shares }, store.lock().unwrap());
    for (at, event) in events.iter().enumerate() {
        match *event {
            Event::Calls { database, tag, sql, ref values, rows } => {
                for value in values {
                    let tags = writer.define(&Tags { test: tag.map(str::to_owned), ..Tags::default() });
                    let (context, started_at) = (writer.context(database), at as i64);
                    let head = CallHead { context, tags, started_at, ..CallHead::default() };
                    writer.call(&shop, head, &sql.replace('#', value), rows);
                }
            }
            Event::Boundary(database, boundary) => journal.append_boundary(boundary, 0, writer.context(database)),
            Event::Begin { databases, worker, overlaps } => {
                let open = journal.open_tests().unwrap().into_iter().map(|(test, _)| test).filter(|_| overlaps);
                let start = TestStart {
                    name: format!("test {at}"),
                    databases: Databases::parse(databases),
                    account: String::new(),
                    worker_tag: worker.map(str::to_owned),
                };
                journal.append_marker(&lock, MarkerEvent::Begin(start), open.collect()).unwrap();
            }
            Event::Configure => {
                if let Some((test, _)) = journal.open_tests().unwrap().pop() {
                    let toml = "rules.offset-pagination.threshold = 1".to_owned();
                    journal.append_aside(&lock, MarkerEvent::Attach { test, toml }).unwrap();
                }
            }
            Event::End => _ = journal.append_marker(&lock, MarkerEvent::End, Vec::new()).unwrap(),
            Event::Reset(name) => _ = journal.append_aside(&lock, MarkerEvent::Reset(Databases::parse(name))).unwrap(),
        }
    }
    let in_force = InForce { databases: None, source: String::new(), config: Config::parse(toml).unwrap() };
    let mut run = Run::empty(shop.server, Configs { all: vec![Rc::new(in_force)], problem: None }, "shop");
    let request = Request { account: None, sees_samples: true, test: None, cancelled: &|| false };
    audit(&journal, &request, &mut Definitions::default(), &mut run).unwrap();
    run
}

const EVERY_CALL: &str = "scope = 'all'\n";

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn what_is_remembered_from_earlier_calls_changes_nothing(events in events()) {
        let [quick, plain] = [true, false].map(|shares| run_of(&events, shares, EVERY_CALL));
        let tests = |run: &Run| Vec::from_iter(run.tests().into_iter().map(|row| (row.test, row.calls, row.problem)));
        prop_assert_eq!(tests(&quick), tests(&plain));
        prop_assert_eq!(quick.test_findings(), plain.test_findings());
        prop_assert_eq!(quick.findings(), plain.findings());
    }

    #[test]
    fn a_rule_that_is_off_takes_only_its_own_findings_with_it(
        events in events(),
        off in prop::sample::subsequence(Vec::from_iter(rules::all().map(|rule| rule.id)), 40),
    ) {
        let toml = String::from_iter(off.iter().map(|rule| format!("rules.{rule}.severity = 'off'\n")));
        let found = |toml: &str| {
            let findings = run_of(&events, true, &format!("{EVERY_CALL}{toml}")).findings();
            Vec::from_iter(findings.into_iter().map(|row| (row.rule, row.id, row.occurrences)))
        };
        let mut others = found("");
        others.retain(|(rule, ..)| !off.contains(&&**rule));
        prop_assert_eq!(found(&toml), others);
    }

    #[test]
    fn an_echo_has_a_cause_of_the_same_statement_and_table(
        met in prop::collection::vec((0..4_usize, 0..2_usize, 0..3_u64, select(&[None, Some("a.py:1")][..])), 0..16),
    ) {
        let (shop, config) = (Shop::new(Engine::Postgres), Config::default());
        let (statement, mut occurrences) = (Rc::new(shop.statement("SELECT 1").0), Occurrences::default());
        for (rule, table, shape, origin) in met {
            let rule = ["join-type-mismatch", "missing-join-index", "correlated-subquery", "select-all"][rule];
            let problem = Problem { table: Some(Rc::new(shop.tables[table].clone())), ..Problem::default() };
            let fault = Fault::of_rule(rules::find(rule).unwrap(), &config, problem, "");
            let (statement, origin, fingerprint) = (statement.clone(), origin.map(Rc::from), Fingerprint(shape));
            occurrences.add(&Rc::new(fault), Some(&Site { statement, origin, started_at: 0, fingerprint }), 1, 0);
        }
        let all = || occurrences.0.iter().map(|(key, occurrence)| (key, &occurrence.fault));
        let roots = all().filter(|(key, fault)| !all().any(|(other, cause)| key.1 == other.1 && fault.is_echo_of(cause)));
        let roots = Vec::from_iter(roots.map(|(key, _)| key.clone()));
        occurrences.keep_root_causes();
        prop_assert_eq!(Vec::from_iter(occurrences.0.into_keys()), roots);
    }
}
