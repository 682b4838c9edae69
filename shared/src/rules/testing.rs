//! For tests of the model and the rules: a small shop's tables, and statements on them with no server.

use std::rc::Rc;

use crate::capture::{Input, Normalised, Syntax, Value};
use crate::engine::{Engine, Server};
use crate::schema::{Column, ForeignKey, Index, IndexKey, PlannerAnswer, Table, TableKind, TypeFamily};
use crate::statement::{BoundTable, Statement};

/// `table: column type, ...`. After a type: `?` nullable, `!` unique, `*` indexed, `>parent` a foreign key.
/// Each table's `id` is its primary key, and `shipments` also has an index on `(carrier, tracking_no)`.
const TABLES: &[&str] = &[
    "customers: email varchar !, name varchar, phone varchar ?, country varchar, is_active boolean, \
     referrer_id bigint ?, created_at timestamp *",
    "products: sku varchar !, name varchar *, barcode varchar *, price numeric *, stock integer, colours varchar, \
     lock_version integer",
    "orders: customer_id bigint * >customers, status varchar, total numeric, coupon_code varchar ?, \
     placed_at timestamp *",
    "order_items: order_id bigint * >orders, product_id bigint * >products, quantity integer",
    "coupons: code varchar !, percent_off integer",
    "shipments: order_id bigint * >orders, carrier varchar, tracking_no varchar",
    "reviews: product_id bigint * >products, author_id bigint >customers, rating integer, body text ?",
    "payments: order_ref varchar *, order_no numeric, amount numeric",
    "old_coupons: code varchar, percent_off integer",
];

#[derive(Clone)]
pub struct Shop {
    pub server: Server,
    pub tables: Vec<Table>,
    /// What PostgreSQL's planner is to have said.
    pub planner: Vec<PlannerAnswer>,
}

impl Shop {
    /// On PostgreSQL 16, MySQL 8.4 or MariaDB 10.11.
    pub fn new(engine: Engine) -> Shop {
        let version = match engine {
            Engine::Postgres => 160_004,
            Engine::MySql => 80_402,
            Engine::MariaDb => 101_109,
        };
        let shop = Shop { server: Server { engine, version }, tables: Vec::new(), planner: Vec::new() };
        let shop = TABLES.iter().fold(shop, |shop, table| shop.with_table(table));
        shop.with_index("shipments", &["carrier", "tracking_no"], |_| {})
    }

    /// Written like the shop's own.
    pub fn with_table(mut self, definition: &str) -> Shop {
        let (name, columns) = definition.split_once(": ").expect("a table's name");
        let schema = if self.server.engine.is_postgres() { "public" } else { "shop" }.to_owned();
        let mut table = Table { schema: schema.clone(), name: name.into(), ..Table::default() };
        table.indexes.push(Index { primary: true, unique: true, ..index(name, &["id"]) });
        for definition in ["id bigint"].into_iter().chain(columns.split(", ")) {
            let words: Vec<_> = definition.split(' ').collect();
            let (column, type_name, marks) = (words[0], words[1], &words[2..]);
            table.columns.push(Column {
                name: column.into(),
                family: family(type_name),
                type_name: type_name.into(),
                nullable: marks.contains(&"?"),
                ..Column::default()
            });
            if marks.contains(&"!") || marks.contains(&"*") {
                table.indexes.push(Index { unique: marks.contains(&"!"), ..index(name, &[column]) });
            }
            table.foreign_keys.extend(marks.iter().filter_map(|mark| mark.strip_prefix('>')).map(|parent| {
                ForeignKey {
                    name: format!("{name}_{column}_fkey"),
                    columns: vec![column.into()],
                    parent_schema: schema.clone(),
                    parent_table: parent.into(),
                    parent_columns: vec!["id".into()],
                    not_valid: false,
                }
            }));
        }
        self.tables.push(table);
        self
    }

    /// A key with a bracket in it is an expression.
    pub fn with_index(self, table: &str, keys: &[&str], adjust: impl FnOnce(&mut Index)) -> Shop {
        let mut index = index(table, keys);
        adjust(&mut index);
        self.changing(table, |table| table.indexes.push(index))
    }

    pub fn with_trigrams(self, table: &str, key: &str) -> Shop {
        self.with_index(table, &[key], |index| {
            index.method = "gin".into();
            index.keys[0].operator_class = Some("gin_trgm_ops".into());
        })
    }

    pub fn with_kind(self, table: &str, kind: TableKind) -> Shop {
        self.changing(table, |table| {
            table.kind = kind;
            table.indexes.retain(|_| kind == TableKind::Temporary);
        })
    }

    pub fn changing(mut self, table: &str, change: impl FnOnce(&mut Table)) -> Shop {
        change(self.tables.iter_mut().find(|known| known.name == table).expect("one of the shop's tables"));
        self
    }

    pub fn statement(&self, sql: &str) -> (Statement, Vec<Value>) {
        self.prepared(sql, &[])
    }

    /// It is given the tables that it names, and those with a foreign key to one of them as `only_refers`.
    pub fn prepared(&self, sql: &str, parameters: &[Input]) -> (Statement, Vec<Value>) {
        let (shape, values) = Normalised::with_values(sql, &Syntax::new(self.server), parameters);
        let tokens = shape.tokens();
        let is_named = |name: &str| tokens.iter().any(|token| token.text.eq_ignore_ascii_case(name));
        let tables = self.tables.iter().filter_map(|table| {
            let refers = || table.foreign_keys.iter().any(|key| is_named(&key.parent_table));
            let only_refers = !is_named(&table.name);
            (!only_refers || refers()).then(|| BoundTable { only_refers, ..BoundTable::named(Rc::new(table.clone())) })
        });
        let tables = tables.collect();
        (crate::guard::on_big_stack(|| Statement::analyse(Rc::new(shape), tables, self.planner.clone())), values)
    }
}

fn index(table: &str, keys: &[&str]) -> Index {
    let key = |key: &&str| match key.contains('(') {
        true => IndexKey { expression: Some((*key).into()), ..IndexKey::default() },
        false => IndexKey { column: Some((*key).into()), ..IndexKey::default() },
    };
    let name = format!("{table}_{}_idx", keys.join("_"));
    Index { name, method: "btree".into(), keys: keys.iter().map(key).collect(), ..Index::default() }
}

fn family(type_name: &str) -> TypeFamily {
    match type_name {
        "bigint" | "integer" => TypeFamily::Integer,
        "boolean" => TypeFamily::Boolean,
        "enum" => TypeFamily::Enum,
        "json" | "jsonb" => TypeFamily::Json,
        "numeric" => TypeFamily::Decimal,
        "set" => TypeFamily::Set,
        "text" | "varchar" => TypeFamily::Text,
        "timestamp" | "timestamptz" => TypeFamily::Temporal,
        _ => TypeFamily::Other,
    }
}
