//! Which tables a `[[tenant]]` block protects, and what each of their columns tells of a row's tenant.

use std::rc::Rc;

use super::{ColumnName, Tenant, Via};
use crate::schema::{Column, ForeignKey, Index, Table, TableKind, TypeFamily};
use crate::statement::BoundTable;

/// A table's key, whose value decides the tenant of that row and of the rows that point at it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Key {
    pub schema: String,
    pub table: String,
    pub column: String,
}

/// What a column's values are. Two columns of one domain that are equal are in rows of one tenant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    Tenant,
    Key(Rc<Key>),
}

#[derive(Debug)]
pub(super) struct Protection {
    /// What findings name: for a partition, its root.
    pub table: Rc<Table>,
    pub tenant_column: Option<usize>,
    /// The columns that `via` names, each with its parent's key if that is known.
    pub via: Vec<(usize, Option<Rc<Key>>)>,
    /// The columns by which its own rows are known.
    pub keys: Vec<(usize, Rc<Key>)>,
    /// The columns of foreign keys that keep a row in its parent's tenant.
    pinned_parents: Vec<(usize, Rc<Key>)>,
}

pub(super) fn column_named(table: &Table, name: &str) -> Option<usize> {
    let exact = table.columns.iter().position(|column| column.name == name);
    exact.or_else(|| table.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase()))
}

pub(super) fn is_numeric(column: &Column) -> bool {
    matches!(column.family, TypeFamily::Boolean | TypeFamily::Integer | TypeFamily::Decimal)
}

pub(super) fn root_of(table: &Rc<Table>) -> Rc<Table> {
    let Some(name) = table.partition_of.clone() else { return table.clone() };
    let schema = table.partition_root_schema.as_ref().unwrap_or(&table.schema).clone();
    Rc::new(Table { schema, name, ..Table::clone(table) })
}

/// The columns of a unique index that covers every row, unless it has an expression.
pub(super) fn unique_columns(table: &Table, index: &Index) -> Option<Vec<usize>> {
    let columns = index.keys.iter().map(|key| column_named(table, key.column.as_ref()?));
    (index.unique && index.predicate.is_none() && !index.unusable).then(|| columns.collect())?
}

/// A partition's own index says nothing of the other partitions.
fn is_unique_alone(table: &Table, column: usize) -> bool {
    table.partition_of.is_none() && table.indexes.iter().any(|index| unique_columns(table, index) == Some(vec![column]))
}

impl Key {
    fn of(table: &Table, column: usize) -> Rc<Key> {
        let (schema, column) = (table.schema.clone(), table.columns[column].name.clone());
        Rc::new(Key { schema, table: table.name.clone(), column })
    }

    fn referenced_by(foreign_key: &ForeignKey, column: &str) -> Option<Rc<Key>> {
        let column = foreign_key.parent_columns.get(foreign_key.columns.iter().position(|own| own == column)?)?.clone();
        Some(Rc::new(Key {
            schema: foreign_key.parent_schema.clone(),
            table: foreign_key.parent_table.clone(),
            column,
        }))
    }

    /// What it goes by from one statement to the next, which may not know the other's tables.
    pub fn label(&self) -> Rc<str> {
        format!("{}.{}", self.table, self.column).to_lowercase().into()
    }
}

/// The column of `table` that the name means.
pub(super) fn column_in(table: &Table, name: &ColumnName) -> Option<usize> {
    column_named(table, &name.column).filter(|_| name.table.matches_table(table))
}

/// `child` has the `via` entry as that column. `others` are the tables of the statement.
pub(super) fn parent_key(via: &Via, child: &Table, column: usize, others: &[BoundTable]) -> Option<Rc<Key>> {
    let Some(parent) = &via.parent else {
        let declared = child.foreign_keys.iter().filter_map(|foreign_key| {
            Some((foreign_key.columns.len(), Key::referenced_by(foreign_key, &child.columns[column].name)?))
        });
        return declared.min_by_key(|(columns, _)| *columns).map(|(_, key)| key);
    };
    let bound = others.iter().map(|other| root_of(&other.facts));
    let bound = bound.filter_map(|table| Some(Key::of(&table, column_in(&table, parent)?)));
    bound.min_by_key(|key| key.schema != child.schema).or_else(|| {
        let (schema, table) = parent.table.text.rsplit_once('.').unwrap_or((&child.schema, &parent.table.text));
        Some(Rc::new(Key { schema: schema.into(), table: table.into(), column: parent.column.clone() }))
    })
}

