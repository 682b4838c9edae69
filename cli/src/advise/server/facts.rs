//! One table's columns and indexes, or a view's query.

use anyhow::Result;
use query_audit_shared::introspect::mysql;
use query_audit_shared::schema::{Column, Index, IndexKey, Table, TypeFamily};

use super::Session;
use crate::advise::sql::literal;

pub fn is_true(cell: &str) -> bool {
    matches!(cell, "t" | "1")
}

/// The condition that picks a table from PostgreSQL's `pg_class c`.
fn about(session: &Session, table: &Table) -> String {
    let [schema, name] = [&table.schema, &table.name].map(|name| literal(name, &session.syntax));
    format!("c.relname = {name} AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {schema})")
}

/// Its rows in a view of MySQL's `information_schema`.
fn described<const N: usize>(
    session: &mut Session,
    table: &Table,
    [list, view, order]: [&str; 3],
) -> Result<Vec<[String; N]>> {
    let [schema, name] = [&table.schema, &table.name].map(|name| literal(name, &session.syntax));
    session.select(&format!(
        "SELECT {list} FROM information_schema.{view} WHERE table_schema = {schema} AND table_name = {name} {order}"
    ))
}

pub fn definition(session: &mut Session, view: &Table) -> Result<String> {
    let rows: Vec<[String; 1]> = match session.engine().is_postgres() {
        true => session.select(&format!("SELECT pg_get_viewdef(c.oid) FROM pg_class c WHERE {}", about(session, view))),
        false => described(session, view, ["view_definition", "views", ""]),
    }?;
    Ok(rows.into_iter().flatten().collect::<String>().trim_end_matches(';').to_owned())
}

pub fn columns(session: &mut Session, table: &Table) -> Result<Vec<Column>> {
    if !session.engine().is_postgres() {
        return mysql::columns(session.syntax.server, |list, view, order| {
            described(session, table, [list, view, order])
        });
    }
    let rows = session.select(&format!(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
         WHERE {} AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        about(session, table)
    ))?;
    let column =
        |[name, type_name]: [String; 2]| Column { name, family: family(&type_name), type_name, ..Column::default() };
    Ok(rows.into_iter().map(column).collect())
}

/// Only the families that decide what kind of index a column of PostgreSQL's can have.
fn family(type_name: &str) -> TypeFamily {
    match () {
        () if type_name.ends_with("[]") => TypeFamily::Array,
        () if type_name.contains("json") => TypeFamily::Json,
        () if type_name.contains("char") || type_name.contains("text") => TypeFamily::Text,
        () => TypeFamily::Other,
    }
}

/// On PostgreSQL, only the whole and valid ones.
pub fn indexes(session: &mut Session, table: &Table) -> Result<Vec<Index>> {
    if !session.engine().is_postgres() {
        return mysql::indexes(session.syntax.server, |list, view, order| {
            described(session, table, [list, view, order])
        });
    }
    let rows: Vec<[String; 5]> = session.select(&format!(
        "SELECT x.relname, m.amname, i.indisunique, a.attname, pg_get_indexdef(x.oid, place + 1, true)
         FROM pg_class c JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid
         JOIN pg_am m ON m.oid = x.relam CROSS JOIN generate_series(0, i.indnkeyatts - 1) place
         LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[place]
         WHERE {} AND i.indisvalid AND i.indpred IS NULL ORDER BY 1, place",
        about(session, table)
    ))?;
    let key = |[.., column, expression]: &[String; 5]| IndexKey {
        column: (!column.is_empty()).then(|| column.clone()),
        expression: column.is_empty().then(|| expression.clone()),
        ..IndexKey::default()
    };
    let index = |rows: &[[String; 5]]| {
        let [name, method, unique, ..] = rows[0].clone();
        Index { name, method, unique: is_true(&unique), keys: rows.iter().map(key).collect(), ..Index::default() }
    };
    Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(index).collect())
}
