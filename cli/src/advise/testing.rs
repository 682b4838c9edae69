//! For the advisor's unit tests.
//!
//! Those that need a server are ignored. `tests/test_advise_safety.py` runs each against every engine, in a database
//! with the table `item (id, n)` and the function `writes()`.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use query_audit_shared::capture::Syntax;
use query_audit_shared::engine::{Engine, Server};

use super::server::Watch;
use crate::address::Address;

pub const LONG: Duration = Duration::from_secs(60);

pub fn syntax(engine: Engine) -> Syntax {
    let version = match engine {
        Engine::Postgres => 150_000,
        Engine::MySql => 80_400,
        Engine::MariaDb => 101_100,
    };
    Syntax::new(Server { engine, version })
}

pub fn server() -> (Address, Arc<Watch>) {
    let url = env::var("DATABASE_URL").expect("tests/test_advise_safety.py sets DATABASE_URL");
    (Address::parse(&url).unwrap(), Watch::start(10 * LONG))
}
