use std::time::{Duration, Instant};

use query_audit_shared::engine::Engine;

use super::*;
use crate::advise::testing::{LONG, server};
use crate::connection::Connection;

const SHORT: Duration = Duration::from_millis(20);
const ENDLESS: &str = "SELECT count(*) FROM item a, item b, item c WHERE a.n + b.n + c.n = -1";

fn session() -> Session {
    let (address, watch) = server();
    Session::open(&address, &watch).unwrap()
}

fn run(session: &mut Session, sql: &str, limit: Duration) -> Result<Run, Failure> {
    session.run(sql, &Settings::new(), limit).tried().unwrap()
}

#[test]
#[ignore = "needs a server"]
fn the_server_refuses_writes() {
    let mut session = session();
    let writes = ["UPDATE item SET n = 0", "DELETE FROM item", "TRUNCATE item", "DROP TABLE item", "SELECT writes()"];
    let check = |session: &mut Session| {
        writes.iter().for_each(|sql| assert_eq!(run(session, sql, LONG).unwrap_err(), Failure::Writes, "{sql}"));
    };
    check(&mut session);
    if session.engine().is_postgres() {
        session.hold_ddl(&["CREATE INDEX ON item (n)".into()], LONG).unwrap();
        check(&mut session);
        session.drop_ddl().unwrap();
    }
}

#[test]
#[ignore = "needs a server"]
fn no_run_leaves_anything_behind() {
    let mut session = session();
    let is_postgres = session.engine().is_postgres();
    let settings = Settings::from([("work_mem".into(), "64MB".into())]);
    for turn in 0..30 {
        // Limits so short that they sometimes expire just as the statement ends.
        let _ = session.run("SELECT sum(n) FROM item", &settings, Duration::from_micros(100 * turn)).tried().unwrap();
        assert!(matches!(run(&mut session, "SELECT missing FROM item", LONG), Err(Failure::Refused(_))));
    }
    assert_eq!(run(&mut session, ENDLESS, SHORT).unwrap_err(), Failure::CutOff);
    assert_eq!(run(&mut session, "SELECT id FROM item WHERE id < 3", LONG).unwrap().rows, 3);
    session.check_nothing_is_left().unwrap();

    run(&mut session, if is_postgres { "SELECT pg_advisory_lock(1)" } else { "SELECT get_lock('a', 0)" }, LONG)
        .unwrap();
    assert!(session.check_nothing_is_left().unwrap_err().to_string().contains("advisory lock"));
}

#[test]
#[ignore = "needs a server"]
fn a_changed_setting_is_noticed() {
    let mut session = session();
    let name = if session.engine().is_postgres() { "work_mem" } else { "sort_buffer_size" };
    session.connection().execute(&format!("SET {name} = 65536")).unwrap();
    assert!(session.check_nothing_is_left().unwrap_err().to_string().contains(name));
}

#[test]
#[ignore = "needs a server"]
fn a_statement_that_the_server_does_not_limit_is_cancelled() {
    let (mut session, started) = (session(), Instant::now());
    let cut = session.watched(SHORT, |connection| connection.execute(ENDLESS)).tried().unwrap();
    assert_eq!(cut, Err(Failure::CutOff));
    assert!(started.elapsed() < LONG / 3, "the server's own limit ended it");
    assert_eq!(run(&mut session, "SELECT 1", LONG).unwrap().rows, 1);
}

#[test]
#[ignore = "needs a server"]
fn the_hash_is_of_the_rows_as_a_multiset() {
    let mut session = session();
    let mut hash = |sql: &str| run(&mut session, sql, LONG).unwrap().hash;
    assert_eq!(
        hash("SELECT id FROM item WHERE id < 9 ORDER BY id"),
        hash("SELECT id FROM item WHERE id < 9 ORDER BY id DESC")
    );
    let twice = |value| format!("SELECT {value} FROM item WHERE id <= 2");
    for [one, other] in [["'a'", "'b'"], ["''", "NULL"], ["'ab', 'c'", "'a', 'bc'"]] {
        assert_ne!(hash(&twice(one)), hash(&twice(other)), "{one}");
    }
}

#[test]
#[ignore = "needs a server"]
fn an_index_that_the_planner_may_not_use_is_left_out() {
    let (address, _) = server();
    let (mut session, mut writer) = (session(), Connection::open(&address).unwrap());
    let restriction = match session.engine() {
        Engine::Postgres => "WHERE n > 0",
        Engine::MySql => "INVISIBLE",
        Engine::MariaDb => "IGNORED",
    };
    writer.execute("CREATE TABLE shelf (id int PRIMARY KEY, n int)").unwrap();
    writer.execute(&format!("CREATE INDEX hidden ON shelf (n) {restriction}")).unwrap();
    let mut catalog = Catalog::default();
    catalog.explore(&mut session, vec!["SELECT n FROM shelf".into()]).unwrap();
    writer.execute("DROP TABLE shelf").unwrap();
    let keys = catalog.relations[0].table.indexes.iter().flat_map(|index| &index.keys);
    assert_eq!(Vec::from_iter(keys.map(|key| key.column.as_deref())), [Some("id")]);
}
