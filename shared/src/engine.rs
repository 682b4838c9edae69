//! Which server a statement ran on.

use serde::{Deserialize, Serialize};

/// MariaDB's too.
pub const MYSQL_SYNTAX_ERRORS: [u32; 2] = [1064, 1149];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Postgres,
    MySql,
    MariaDb,
}

impl Engine {
    pub const ALL: &[Engine] = &[Engine::Postgres, Engine::MySql, Engine::MariaDb];
    pub const INNODB: &[Engine] = &[Engine::MySql, Engine::MariaDb];

    pub fn is_postgres(self) -> bool {
        self == Engine::Postgres
    }

    pub fn title(self) -> &'static str {
        match self {
            Engine::Postgres => "PostgreSQL",
            Engine::MySql => "MySQL",
            Engine::MariaDb => "MariaDB",
        }
    }

    /// The character around a quoted name.
    pub fn name_quote(self) -> u8 {
        if self.is_postgres() { b'"' } else { b'`' }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Server {
    pub engine: Engine,
    /// As the server numbers itself: 150020 for PostgreSQL 15.20, 80402 for MySQL 8.4.2.
    pub version: u32,
}

impl Server {
    /// Of a run that reached none.
    pub const NONE: Server = Server { engine: Engine::Postgres, version: 0 };

    pub fn major(self) -> u32 {
        self.version / 10_000
    }
}
