//! PostgreSQL's install script, from the declarations and the hand-written parts in `sql/postgres`.

use super::{Column, ColumnType, FUNCTIONS, SAVED, VIEWS, find};

const TEMPLATE: &str = include_str!("../../../sql/postgres/install.sql.in");

fn typed(columns: &[Column]) -> String {
    let declare = |column: &Column| {
        let kind = match column.kind {
            ColumnType::Text => "text",
            ColumnType::Integer => "bigint",
            ColumnType::Float => "double precision",
            ColumnType::Boolean => "boolean",
            ColumnType::Time => "timestamptz",
        };
        format!("\n    \"{}\" {kind}", column.name)
    };
    columns.iter().map(declare).collect::<Vec<_>>().join(",")
}

pub fn install_script() -> String {
    let functions = FUNCTIONS.iter().map(|function| {
        let parameters: Vec<_> = function.parameters.iter().map(|name| format!("{name} text")).collect();
        let (name, returns) = (function.name, if function.returns_json { "jsonb" } else { "text" });
        format!(
            "CREATE FUNCTION {name}({}) RETURNS {returns}\n    LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';\n",
            parameters.join(", ")
        )
    });
    let views = VIEWS.iter().map(|view| {
        let (name, about, columns) = (view.name, view.about, typed(&(view.columns)()));
        format!(
            "CREATE VIEW {name} AS SELECT * FROM view_rows('{name}') AS view_rows ({columns});\n\
             COMMENT ON VIEW {name} IS 'One row per {about}.';\n\
             GRANT SELECT ON {name} TO PUBLIC;\n"
        )
    });
    let tables = SAVED.into_iter().filter_map(find).map(|view| {
        let (name, columns) = (view.name, typed(&(view.columns)()));
        format!(
            "CREATE TABLE saved_{name} (\n    run text,\n    run_started_at timestamptz,{columns});\n\
             SELECT pg_catalog.pg_extension_config_dump('saved_{name}', '');\n\
             GRANT SELECT ON saved_{name} TO query_audit_reader;\n\
             GRANT SELECT, INSERT, DELETE ON saved_{name} TO query_audit_admin;\n"
        )
    });
    let copies = SAVED.map(|name| {
        format!(
            "    DELETE FROM query_audit.saved_{name} WHERE run_started_at = saved.run_started_at;\n    \
             INSERT INTO query_audit.saved_{name} SELECT saved.run, saved.run_started_at, * FROM query_audit.{name};"
        )
    });
    let declared: Vec<_> = functions.chain(views).chain(tables).collect();
    TEMPLATE.replace("@DECLARATIONS@", &declared.join("\n")).replace("@COPIES@", &copies.join("\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_script_is_current() {
        let path =
            concat!(env!("CARGO_MANIFEST_DIR"), "/../sql/postgres/query_audit--", env!("CARGO_PKG_VERSION"), ".sql");
        if std::env::var_os("REGENERATE").is_some() {
            std::fs::write(path, super::install_script()).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == super::install_script(), "run this test with REGENERATE=1");
    }
}
