//! The scripts that make the schema on MySQL and MariaDB, from the declarations and the hand-written parts in
//! `sql/mysql`; and the pages of JSON that their views turn into rows.

use serde_json::Value;

use super::{FUNCTIONS, Function, Rows, SAVED, VIEWS, View, find};
use crate::engine::Engine;
use crate::rows::{Cell, Column, ColumnType};

const TEMPLATE: &str = include_str!("../../../sql/mysql/schema.sql.in");

/// The plugin's loadable function. Its first argument is the name of one of [`FUNCTIONS`], or one of the two below.
pub const RAW_FUNCTION: &str = "query_audit_call";
/// With a view's name, gives the numbers of its pages as a JSON array.
pub const LIST_PAGES: &str = "pages";
/// With a view's name and one of those numbers, gives that page.
pub const READ_PAGE: &str = "page";

/// Larger pages are no faster, and the server holds each several times over.
const PAGE_BYTES: usize = 128 << 10;

/// Each page is a JSON array of rows, and each row an array of cells. None if a row does not fit in `packet_bytes`,
/// since the server would silently read that page as NULL.
pub fn pages(rows: Rows, packet_bytes: usize) -> Option<Vec<String>> {
    let mut pages = Vec::<String>::new();
    for cells in rows {
        let row = Value::from_iter(cells.into_iter().map(json)).to_string();
        match pages.last_mut() {
            Some(page) if page.len() + row.len() + 2 <= PAGE_BYTES.min(packet_bytes) => page.extend([",", &row]),
            _ if row.len() + 2 <= packet_bytes => pages.push(format!("[{row}")),
            _ => return None,
        }
    }
    Some(pages.into_iter().map(|page| page + "]").collect())
}

fn json(cell: Cell) -> Value {
    match cell {
        Cell::Null => Value::Null,
        Cell::Text(text) => text.into(),
        Cell::Integer(number) => number.into(),
        Cell::Float(number) => number.into(),
        Cell::Boolean(truth) => u8::from(truth).into(),
        Cell::Time(time) => time.as_microsecond().into(),
    }
}

/// The statements of a script.
pub fn statements(script: &str) -> impl Iterator<Item = &str> {
    script.trim_end().trim_end_matches(';').split(";\n\n")
}

/// What differs between the two servers' scripts.
struct Dialect {
    /// It compares by bytes, trailing spaces included.
    text: &'static str,
    /// Nothing runs as the definer, but a dump does not restore without one.
    definer: &'static str,
    saved_schema: &'static str,
    everyone: &'static str,
    access: &'static str,
    /// See [`ESCAPE_PROBE`].
    leaves_escapes: bool,
}

const MYSQL: Dialect = Dialect {
    text: "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin",
    definer: "DEFINER = CURRENT_USER",
    saved_schema: "query_audit_saved",
    everyone: "query_audit_admin, query_audit_reader",
    access: include_str!("../../../sql/mysql/mysql_access.sql.in"),
    leaves_escapes: false,
};

const MARIADB: Dialect = Dialect {
    text: "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin",
    definer: "DEFINER = `mariadb.sys`@localhost",
    saved_schema: "query_audit",
    everyone: "PUBLIC",
    access: include_str!("../../../sql/mysql/mariadb_access.sql.in"),
    leaves_escapes: false,
};

/// Gives 1 on an early MariaDB, such as 10.11.5, whose JSON_TABLE leaves a string's escapes in it.
pub const ESCAPE_PROBE: &str =
    "SELECT cell <> '\"' FROM JSON_TABLE(JSON_ARRAY('\"'), '$[*]' COLUMNS (cell TEXT PATH '$')) AS cells";

pub fn schema_script(engine: Engine, leaves_escapes: bool) -> String {
    let dialect = Dialect { leaves_escapes, ..if engine == Engine::MariaDb { MARIADB } else { MYSQL } };
    let saved = || SAVED.into_iter().filter_map(find);
    let declarations = (FUNCTIONS.iter().map(|function| dialect.function(function)))
        .chain(VIEWS.iter().map(|view| dialect.view(view)))
        .chain(saved().map(|view| dialect.saved_table(view)));
    let copies = SAVED.map(|name| {
        format!(
            "    DELETE FROM @SAVED@.saved_{name} WHERE run = this_run AND run_started_at = this_start;\n    \
             INSERT INTO @SAVED@.saved_{name} SELECT this_run, this_start, shown.* FROM query_audit.{name} AS shown;"
        )
    });
    TEMPLATE
        .replace("@ACCESS@", dialect.access.trim_end())
        .replace("@DECLARATIONS@", &declarations.collect::<Vec<_>>().join("\n\n"))
        .replace("@COPIES@", &copies.join("\n"))
        .replace("@GRANTS@", &dialect.grants().join("\n\n"))
        .replace("@SAVED@", dialect.saved_schema)
        .replace("@DEFINER@", dialect.definer)
        .replace("@TEXT@", dialect.text)
}

impl Dialect {
    fn function(&self, Function { name, parameters, .. }: &Function) -> String {
        let declared: Vec<_> = parameters.iter().map(|parameter| format!("\n    `{parameter}` @TEXT@")).collect();
        let passed: String = parameters.iter().map(|parameter| format!(", `{parameter}`")).collect();
        format!(
            "DROP FUNCTION IF EXISTS query_audit.{name};\n\n\
             CREATE @DEFINER@ FUNCTION query_audit.{name}({})\n\
             RETURNS @TEXT@ NO SQL SQL SECURITY INVOKER\n\
             RETURN {RAW_FUNCTION}('{name}'{passed});",
            declared.join(",")
        )
    }

