//! The script that brings PostgreSQL's objects from the last release to this one, from the declarations.

use super::{FUNCTIONS, VIEWS};
use crate::rows::{Column, ColumnType};

const TEMPLATE: &str = include_str!("../../../sql/postgres/update.sql.in");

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

/// Replacing a view keeps what users built on it, since columns are only ever added at the end.
pub fn update_script() -> String {
    let functions = FUNCTIONS.iter().map(|function| {
        // Quoted, since newer servers have `json` as a keyword.
        let parameters: Vec<_> = function.parameters.iter().map(|name| format!("\"{name}\" text")).collect();
        let (name, returns) = (function.name, if function.returns_json { "jsonb" } else { "text" });
        format!(
            "CREATE OR REPLACE FUNCTION {name}({}) RETURNS {returns}\n    \
             LANGUAGE c AS 'MODULE_PATHNAME', 'query_audit_call';\n",
            parameters.join(", ")
        )
    });
    let views = VIEWS.iter().map(|view| {
        let (name, about, columns) = (view.name, view.about, typed(&(view.columns)()));
        format!(
            "CREATE OR REPLACE VIEW {name} AS SELECT * FROM view_rows('{name}') AS view_rows ({columns});\n\
             COMMENT ON VIEW {name} IS 'One row per {about}.';\n\
             GRANT SELECT ON {name} TO PUBLIC;\n"
        )
    });
    TEMPLATE.replace("@DECLARATIONS@\n", &functions.chain(views).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::views::{SAVED, find};

    const FIRST_RELEASE: &str = include_str!("../../../sql/postgres/query_audit--0.1.0.sql");

    #[test]
    fn the_committed_script_is_current() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../sql/postgres");
        let path = format!("{folder}/query_audit--0.1.0--{}.sql", env!("CARGO_PKG_VERSION"));
        if std::env::var_os("REGENERATE").is_some() {
            std::fs::write(&path, update_script()).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == update_script(), "run this test with REGENERATE=1");
    }

    #[test]
    fn the_saved_tables_have_the_columns_of_their_views() {
        for name in SAVED {
            let columns = typed(&(find(name).unwrap().columns)());
            let table =
                format!("CREATE TABLE saved_{name} (\n    run text,\n    run_started_at timestamptz,{columns});");
            assert!(FIRST_RELEASE.contains(&table), "saved_{name} needs its new column, on every engine");
        }
    }
}
