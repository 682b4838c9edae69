//! The indexes that findings ask for, as SQL, and how a run's are merged.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::Problem;
use crate::capture::is_reserved;
use crate::engine::Engine;
use crate::schema::{Column, Table, TypeFamily};
use crate::statement::Statement;

/// PostgreSQL's limit. MySQL's is one more.
const MAX_NAME_BYTES: usize = 63;
/// InnoDB's keys hold 3,072 bytes: three columns of this many four-byte characters.
const MAX_KEY_CHARACTERS: u32 = 255;
pub const MAX_KEYS: usize = 3;

/// The indexes that one finding needs. An OR needs one for each arm.
#[derive(Clone, Debug, PartialEq)]
pub struct IndexAdvice(Vec<NewIndex>);

#[derive(Clone, Debug, PartialEq)]
pub struct NewIndex {
    engine: Engine,
    table: Rc<Table>,
    /// The table's name, as SQL.
    target: String,
    is_trigram: bool,
    /// In this order, but in any order within a group.
    groups: Vec<Vec<Key>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub sql: String,
    /// Its part of the index's name.
    pub label: String,
}

impl Key {
    pub fn column(column: &Column, engine: Engine) -> Key {
        let prefix = if needs_prefix(column, engine) { format!("({MAX_KEY_CHARACTERS})") } else { String::new() };
        Key { sql: quoted(&column.name, engine) + &prefix, label: column.name.clone() }
    }

    /// With an operator class or a direction.
    pub fn with(self, sql: &str, label: &str) -> Key {
        Key { sql: format!("{} {sql}", self.sql), label: format!("{}_{label}", self.label) }
    }
}

/// InnoDB indexes only the start of a long string.
pub fn needs_prefix(column: &Column, engine: Engine) -> bool {
    let length = column.type_name.split(['(', ')']).nth(1).and_then(|length| length.parse::<u32>().ok());
    let is_unbounded = ["text", "blob"].iter().any(|kind| column.type_name.contains(kind));
    !engine.is_postgres()
        && matches!(column.family, TypeFamily::Text | TypeFamily::Binary)
        && (is_unbounded || length.is_some_and(|length| length > MAX_KEY_CHARACTERS))
}

/// A name as SQL. Each server reserves words of its own, so only a name that can be none of them goes bare.
pub fn quoted(name: &str, engine: Engine) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    if is_plain && !is_reserved(name) && !RESERVED_BY_A_SERVER.contains(name) {
        return name.to_owned();
    }
    let quote = char::from(engine.name_quote()).to_string();
    format!("{quote}{}{quote}", name.replace(&quote, &quote.repeat(2)))
}

static RESERVED_BY_A_SERVER: LazyLock<foldhash::HashSet<&str>> =
    LazyLock::new(|| include_str!("reserved_words.txt").split_whitespace().collect());

/// A table's name as SQL, with its schema if the statement's connection needed that.
pub fn table_sql(statement: &Statement, table: &Rc<Table>) -> String {
    qualified(statement, table, &table.name)
}

/// The same for another object in the table's schema.
pub fn qualified(statement: &Statement, table: &Rc<Table>, name: &str) -> String {
    let engine = statement.shape.server.engine;
    let is_visible = statement.tables.iter().any(|bound| bound.visible && Rc::ptr_eq(&bound.facts, table));
    if is_visible {
        quoted(name, engine)
    } else {
        format!("{}.{}", quoted(&table.schema, engine), quoted(name, engine))
    }
}

impl NewIndex {
    /// A B-tree on the `equal` keys in any order, and then on the `ordered` ones.
    pub fn btree(statement: &Statement, table: &Rc<Table>, equal: Vec<Key>, ordered: Vec<Key>) -> NewIndex {
        let groups = [equal].into_iter().chain(ordered.into_iter().map(|key| vec![key]));
        NewIndex {
            engine: statement.shape.server.engine,
            table: table.clone(),
            target: table_sql(statement, table),
            is_trigram: false,
            groups: groups.filter(|group| !group.is_empty()).collect(),
        }
    }