    fn view(&self, view: &View) -> String {
        let (name, columns) = (view.name, (view.columns)());
        let shown = columns.iter().map(|Column { name, kind }| match kind {
            ColumnType::Time => format!("FROM_UNIXTIME(cells.`{name}` * 0.000001) AS `{name}`"),
            ColumnType::Text if self.leaves_escapes => {
                format!("JSON_VALUE(CONCAT('[\"', cells.`{name}`, '\"]'), '$[0]') AS `{name}`")
            }
            _ => format!("cells.`{name}`"),
        });
        let read = columns.iter().enumerate().map(|(at, column)| {
            format!("`{}` {} PATH '$[{at}]' ERROR ON ERROR", column.name, sql_type(column.kind, "BIGINT"))
        });
        format!(
            "-- One row per {about}.\n\
             CREATE OR REPLACE ALGORITHM = TEMPTABLE @DEFINER@ SQL SECURITY INVOKER\n\
             VIEW query_audit.{name} AS SELECT\n    {shown}\n\
             FROM JSON_TABLE(CONVERT({RAW_FUNCTION}('{LIST_PAGES}', '{name}') USING utf8mb4), '$[*]'\n    \
             COLUMNS (number INT PATH '$')) AS pages,\n\
             JSON_TABLE(CONVERT({RAW_FUNCTION}('{READ_PAGE}', '{name}', pages.number) USING utf8mb4), '$[*]' \
             COLUMNS (\n    {read})) AS cells;",
            about = view.about,
            shown = shown.collect::<Vec<_>>().join(",\n    "),
            read = read.collect::<Vec<_>>().join(",\n    "),
        )
    }

    fn saved_table(&self, view: &View) -> String {
        let declare = |column: &Column| format!(",\n    `{}` {}", column.name, sql_type(column.kind, "DATETIME(6)"));
        let (name, columns) = (view.name, (view.columns)().iter().map(declare).collect::<String>());
        let table = format!(
            "CREATE TABLE IF NOT EXISTS @SAVED@.saved_{name} (\n    run @TEXT@,\n    \
             run_started_at DATETIME(6){columns}) ENGINE = InnoDB;"
        );
        let alias = format!(
            "\n\nCREATE OR REPLACE @DEFINER@ SQL SECURITY INVOKER\n\
             VIEW query_audit.saved_{name} AS SELECT * FROM @SAVED@.saved_{name};"
        );
        if self.saves_elsewhere() { table + &alias } else { table }
    }

    fn grants(&self) -> Vec<String> {
        let everyone = self.everyone;
        let functions = FUNCTIONS.iter().map(|function| function.name).chain(["save_run"]);
        let functions = functions.map(|name| format!("GRANT EXECUTE ON FUNCTION query_audit.{name} TO {everyone};"));
        let views = VIEWS.iter().map(|view| format!("GRANT SELECT ON query_audit.{} TO {everyone};", view.name));
        let schemas = [self.saved_schema].into_iter().chain(self.saves_elsewhere().then_some("query_audit"));
        let tables = schemas.flat_map(|schema| SAVED.map(|name| format!("{schema}.saved_{name}"))).map(|table| {
            format!(
                "GRANT SELECT ON {table} TO query_audit_reader;\n\n\
                 GRANT SELECT, INSERT, DELETE ON {table} TO query_audit_admin;"
            )
        });
        functions.chain(views).chain(tables).collect()
    }

    fn saves_elsewhere(&self) -> bool {
        self.saved_schema != "query_audit"
    }
}

fn sql_type(kind: ColumnType, time: &'static str) -> &'static str {
    match kind {
        ColumnType::Text => "@TEXT@",
        ColumnType::Integer => "BIGINT",
        ColumnType::Float => "DOUBLE",
        ColumnType::Boolean => "BOOLEAN",
        ColumnType::Time => time,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_scripts_are_current() {
        for (engine, file) in [(Engine::MySql, "mysql.sql"), (Engine::MariaDb, "mariadb.sql")] {
            let path = format!("{}/../sql/mysql/{file}", env!("CARGO_MANIFEST_DIR"));
            if std::env::var_os("REGENERATE").is_some() {
                std::fs::write(&path, schema_script(engine, false)).unwrap();
            }
            assert!(
                std::fs::read_to_string(path).unwrap() == schema_script(engine, false),
                "run this test with REGENERATE=1"
            );
        }
    }

    #[test]
    fn pages_hold_every_row_and_fit_the_packet() {
        let rows = || Box::new((0..9).map(|number| vec![Cell::Integer(number), Cell::Boolean(true)]));
        for packet in 7..30 {
            let pages = pages(rows(), packet).unwrap();
            assert!(pages.iter().all(|page| page.len() <= packet));
            let read = pages.iter().flat_map(|page| serde_json::from_str::<Vec<[u64; 2]>>(page).unwrap());
            assert!(read.eq((0..9).map(|number| [number, 1])));
        }
        assert_eq!(pages(rows(), 6), None);
    }
}
