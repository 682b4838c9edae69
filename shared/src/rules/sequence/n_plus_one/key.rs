//! What a column is as a key, and how it relates to another.

use std::cell::OnceCell;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use crate::schema::{Index, Table, TypeFamily};

/// How a parent's column relates to a child's, from the most to the least certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// The parent's row refers to the child's.
    ToOne,
    /// The child's rows refer to the parent's.
    ToMany,
    /// The child reads the parent's own row again.
    SameRow,
    /// The child reads the rows of the parent's table that refer to the same row.
    Siblings,
    /// The columns could match, but nothing says that they do.
    Guess,
}

/// A key for each column of one table, once they are asked for.
#[derive(Debug, Default)]
pub struct TableKeys(OnceCell<Vec<Rc<Key>>>);

impl TableKeys {
    pub(super) fn of(&self, table: &Rc<Table>) -> &[Rc<Key>] {
        self.0.get_or_init(|| table.columns.iter().map(|it| Rc::new(Key::new(table, &it.name, it.family))).collect())
    }
}

#[derive(Debug)]
pub struct Key {
    pub table: Rc<Table>,
    pub column: String,
    family: TypeFamily,
    /// It alone is the primary key.
    pub is_identity: bool,
    /// It is in a primary key, a unique index or a foreign key.
    pub is_declared: bool,
    /// It is that, or is named as undeclared keys are.
    pub(super) is_plausible: bool,
    is_unique: bool,
    target: Target,
    /// The table's name and the column's, in [`plain`] form.
    plain: (String, String),
    name: Name,
}

/// Hashes of a table's and a column's names in [`plain`] form, since each new series compares many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Name {
    table: u64,
    column: u64,
}

impl Name {
    fn new(table: &str, column: &str) -> Name {
        Name { table: xxh3_64(plain(table).as_bytes()), column: xxh3_64(plain(column).as_bytes()) }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Target {
    /// By a foreign key.
    Declared(Name),
    /// Any table: another column of the row says which.
    Polymorphic,
    /// It is named like `author_id`, and has no foreign key.
    Undeclared,
    None,
}

/// Makes `authorId` and `author_id` one.
fn plain(name: &str) -> String {
    let mut plain = name.to_ascii_lowercase();
    plain.retain(|letter| letter != '_');
    plain
}

/// The `author` of `author_id`, `authorId` or `AuthorID`, and nothing for `paid`.
fn stem(column: &str) -> Option<String> {
    let suffixes = ["_id", "_ID", "Id", "ID", "_uuid", "Uuid", "_pk"];
    suffixes.iter().find_map(|suffix| column.strip_suffix(suffix)).filter(|stem| !stem.is_empty()).map(plain)
}

pub fn is_named_like_key(column: &str) -> bool {
    stem(column).is_some()
}

/// It is in a primary key, a unique index or a foreign key.
pub fn is_key_column(table: &Table, column: &str) -> bool {
    unique_indexes_with(table, column).next().is_some()
        || table.foreign_keys.iter().flat_map(|key| &key.columns).any(|own| own == column)
}

/// A key column, or one named as undeclared keys are: `id`, `author_id` or `coupon_code`.
fn could_be_key(table: &Table, column: &str) -> bool {
    const NATURAL_KEYS: &[&str] = &["code", "email", "key", "number", "sku", "slug"];
    let name = plain(column);
    name == "id"
        || is_named_like_key(column)
        || NATURAL_KEYS.iter().any(|suffix| name.ends_with(suffix))
        || is_key_column(table, column)
}

fn unique_indexes_with<'a>(table: &'a Table, column: &'a str) -> impl Iterator<Item = &'a Index> {
    let has = move |index: &&Index| index.keys.iter().any(|key| key.column.as_deref() == Some(column));
    table.indexes.iter().filter(|index| index.unique).filter(has)
}

/// Whether `categories` or `blogcategory` is the table of a `category`.
fn is_table_of(table: &str, entity: &str) -> bool {
    let plural = entity.strip_suffix('y').map(|root| format!("{root}ies"));
    let spellings = [Some(table), table.strip_suffix('s'), table.strip_suffix("es")];
    spellings.iter().flatten().any(|name| name.ends_with(entity)) || plural.is_some_and(|name| table.ends_with(&name))
}

impl Target {
    fn of(table: &Table, column: &str) -> Target {
        for key in &table.foreign_keys {
            if let Some((_, parent)) = key.columns.iter().zip(&key.parent_columns).find(|(own, _)| *own == column) {
                return Target::Declared(Name::new(&key.parent_table, parent));
            }
        }
        let Some(stem) = stem(column) else { return Target::None };
        // Django calls its pair `object_id` and `content_type_id`.
        let types = [format!("{stem}type"), format!("{stem}typeid"), "contenttypeid".to_owned()];
        let types = &types[..if stem == "object" { 3 } else { 2 }];
        let is_paired = table.columns.iter().any(|other| types.contains(&plain(&other.name)));
        if is_paired { Target::Polymorphic } else { Target::Undeclared }
    }
}

impl Key {
    fn new(table: &Rc<Table>, column: &str, family: TypeFamily) -> Key {
        let unique = || unique_indexes_with(table, column);
        // A view has no keys to show, but ORMs map it all the same.
        let is_identity = unique().any(|index| index.primary && index.keys.len() == 1)
            || (column.eq_ignore_ascii_case("id") && !table.indexes.iter().any(|index| index.primary));
        let target = Target::of(table, column);
        Key {
            table: table.clone(),
            column: column.to_owned(),
            family,
            is_identity,
            is_declared: is_key_column(table, column),
            is_plausible: could_be_key(table, column),
            is_unique: is_identity || unique().any(|index| index.keys.len() == 1),
            target,
            plain: (plain(&table.name), plain(column)),
            name: Name::new(&table.name, column),
        }
    }

    fn refers_to(&self, other: &Key) -> bool {
        let (table, column) = &other.plain;
        match &self.target {
            Target::Declared(parent) => *parent == other.name,
            _ if !other.is_unique => false,
            _ if self.name.table == other.name.table && self.is_identity => false,
            Target::Polymorphic => other.is_identity,
            Target::None if column == "id" => false,
            // Many schemas declare no foreign keys, and then names tell: `author_id` or `coupon_code`.
            Target::Undeclared | Target::None => {
                let entity = self.plain.1.strip_suffix(column.as_str()).filter(|entity| !entity.is_empty());
                let by_same_name =
                    other.is_identity && other.target == Target::Undeclared && self.name.column == other.name.column;
                self.name != other.name && (by_same_name || entity.is_some_and(|entity| is_table_of(table, entity)))
            }
        }
    }

    pub(super) fn relation_to(&self, wanted: &Key) -> Option<Relation> {
        let could_refer = |from: &Key, to: &Key| from.target == Target::Undeclared && to.is_identity;
        if self.name == wanted.name {
            let siblings = (self.target != Target::None).then_some(Relation::Siblings);
            if self.is_identity { Some(Relation::SameRow) } else { siblings }
        } else if self.refers_to(wanted) {
            Some(Relation::ToOne)
        } else if wanted.refers_to(self) {
            Some(Relation::ToMany)
        } else {
            let share_target = matches!(self.target, Target::Declared(..)) && self.target == wanted.target;
            let undeclared = self.family == wanted.family && (could_refer(self, wanted) || could_refer(wanted, self));
            (share_target || undeclared).then_some(Relation::Guess)
        }
    }
}