    pub fn trigram(statement: &Statement, table: &Rc<Table>, key: Key) -> NewIndex {
        NewIndex {
            is_trigram: true,
            ..NewIndex::btree(statement, table, vec![key.with("gin_trgm_ops", "trgm")], Vec::new())
        }
    }

    fn definition(&self) -> String {
        let keys: Vec<_> = self.groups.iter().flatten().map(|key| key.sql.as_str()).collect();
        format!("{}{} ({})", self.target, if self.is_trigram { " USING gin" } else { "" }, keys.join(", "))
    }

    /// A name that is too long, or that `is_taken`, ends in a hash of the definition.
    fn name(&self, is_taken: impl Fn(&str) -> bool) -> String {
        let parts = [&self.table.name].into_iter().chain(self.groups.iter().flatten().map(|key| &key.label));
        let stem = parts.map(|part| part.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "_"));
        let stem = stem.collect::<Vec<_>>().join("_");
        let plain = format!("{stem}_idx");
        let exists = self.table.indexes.iter().any(|index| index.name.eq_ignore_ascii_case(&plain));
        if plain.len() <= MAX_NAME_BYTES && !exists && !is_taken(&plain) {
            return plain;
        }
        let suffix = format!("_{:06x}_idx", xxh3_64(self.definition().as_bytes()) >> 40);
        format!("{}{suffix}", &stem[..stem.floor_char_boundary(MAX_NAME_BYTES - suffix.len())])
    }

    /// Its `CREATE INDEX`, where it is not merged with others.
    pub fn statement(&self) -> String {
        self.sql(&self.name(|_| false))
    }

    fn sql(&self, name: &str) -> String {
        format!("CREATE INDEX {} ON {};", quoted(name, self.engine), self.definition())
    }

    /// Fixes as much of its own order as it takes to serve `other` too, if any order does.
    fn absorb(&mut self, other: &NewIndex) -> bool {
        let (mut rest, mut ordered) = (VecDeque::from(self.groups.clone()), Vec::new());
        for mut needed in other.groups.iter().cloned() {
            while !needed.is_empty() {
                let Some(group) = rest.pop_front() else { return false };
                let (shared, left): (Vec<_>, Vec<_>) = group.into_iter().partition(|key| needed.contains(key));
                needed.retain(|key| !shared.contains(key));
                if !left.is_empty() && !needed.is_empty() {
                    return false;
                }
                ordered.push(shared);
                if !left.is_empty() {
                    rest.push_front(left);
                }
            }
        }
        self.groups = ordered.into_iter().chain(rest).collect();
        true
    }
}

impl Problem {
    /// Its fix creates these indexes.
    pub fn with_indexes(self, indexes: Vec<NewIndex>) -> Problem {
        let mut problem = Problem { index: Some(IndexAdvice(indexes)), ..self };
        merge_index_advice(&mut [&mut problem]);
        problem
    }
}

