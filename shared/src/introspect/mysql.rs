//! MySQL's and MariaDB's version, `sql_mode` and `information_schema`.

use super::generated_names::column_name;
use crate::capture::{Shape, Source, Syntax, normalise};
use crate::engine::{Engine, Server};
use crate::schema::{Column, Index, IndexKey, TypeFamily};

/// Reads a version such as `8.4.2` or `10.11.19-MariaDB-0+deb12u1`, for [`Server::version`].
pub fn version(text: &str) -> Option<u32> {
    let mut numbers = text.split(['.', '-']).take(3).map(|number| number.parse::<u8>().ok());
    numbers.try_fold(0, |version, number| Some(version * 100 + u32::from(number?)))
}

pub fn syntax(sql_mode: &str, server: Server) -> Syntax {
    Syntax {
        backslash_escapes: !sql_mode.contains("NO_BACKSLASH_ESCAPES"),
        ansi_quotes: sql_mode.contains("ANSI_QUOTES"),
        pipes_as_concat: sql_mode.contains("PIPES_AS_CONCAT"),
        ..Syntax::new(server)
    }
}

/// Of SQL that the server wrote.
pub fn shape(text: &str, server: Server) -> Shape {
    normalise(text.as_bytes(), Source::Client, &Syntax::new(server)).shape
}

/// `select` is given a select list, a view of `information_schema` and an ORDER BY. It returns that view's rows about
/// one table, with NULL as the empty string.
pub fn columns<E>(
    server: Server,
    select: impl FnOnce(&str, &str, &str) -> Result<Vec<[String; 8]>, E>,
) -> Result<Vec<Column>, E> {
    let list = "column_name, data_type, column_type, is_nullable, character_set_name, generation_expression, \
        column_default, extra";
    let column = |[name, data_type, full_type, nullable, charset, generated, given, extra]: [String; 8]| {
        let family = family(&data_type, &full_type);
        Column {
            name: column_name(name, &Syntax::new(server)),
            family,
            // Their full types list values.
            type_name: if matches!(family, TypeFamily::Enum | TypeFamily::Set) { data_type } else { full_type },
            nullable: nullable == "YES",
            charset: unless_empty(charset),
            generated_as: expression(generated, server),
            default: default(given, &extra, server),
            auto_increment: extra.contains("auto_increment"),
            invisible: extra.contains("INVISIBLE"),
        }
    };
    Ok(select(list, "columns", "ORDER BY ordinal_position")?.into_iter().map(column).collect())
}

/// `select` is as for [`columns`].
pub fn indexes<E>(
    server: Server,
    select: impl FnOnce(&str, &str, &str) -> Result<Vec<[String; 8]>, E>,
) -> Result<Vec<Index>, E> {
    let own = if server.engine == Engine::MariaDb { "'', ignored = 'YES'" } else { "expression, is_visible = 'NO'" };
    let list = format!("index_name, index_type, non_unique, column_name, sub_part, collation, {own}");
    let key = |[.., column, prefix, order, indexed, _]: [String; 8]| IndexKey {
        column: unless_empty(column),
        expression: expression(indexed, server),
        prefix: prefix.parse().ok(),
        descending: order == "D",
        ..IndexKey::default()
    };
    let index = |rows: &[[String; 8]]| {
        let [name, method, non_unique, .., hidden] = &rows[0];
        Index {
            name: name.clone(),
            method: method.to_ascii_lowercase(),
            keys: rows.iter().cloned().map(key).collect(),
            primary: name == "PRIMARY",
            unique: non_unique == "0",
            unusable: hidden == "1",
            ..Index::default()
        }
    };
    let rows = select(&list, "statistics", "ORDER BY index_name, seq_in_index")?;
    Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(index).collect())
}

fn expression(mut text: String, server: Server) -> Option<String> {
    if server.engine == Engine::MySql {
        // It shows the expression escaped once more, as if it were inside a string.
        text = text.split("\\\\").map(|part| part.replace("\\'", "'")).collect::<Vec<_>>().join("\\");
    }
    unless_empty(text).map(|text| shape(&text, server).text)
}

/// MySQL shows a constant as its bare value, and MariaDB as SQL.
fn default(text: String, extra: &str, server: Server) -> Option<Shape> {
    let is_expression = match server.engine {
        Engine::MySql => extra.contains("DEFAULT_GENERATED"),
        _ => text.contains('(') && !text.starts_with('\''),
    };
    Some(shape(&format!("SELECT {}", expression(text, server).filter(|_| is_expression)?), server))
}

fn unless_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn family(data_type: &str, full_type: &str) -> TypeFamily {
    match data_type {
        _ if full_type.starts_with("tinyint(1)") || full_type == "bit(1)" => TypeFamily::Boolean,
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "bit" | "year" => TypeFamily::Integer,
        "decimal" | "float" | "double" => TypeFamily::Decimal,
        "char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext" => TypeFamily::Text,
        "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => TypeFamily::Binary,
        "date" | "time" | "datetime" | "timestamp" => TypeFamily::Temporal,
        "enum" => TypeFamily::Enum,
        "set" => TypeFamily::Set,
        "uuid" => TypeFamily::Uuid,
        "json" => TypeFamily::Json,
        _ => TypeFamily::Other,
    }
}
