//! A project tracker's tables, and statements on them with no server.

mod fences;
mod functions;
mod history;
mod messages;
mod nesting;
mod policies;
mod survey;
mod writes;

use std::rc::Rc;

use super::{Analysis, Caller, History, Stage};
use crate::capture::{Fragment, Input, Normalised, Shape, Syntax, Value, ValueKey};
use crate::config::Config;
use crate::engine::Engine;
use crate::rules::Problem;
use crate::rules::testing::Shop;
use crate::schema::{Column, ForeignKey, RowSecurity, Table, TableKind};
use crate::statement::{BoundTable, Statement};

/// As in [`Shop`].
const TABLES: &[&str] = &[
    "priority: name varchar, weight integer",
    "member: tenant_id integer ?, email varchar, name varchar",
    "project: tenant_id integer, name varchar",
    "task: tenant_id integer, project_id bigint >project, parent_id bigint ?, status varchar, hours integer",
    "milestone: tenant_id integer, project_id bigint, name varchar",
    "note: task_id bigint >task, body varchar",
    "reaction: note_id bigint, emoji varchar",
    "api_key: tenant_id varchar, secret varchar !",
    "audit_event: tenant_id integer, action varchar",
];

const VIEWS: &[(&str, &str, &str)] = &[
    ("open_task", "id, owner, hours", "SELECT id, tenant_id, hours FROM task WHERE status = 'open'"),
    ("long_task", "id, owner, hours", "SELECT * FROM open_task WHERE hours > 2"),
    ("status_count", "status, n", "SELECT status, count(*) FROM task GROUP BY status"),
    ("first_task", "id, tenant_id", "SELECT id, tenant_id FROM task WHERE tenant_id = 1"),
    ("card", "id, tenant_id", "SELECT t.id, t.tenant_id FROM (task t JOIN project p ON ((p.id = t.project_id)))"),
];

const CONFIG: &str = "[[tenant]]\ncolumn = 'tenant_id'\nexcept = ['audit_event']\n\
    via = ['note.task_id', 'reaction.note_id -> note.id']\n";

const RAN: Caller = Caller { connection: 1, in_marked_test: true, stage: Stage::Ran };

#[derive(Clone)]
struct Tracker {
    shop: Shop,
    config: String,
    /// For each table with policies.
    security: Vec<RowSecurity>,
    parameters: Vec<Input>,
}

fn postgres() -> Tracker {
    Tracker::new(Engine::Postgres)
}

fn mysql() -> Tracker {
    Tracker::new(Engine::MySql)
}

fn both() -> [Tracker; 2] {
    [postgres(), mysql()]
}

impl Tracker {
    fn new(engine: Engine) -> Tracker {
        let shop = Shop { tables: Vec::new(), ..Shop::new(engine) };
        let shop = (TABLES.iter().fold(shop, |shop, table| shop.with_table(table)))
            .with_index("member", &["tenant_id", "email"], |index| index.unique = true)
            .changing("member", |member| member.columns[0].auto_increment = true)
            .changing("milestone", |milestone| {
                milestone.foreign_keys.push(ForeignKey {
                    columns: vec!["tenant_id".into(), "project_id".into()],
                    parent_schema: milestone.schema.clone(),
                    parent_table: "project".into(),
                    parent_columns: vec!["tenant_id".into(), "id".into()],
                    ..ForeignKey::default()
                })
            });
        let tracker = Tracker { shop, config: CONFIG.into(), security: Vec::new(), parameters: Vec::new() };
        VIEWS.iter().fold(tracker, |tracker, (name, columns, sql)| tracker.with_view(name, columns, sql))
    }

    fn with_view(mut self, name: &str, columns: &str, sql: &str) -> Tracker {
        self.shop.tables.push(Table {
            schema: self.shop.tables[0].schema.clone(),
            name: name.into(),
            kind: TableKind::View,
            columns: columns.split(", ").map(|name| Column { name: name.into(), ..Column::default() }).collect(),
            definition: Some(self.fragment(sql)),
            ..Table::default()
        });
        self
    }

    fn changing(self, table: &str, change: impl FnOnce(&mut Table)) -> Tracker {
        Tracker { shop: self.shop.changing(table, change), ..self }
    }