/// Rewrites the fixes of a run's open findings, so that together they name the fewest indexes that serve them all.
pub fn merge_index_advice(problems: &mut [&mut Problem]) {
    let advice = problems.iter().enumerate().filter_map(|(place, problem)| Some((place, problem.index.as_ref()?)));
    let mut wanted: Vec<_> =
        advice.flat_map(|(place, advice)| advice.0.iter().map(move |index| (place, index))).collect();
    // The longest go first, since only they can serve the others.
    wanted.sort_by_cached_key(|(_, index)| (usize::MAX - index.groups.iter().flatten().count(), index.definition()));

    let (mut kept, mut by_table) = (Vec::<NewIndex>::new(), HashMap::<_, Vec<usize>>::new());
    let mut chosen = vec![Vec::new(); problems.len()];
    for (problem, index) in wanted {
        let siblings = by_table.entry((&index.target, index.is_trigram)).or_default();
        let server = siblings.iter().copied().find(|&sibling| kept[sibling].absorb(index)).unwrap_or_else(|| {
            siblings.push(kept.len());
            kept.push(index.clone());
            kept.len() - 1
        });
        if !chosen[problem].contains(&server) {
            chosen[problem].push(server);
        }
    }

    let mut names = std::collections::HashSet::new();
    let statements = kept.iter().map(|index| {
        let name = index.name(|name| names.contains(name));
        names.insert(name.clone());
        index.sql(&name)
    });
    let statements: Vec<_> = statements.collect();
    for (problem, chosen) in problems.iter_mut().zip(chosen).filter(|(_, chosen)| !chosen.is_empty()) {
        let extension =
            chosen.iter().any(|&index| kept[index].is_trigram).then_some("CREATE EXTENSION IF NOT EXISTS pg_trgm;");
        problem.fix = extension
            .into_iter()
            .chain(chosen.iter().map(|&index| statements[index].as_str()))
            .collect::<Vec<_>>()
            .join(" ");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Shop;

    /// Each index is `table: equal keys / ordered keys`.
    fn merged(shop: &Shop, indexes: &[&str]) -> Vec<String> {
        let problems = indexes.iter().map(|index| {
            let (table, keys) = index.split_once(": ").unwrap();
            let (statement, _) = shop.statement(&format!("SELECT 1 FROM {}", quoted(table, shop.server.engine)));
            let table = statement.user_tables().next().unwrap();
            let column = |name: &str| table.columns.iter().find(|column| column.name == name).unwrap();
            let (equal, ordered) = keys.split_once('/').unwrap_or((keys, ""));
            let [equal, ordered] = [equal, ordered].map(|names| {
                names.split_whitespace().map(|name| Key::column(column(name), shop.server.engine)).collect()
            });
            Problem::default().with_indexes(vec![NewIndex::btree(&statement, table, equal, ordered)])
        });
        let mut problems: Vec<_> = problems.collect();
        merge_index_advice(&mut problems.iter_mut().collect::<Vec<_>>());
        problems.into_iter().map(|problem| problem.fix).collect()
    }

    #[test]
    fn one_index_serves_every_finding_that_needs_a_prefix_of_it() {
        let wanted = [
            "orders: status",
            "orders: coupon_code status / total",
            "orders: status coupon_code",
            "orders: coupon_code",
        ];
        let wide = "CREATE INDEX orders_status_coupon_code_total_idx ON orders (status, coupon_code, total);";
        let narrow = "CREATE INDEX orders_coupon_code_idx ON orders (coupon_code);";
        let fixes = merged(&Shop::new(Engine::Postgres), &wanted[..3]);
        assert_eq!(fixes, [wide; 3]);
        let fixes = merged(&Shop::new(Engine::Postgres), &wanted);
        assert_eq!(fixes.iter().collect::<std::collections::HashSet<_>>().len(), 2);
        assert_ne!(fixes[0], fixes[3]);
        assert_eq!(
            merged(&Shop::new(Engine::Postgres), &["orders: status / coupon_code", "orders: coupon_code"])[1],
            narrow
        );
    }

    #[test]
    fn names_are_quoted_and_long_strings_get_a_prefix() {
        let shop = |engine| Shop::new(engine).with_table("Order: rank integer, Note text");
        let postgres = r#"CREATE INDEX order_rank_note_idx ON "Order" ("rank", "Note");"#;
        assert_eq!(merged(&shop(Engine::Postgres), &["Order: rank Note"]), [postgres]);
        let mysql = "CREATE INDEX order_rank_note_idx ON `Order` (`rank`, `Note`(255));";
        assert_eq!(merged(&shop(Engine::MySql), &["Order: rank Note"]), [mysql]);
    }

    #[test]
    fn names_fit_and_never_collide() {
        let long = "é".repeat(31);
        let shop = Shop::new(Engine::Postgres).with_table("a: b_c integer").with_table("a_b: c integer");
        let shop = shop.with_table(&format!("{long}: x integer, y integer"));
        let fixes =
            merged(&shop, &["a: b_c", "a_b: c", &format!("{long}: x"), &format!("{long}: y"), "orders: placed_at"]);
        let mut names: Vec<_> = fixes.iter().map(|fix| fix.split(' ').nth(2).unwrap().trim_matches('"')).collect();
        assert!(names.iter().all(|name| name.len() <= MAX_NAME_BYTES && *name != "orders_placed_at_idx"), "{names:?}");
        names.dedup();
        assert_eq!(names.len(), 5);
    }
}
