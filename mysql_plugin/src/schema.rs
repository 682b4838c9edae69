//! Creates the `query_audit` schema, or brings it up to date.

use query_audit_shared::engine::Engine;
use query_audit_shared::views::mysql::{ESCAPE_PROBE, schema_script, statements};

use crate::server::{Link, SqlError};

pub fn install(link: &Link, engine: Engine) -> Result<(), SqlError> {
    let leaves_escapes = link.run(ESCAPE_PROBE)? == [["1"]];
    statements(&schema_script(engine, leaves_escapes)).try_for_each(|statement| link.run(statement).map(drop))
}