    /// Further keys of the `[[tenant]]` block.
    fn with(self, keys: &str) -> Tracker {
        Tracker { config: format!("{}{keys}\n", self.config), ..self }
    }

    fn configured(self, config: &str) -> Tracker {
        Tracker { config: format!("[[tenant]]\n{config}"), ..self }
    }

    fn binding(&self, parameters: &[Input]) -> Tracker {
        Tracker { parameters: parameters.to_vec(), ..self.clone() }
    }

    fn fragment(&self, sql: &str) -> Fragment {
        Fragment::of_statement(sql.as_bytes(), &Syntax::new(self.shop.server), ValueKey::default())
    }

    /// The tables that it names, those under its views, and those that their policies read.
    fn bind(&self, shape: &Shape, indirect: bool, bound: &mut Vec<BoundTable>) {
        let tokens = shape.tokens();
        for table in self.shop.tables.iter().filter(|table| tokens.iter().any(|token| token.text == table.name)) {
            if let Some(known) = bound.iter_mut().find(|known| *known.facts == *table) {
                known.indirect &= indirect;
                continue;
            }
            let row_security = if table.policies.is_empty() { Vec::new() } else { self.security.clone() };
            bound.push(BoundTable { indirect, row_security, ..BoundTable::named(Rc::new(table.clone())) });
            table.definition.iter().for_each(|sql| self.bind(&sql.shape, indirect, bound));
            table.policies.iter().flat_map(|policy| &policy.using).for_each(|sql| self.bind(&sql.shape, true, bound));
        }
    }

    fn statement(&self, sql: &str) -> (Statement, Vec<Value>) {
        let (shape, values) = Normalised::with_values(sql, &Syntax::new(self.shop.server), &self.parameters);
        let mut tables = Vec::new();
        self.bind(&shape, false, &mut tables);
        (crate::guard::on_big_stack(|| Statement::analyse(Rc::new(shape), tables, Vec::new())), values)
    }

    fn analysis(&self, statement: &Statement) -> Analysis {
        crate::guard::on_big_stack(|| Analysis::of(statement, &Config::parse(&self.config).unwrap().tenants))
    }

    fn call(&self, sql: &str, history: &mut History, caller: Caller) -> Vec<Problem> {
        let (statement, values) = self.statement(sql);
        self.analysis(&statement).judge(&values, history, caller)
    }

    fn problems(&self, sql: &str) -> Vec<Problem> {
        self.call(sql, &mut History::default(), RAN)
    }

    /// Each line is a statement. After ` => ` come its findings, if it has any, as [`summary`] writes them.
    #[track_caller]
    fn judges(&self, lines: &str) {
        self.plays(lines, |sql| self.problems(sql));
    }

    /// The same, as the calls of one test. Calls of one shape share an analysis, as in the audit.
    #[track_caller]
    fn judges_in_order(&self, lines: &str) {
        let (mut history, mut known) = (History::default(), Vec::<(Rc<Shape>, Analysis)>::new());
        self.plays(lines, |sql| {
            let (statement, values) = self.statement(sql);
            let place = known.iter().position(|(shape, _)| *shape == statement.shape).unwrap_or(known.len());
            known.extend((place == known.len()).then(|| (statement.shape.clone(), self.analysis(&statement))));
            known[place].1.judge(&values, &mut history, RAN)
        });
    }

    #[track_caller]
    fn plays(&self, lines: &str, mut judge: impl FnMut(&str) -> Vec<Problem>) {
        let mut wrong = Vec::new();
        for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (sql, wanted) = line.rsplit_once(" => ").unwrap_or((line, ""));
            let problems = judge(sql);
            if summary(&problems) != wanted {
                wrong.push(format!("{line}\n    got {:?}", Vec::from_iter(problems.iter().map(|own| &own.detail))));
            }
        }
        assert!(wrong.is_empty(), "on {:?}:\n{}", self.shop.server.engine, wrong.join("\n"));
    }
}

/// As in `note, task:truncate`, sorted. The usual code, `missing-predicate`, is left out.
fn summary(problems: &[Problem]) -> String {
    let named = |problem: &Problem| format!("{}:{}", problem.table.as_ref().unwrap().name, problem.code.unwrap());
    let mut names: Vec<_> = problems.iter().map(|problem| named(problem).replace(":missing-predicate", "")).collect();
    names.sort();
    names.join(", ")
}
