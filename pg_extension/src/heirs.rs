//! Tables whose rows a statement reaches through the table that they inherit from. A tenant column that only the heir
//! has is out of the statement's reach, so nothing can fence those rows.

use pgrx::pg_sys::{self, Oid};
use query_audit_shared::capture::Fragment;
use query_audit_shared::journal::{BodyUse, TableUse};
use query_audit_shared::recorder::Recorder;
use query_audit_shared::schema::Table;

use crate::catalog::{self, Relation};
use crate::server;

/// A read of all of `heir`, as a table with only the columns that `parent` lacks. None if there is none. Both are locked.
pub fn unfiltered_read(heir: Oid, parent: Oid, recorder: &Recorder) -> Option<BodyUse> {
    let parents = Relation::open(parent).filter(|it| it.class().relkind as u8 != pg_sys::RELKIND_PARTITIONED_TABLE)?;
    let (inherited, heir) = (parents.column_names(), Relation::open(heir)?);
    let mut facts = heir.column_names().iter().any(|name| !inherited.contains(name)).then(|| heir.facts())?;
    facts.columns.retain(|column| !inherited.contains(&column.name));
    let [schema, name] = [&facts.schema, &facts.name].map(|name| name.replace('"', "\"\""));
    let sql = server::c_string(&format!(r#"SELECT * FROM "{schema}"."{name}""#));
    let facts = recorder.add_table(&Table { indexes: Vec::new(), ..facts })?;
    Some(BodyUse {
        routine: format!("a table that inherits from \"{}\"", catalog::table_name(parent)),
        sql: Fragment::of_statement(sql.as_bytes(), &server::syntax(), recorder.value_key()),
        tables: vec![TableUse { facts, ..TableUse::default() }],
    })
}
