//! What the targets share: a server with no database behind it, which records statements and reads them back.

// The unit tests' shop names these by `crate::`.
use query_audit_shared::{capture, engine, guard, schema, statement};

#[allow(dead_code)]
#[path = "../../shared/src/rules/testing.rs"]
mod shop;

use std::path::Path;
use std::sync::Arc;

use capture::{Class, Source, Syntax};
use engine::{Engine, Server};
use query_audit_shared::journal::{Binding, Boundary, CallFlags, Context, Outcome, ServerSettings, Store, TableUse};
use query_audit_shared::recorder::{Recorder, Start, Text};
use query_audit_shared::rules;
use query_audit_shared::service::{Caller, Error, Service};
use query_audit_shared::views::VIEWS;
use shop::Shop;

const DATABASE: &str = "shop";
/// The shop has no tenant column, so two of its keys stand in.
const TENANTS: &str = r#"
[[tenant]]
column = "customer_id"
via = ["order_items.order_id", "shipments.order_id -> orders.id"]
allowed_functions = ["current_setting"]
one_tenant_per = "test"
trust_loaded_parents = true

[[tenant]]
column = "product_id"
"#;

/// The input's length chooses, so that a seed can be plain SQL.
pub fn server_for(input: &[u8]) -> Server {
    let (engine, version) =
        [(Engine::Postgres, 160_004), (Engine::MySql, 80_402), (Engine::MariaDb, 101_109)][input.len() % 3];
    Server { engine, version }
}

/// A configuration with every rule on, and enforced if it can be.
pub fn everything_on() -> String {
    let enforced: Vec<_> = rules::all().filter(|rule| rule.check.can_be_enforced()).map(|rule| rule.id).collect();
    let off = rules::all().filter(|rule| !rule.on_by_default);
    let sections: String = off.map(|rule| format!("[rules.{}]\nseverity = \"info\"\n", rule.id)).collect();
    format!("samples = 2\nenforce = {enforced:?}\n{sections}{TENANTS}")
}

pub struct Bench {
    pub store: Arc<Store>,
    service: Service,
    shop: Shop,
}

impl Bench {
    pub fn new(folder: &Path, server: Server) -> Bench {
        let settings = || ServerSettings { enabled: true, journal_bytes: 16 << 20, config_file: None };
        let store = Arc::new(Store::new(folder.to_owned(), settings));
        Bench { service: Service::new(store.clone()), store, shop: Shop::new(server.engine) }
    }

    fn caller(&self) -> Caller<'static> {
        Caller {
            server: self.shop.server,
            database: DATABASE.into(),
            account: "fuzzer".into(),
            is_administrator: true,
            is_reader: true,
            owns_database: true,
            cancelled: &|| false,
        }
    }

    pub fn call(&mut self, function: &str, arguments: &[&str]) -> Result<String, Error> {
        let arguments: Vec<_> = arguments.iter().map(|&argument| Some(argument.to_owned())).collect();
        self.service.call(function, &arguments, &self.caller())
    }

    pub fn count_rows(&mut self, view: usize) -> Result<usize, Error> {
        Ok(self.service.rows(VIEWS[view % VIEWS.len()].name, &self.caller())?.rows.count())
    }

    /// Records each line as a hook would. `{i}` repeats a line, with a number in its place.
    pub fn play(&self, script: &[u8]) {
        let mut connection = Recorder::new(self.store.clone());
        connection.set_context(Context { database: DATABASE.into(), ..Context::default() });
        let mut flags = CallFlags::default();
        for line in String::from_utf8_lossy(script).lines() {
            for number in 1..=if line.contains("{i}") { 6 } else { 1 } {
                self.send(&mut connection, &line.replace("{i}", &number.to_string()), &mut flags);
            }
        }
    }

    fn send(&self, recorder: &mut Recorder, sql: &str, flags: &mut CallFlags) {
        let (syntax, mut text) = (Syntax::new(self.shop.server), Text::default());
        recorder.read(sql.as_bytes(), Source::Client, &syntax, &mut text);
        let boundary = match text.class() {
            Class::Begin => Boundary::Begin,
            Class::Commit => Boundary::Commit,
            Class::Rollback => Boundary::Rollback,
            _ => return self.run(recorder, sql, &mut text, *flags),
        };
        flags.in_transaction = boundary == Boundary::Begin;
        recorder.boundary(boundary);
    }

    fn run(&self, recorder: &mut Recorder, sql: &str, text: &mut Text, flags: CallFlags) {
        let named = self.shop.tables.iter().filter(|table| sql.contains(&table.name));
        let facts = named.filter_map(|table| recorder.add_table(table));
        let tables = facts.map(|facts| TableUse { facts, visible: true, ..TableUse::default() }).collect();
        let binding = recorder.bind(text, Binding { tables, ..Binding::default() });
        let start = Start { flags, ..Start::default() };
        let Some(call) = recorder.begin(text, binding, &[0, 1, 2, 3][..], start) else {
            return;
        };
        if recorder.wants_sample(text) {
            recorder.sample(text, sql.as_bytes(), &Syntax::new(self.shop.server), Vec::new());
        }
        recorder.refusal(call);
        let outcomes = [Outcome::Rows(Some(1)), Outcome::Rows(Some(6)), Outcome::Rows(None), Outcome::Error(1062)];
        recorder.finish(call, outcomes[sql.len() % outcomes.len()], 100);
    }
}
