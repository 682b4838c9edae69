//! Which servers the declarations in `abi` hold for.

use query_audit_shared::engine::{Engine, Server};
use query_audit_shared::introspect::mysql;

pub fn supported(text: &str, mariadb: bool) -> Result<Server, String> {
    // Before 8.0.32, MySQL gives the statements that follow a PREPARE in a batch that one's text.
    let (engine, known) = if mariadb { (Engine::MariaDb, 101_100..130_000) } else { (Engine::MySql, 80_032..100_000) };
    mysql::version(text).filter(|version| known.contains(version)).map(|version| Server { engine, version }).ok_or_else(
        || format!("{} {text} is not supported: it takes MySQL 8.0.32 to 9, or MariaDB 10.11 to 12", engine.title()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_versions_of_known_servers() {
        assert_eq!(supported("8.4.2", false), Ok(Server { engine: Engine::MySql, version: 80_402 }));
        assert_eq!(supported("8.0.36-28", false).unwrap().version, 80_036);
        assert_eq!(supported("10.11.19-MariaDB-0+deb12u1-log", true).unwrap().version, 101_119);
        assert_eq!(supported("12.3.1-MariaDB", true).unwrap().version, 120_301);
    }

    #[test]
    fn refuses_the_others_by_name() {
        for (text, mariadb) in [("8.0.31", false), ("26.7.0", false), ("10.6.1", true), ("13.0.1", true), ("", true)] {
            assert!(supported(text, mariadb).unwrap_err().contains(&format!("{text} is not supported")));
        }
    }
}
