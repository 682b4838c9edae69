//! Reads one table's facts from `information_schema`.

use query_audit_shared::capture::{Shape, Source, Syntax, normalise};
use query_audit_shared::engine::{Engine, Server};
use query_audit_shared::schema::{Column, ForeignKey, Index, IndexKey, Table, TableKind, TypeFamily};

use super::routines::RoutineReader;
use super::{Facts, TableId, names};
use crate::server::{Link, Row, SqlError};

pub struct Reader<'a> {
    pub link: &'a Link,
    pub server: Server,
    pub id: &'a TableId,
}

impl Reader<'_> {
    /// None if there is no such table.
    pub fn read(&self) -> Result<Option<Facts>, SqlError> {
        let Some([kind, options]) = self.select("table_type, create_options", "tables", "")?.pop() else {
            return Ok(None);
        };
        let (mut table, mut query, mut triggers) = (self.id.table(TableKind::Table), None, Vec::new());
        table.columns = self.columns()?;
        match kind.as_str() {
            "VIEW" => (table.kind, query) = (TableKind::View, self.query_of_view()?),
            "SEQUENCE" => table.kind = TableKind::Opaque,
            // MariaDB leaves out, with only a warning, what it cannot open.
            _ if table.columns.is_empty() => return Err(SqlError::ours("the table cannot be opened")),
            _ => {
                (table.indexes, table.foreign_keys) = (self.indexes()?, self.foreign_keys()?);
                let Reader { link, server, id } = *self;
                triggers = RoutineReader { link, server, database: &id.database }.triggers(&id.name)?;
            }
        }
        if options.contains("partitioned") {
            table.partitioned_by = self.partition_columns(&table)?;
        }
        let reads = query.iter().flat_map(|query| names::tables_used(&self.shape(query).tokens())).collect();
        Ok(Some(Facts { table, reads, query, triggers }))
    }

    fn select<const N: usize>(&self, columns: &str, view: &str, rest: &str) -> Result<Vec<[String; N]>, SqlError> {
        let [database, name] = [&self.id.database, &self.id.name].map(|name| literal(name));
        let rows = self.link.run(&format!(
            "SELECT {columns} FROM information_schema.{view} WHERE table_schema = {database} AND table_name = {name} {rest}"
        ))?;
        let cells = |row: Row| row.try_into().map_err(|_| SqlError::ours(format!("{view} has unexpected columns")));
        rows.into_iter().map(cells).collect()
    }

    fn columns(&self) -> Result<Vec<Column>, SqlError> {
        let columns = "column_name, data_type, column_type, is_nullable, character_set_name, generation_expression, \
            column_default, extra";
        let rows = self.select(columns, "columns", "ORDER BY ordinal_position")?;
        let column = |[name, data_type, full_type, nullable, charset, expression, default, extra]: [String; 8]| {
            let family = family(&data_type, &full_type);
            Column {
                name,
                family,
                // Their full types list values.
                type_name: if matches!(family, TypeFamily::Enum | TypeFamily::Set) { data_type } else { full_type },
                nullable: nullable == "YES",
                charset: unless_empty(charset),
                generated_as: self.expression(expression),
                default: self.default(default, &extra),
                auto_increment: extra.contains("auto_increment"),
            }
        };
        Ok(rows.into_iter().map(column).collect())
    }

    fn indexes(&self) -> Result<Vec<Index>, SqlError> {
        let own =
            if self.server.engine == Engine::MariaDb { "'', ignored = 'YES'" } else { "expression, is_visible = 'NO'" };
        let columns = format!("index_name, index_type, non_unique, column_name, sub_part, collation, {own}");
        let rows: Vec<[String; 8]> = self.select(&columns, "statistics", "ORDER BY index_name, seq_in_index")?;
        let key = |[.., column, prefix, order, expression, _]: [String; 8]| IndexKey {
            column: unless_empty(column),
            expression: self.expression(expression),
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
        Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(index).collect())
    }

    fn foreign_keys(&self) -> Result<Vec<ForeignKey>, SqlError> {
        let columns =
            "constraint_name, referenced_table_schema, referenced_table_name, column_name, referenced_column_name";
        let rest = "AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position";
        let rows: Vec<[String; 5]> = self.select(columns, "key_column_usage", rest)?;
        let key = |rows: &[[String; 5]]| {
            let [name, parent_schema, parent_table, ..] = rows[0].clone();
            let (columns, parent_columns) = rows.iter().cloned().map(|[.., own, parents]| (own, parents)).unzip();
            ForeignKey { name, columns, parent_schema, parent_table, parent_columns, not_valid: false }
        };
        Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(key).collect())
    }

    fn partition_columns(&self, table: &Table) -> Result<Vec<String>, SqlError> {
        let rows = self.select("partition_expression, subpartition_expression", "partitions", "LIMIT 1")?;
        let tokens: Vec<_> = rows.iter().flat_map(|both: &[String; 2]| self.shape(&both.join(", ")).tokens()).collect();
        let is_named = |column: &&String| tokens.iter().any(|token| token.text.eq_ignore_ascii_case(column));
        Ok(table.columns.iter().map(|column| &column.name).filter(is_named).cloned().collect())
    }

    /// None if the account may not see it.
    fn query_of_view(&self) -> Result<Option<String>, SqlError> {
        Ok(self.select("view_definition", "views", "")?.pop().and_then(|[query]| unless_empty(query)))
    }

    fn expression(&self, mut text: String) -> Option<String> {
        if self.server.engine == Engine::MySql {
            // It shows the expression escaped once more, as if it were inside a string.
            text = text.split("\\\\").map(|part| part.replace("\\'", "'")).collect::<Vec<_>>().join("\\");
        }
        unless_empty(text).map(|text| self.shape(&text).text)
    }

    /// MySQL shows a constant as its bare value, and MariaDB as SQL.
    fn default(&self, text: String, extra: &str) -> Option<Shape> {
        let is_expression = match self.server.engine {
            Engine::MySql => extra.contains("DEFAULT_GENERATED"),
            _ => text.contains('(') && !text.starts_with('\''),
        };
        Some(self.shape(&format!("SELECT {}", self.expression(text).filter(|_| is_expression)?)))
    }

    fn shape(&self, text: &str) -> Shape {
        normalise(text.as_bytes(), Source::Client, &Syntax::new(self.server)).shape
    }
}

/// In hexadecimal, so that no name and no `sql_mode` can turn it into syntax.
pub(super) fn literal(text: &str) -> String {
    format!("_utf8mb3 x'{}'", text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>())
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
