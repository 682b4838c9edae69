//! Creates the `query_audit` schema, or brings it up to date.

use query_audit_shared::engine::Engine;
use query_audit_shared::views::mysql::statements;

use crate::server::{Link, SqlError};

pub fn install(link: &Link, engine: Engine) -> Result<(), SqlError> {
    let script = match engine {
        Engine::MariaDb => include_str!("../../sql/mysql/mariadb.sql"),
        _ => include_str!("../../sql/mysql/mysql.sql"),
    };
    statements(script).try_for_each(|statement| link.run(statement).map(drop))
}
