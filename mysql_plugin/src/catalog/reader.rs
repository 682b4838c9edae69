//! Reads one table's facts from `information_schema`.

use query_audit_shared::capture::Syntax;
use query_audit_shared::engine::Server;
use query_audit_shared::introspect::{generated_names, mysql};
use query_audit_shared::schema::{ForeignKey, Table, TableKind};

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
        table.columns = mysql::columns(self.server, |list, view, order| self.select(list, view, order))?;
        match kind.as_str() {
            "VIEW" => (table.kind, query) = (TableKind::View, self.query_of_view()?),
            "SEQUENCE" => table.kind = TableKind::Opaque,
            // MariaDB leaves out, with only a warning, what it cannot open.
            _ if table.columns.is_empty() => return Err(SqlError::ours("the table cannot be opened")),
            _ => {
                table.indexes = mysql::indexes(self.server, |list, view, order| self.select(list, view, order))?;
                table.foreign_keys = self.foreign_keys()?;
                let Reader { link, server, id } = *self;
                triggers = RoutineReader { link, server, database: &id.database }.triggers(&id.name)?;
            }
        }
        if options.contains("partitioned") {
            table.partitioned_by = self.partition_columns(&table)?;
        }
        let used = |query: &String| names::tables_used(&mysql::shape(query, self.server).tokens(), self.server.engine);
        let reads = query.iter().flat_map(used).collect();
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
        let tokens: Vec<_> =
            rows.iter().flat_map(|both: &[String; 2]| mysql::shape(&both.join(", "), self.server).tokens()).collect();
        let is_named = |column: &&String| tokens.iter().any(|token| token.text.eq_ignore_ascii_case(column));
        Ok(table.columns.iter().map(|column| &column.name).filter(is_named).cloned().collect())
    }

    /// None if the account may not see it.
    fn query_of_view(&self) -> Result<Option<String>, SqlError> {
        let query = self.select("view_definition", "views", "")?.pop().filter(|[query]| !query.is_empty());
        Ok(query.map(|[query]| generated_names::view_query(&query, &Syntax::new(self.server))))
    }
}

/// In hexadecimal, so that no name and no `sql_mode` can turn it into syntax.
pub(super) fn literal(text: &str) -> String {
    format!("_utf8mb3 x'{}'", text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>())
}