impl Protection {
    /// `others` are the tables of the statement.
    pub fn of(tenant: &Tenant, facts: &Rc<Table>, others: &[BoundTable]) -> Option<Protection> {
        let table = root_of(facts);
        let (tenant_column, via) = (column_named(&table, &tenant.column), via_of(tenant, &table, others));
        let is_listed = tenant.tables.as_ref().is_none_or(|names| names.iter().any(|name| name.matches_table(&table)));
        let is_excepted = tenant.except.iter().any(|name| name.matches_table(&table));
        if table.kind == TableKind::View || is_excepted || (via.is_empty() && !(is_listed && tenant_column.is_some())) {
            return None;
        }
        let children = others.iter().flat_map(|other| via_of(tenant, &root_of(&other.facts), others));
        let referenced: Vec<_> = children.filter_map(|(_, parent)| parent).collect();
        let is_key = |(column, key): &(usize, Rc<Key>)| {
            let is_named =
                |via: &Via| via.parent.as_ref().is_some_and(|parent| column_in(&table, parent) == Some(*column));
            is_unique_alone(&table, *column) || referenced.contains(key) || tenant.via.iter().any(is_named)
        };
        let keys = (0..table.columns.len()).map(|column| (column, Key::of(&table, column))).filter(is_key).collect();
        let pinned_parents =
            table.foreign_keys.iter().filter_map(|key| pinned_parent(&table, key, tenant_column?, others)).collect();
        Some(Protection { table, tenant_column, via, keys, pinned_parents })
    }

    pub fn domains(&self, column: usize) -> Vec<Domain> {
        let parents = self.via.iter().filter_map(|(own, parent)| Some((*own, parent.clone()?)));
        let keys = self.keys.iter().chain(&self.pinned_parents).cloned().chain(parents);
        let keys = keys.filter(|(own, _)| *own == column).map(|(_, key)| Domain::Key(key));
        (self.tenant_column == Some(column)).then_some(Domain::Tenant).into_iter().chain(keys).collect()
    }

    /// What gives a new row its tenant: the tenant column or, with none, any of the `via` columns.
    pub fn owner_columns(&self) -> Vec<usize> {
        self.tenant_column.map_or_else(|| self.via.iter().map(|(column, _)| *column).collect(), |column| vec![column])
    }

    pub fn column_name(&self, column: usize) -> &str {
        &self.table.columns[column].name
    }
}

fn via_of(tenant: &Tenant, table: &Table, others: &[BoundTable]) -> Vec<(usize, Option<Rc<Key>>)> {
    let own = tenant.via.iter().filter_map(|via| Some((via, column_in(table, &via.child)?)));
    own.map(|(via, column)| (column, parent_key(via, table, column, others))).collect()
}

/// The other column of a foreign key that pairs the two tenant columns. The server checks the key only if the child's
/// tenant is not NULL, and the column finds the checked row only if the parent's is unique by itself.
fn pinned_parent(
    child: &Table,
    foreign_key: &ForeignKey,
    tenant_column: usize,
    others: &[BoundTable],
) -> Option<(usize, Rc<Key>)> {
    let tenant = &child.columns[tenant_column];
    let [own, other] = &foreign_key.columns[..] else { return None };
    let other = if *own == tenant.name { other } else { own };
    let key = Key::referenced_by(foreign_key, other)?;
    let pairs_tenants = Key::referenced_by(foreign_key, &tenant.name)?.column.eq_ignore_ascii_case(&tenant.name);
    let parent = &others.iter().find(|table| table.facts.schema == key.schema && table.facts.name == key.table)?.facts;
    let is_checked = !foreign_key.not_valid && !tenant.nullable;
    (pairs_tenants && is_checked && is_unique_alone(parent, column_named(parent, &key.column)?))
        .then_some((column_named(child, other)?, key))
}
