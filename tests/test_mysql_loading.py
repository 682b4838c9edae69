"""Loading and unloading the plugin, and living beside whatever else the server does."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote, urlsplit

import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, UNINDEXED, counts, feed, load, problems
from tests.harness import unique, wait_until

pytestmark = pytest.mark.engines("mysql", "mariadb")

INSTALL = "INSTALL PLUGIN query_audit SONAME 'query_audit.so'"
UNINSTALL = "UNINSTALL PLUGIN query_audit"


def is_unloaded(server):
    with server.connect() as db:
        return not db.run(
            "SELECT 1 FROM information_schema.plugins WHERE plugin_name = 'query_audit'"
        )


def wait_for_state(db, state):
    sql = "SELECT 1 FROM information_schema.processlist WHERE state LIKE %s"
    wait_until(lambda: db.run(sql, [state]), state)


def test_install_and_uninstall_with_no_restart(private_server):
    with private_server.connect() as db:
        db.run("DROP DATABASE query_audit")
        db.run("DROP FUNCTION query_audit_call")
    private_server.restart(private_server.option_to_unload)
    with private_server.connect() as db:
        earlier = db.connect()
        db.run(INSTALL)
        load(db)
        earlier.run(UNINDEXED)
        assert problems(db) == ["missing-where-index"]
        db.call("save_run")

        # The server keeps the plugin for as long as these connections are open.
        db.run(UNINSTALL)
        for client in (db, earlier, db.connect()):
            for sql in ("SELECT * FROM query_audit.findings", "SELECT query_audit.assert_clean()"):
                assert "INSTALL PLUGIN" in str(client.error(sql))
            assert client.run(CLEAN) == [("A1",)]
    wait_until(lambda: is_unloaded(private_server), "the plugin to be unloaded")

    with private_server.connect() as db:
        assert "INSTALL PLUGIN" in str(db.error("SELECT * FROM query_audit.status"))
        assert db.view("saved_findings")
        db.run(INSTALL)
        assert (problems(db), db.status()["complete"]) == (["missing-where-index"], False)
        db.call("start_run", "again")
        feed(db)
        assert (problems(db), db.status()["complete"]) == (["n-plus-one"], True)


def test_loading_repairs_the_schema_and_keeps_saved_runs(private_server, private_blog):
    private_blog.run(UNINDEXED)
    private_blog.call("save_run")
    private_blog.run("CREATE OR REPLACE VIEW query_audit.findings AS SELECT 1 AS outdated")
    private_blog.run("DROP FUNCTION query_audit.end_test")
    private_server.restart()
    with private_server.connect() as db:
        assert problems(db) == problems(db, "saved_findings") == ["missing-where-index"]
        with db.test("t") as result:
            pass
        assert result["verdict"] == "clean"


def test_a_lock_in_the_way_of_the_schema_only_puts_it_off(private_server):
    private_server.restart(private_server.option_to_unload)
    with private_server.connect() as db:
        db.run("DROP VIEW query_audit.status")
        db.run("CREATE OR REPLACE VIEW query_audit.findings AS SELECT 1 AS outdated")
        reader = db.connect()
        reader.run("BEGIN")
        reader.run("SELECT * FROM query_audit.findings")
        db.run(INSTALL)
        reader.run("COMMIT")
        views = "SELECT 1 FROM information_schema.views WHERE table_name = 'status'"
        wait_until(lambda: db.run(views), "the view")
        assert db.view("findings") == []
    assert "Lock wait timeout" in private_server.log()


def test_a_server_that_is_stopped_as_it_starts_ends_cleanly(private_server):
    for _ in range(3):
        private_server.restart()
    private_server.stop()
    # conda-forge's 8.0.32 always says that it has no file of messages.
    lines = [line for line in private_server.log().splitlines() if "errmsg.sys" not in line]
    words = ("got signal", "query_audit", "[ERROR]")
    assert [line for line in lines if any(word in line for word in words)] == []


@pytest.mark.engines("mysql")
def test_without_its_account_the_plugin_says_so_and_passes_nothing(private_server, private_blog):
    private_server.restart(private_server.option("account", "absent@localhost"))
    with private_server.connect() as db:
        with db.test("t") as result:
            db.run(UNINDEXED)
        assert (result["verdict"], result["calls"]) == ("incomplete", 1)
    assert "no account absent@localhost: set query_audit_account" in private_server.log()


@pytest.mark.engines("mariadb")
def test_connections_that_move_between_the_threads_of_a_pool(private_server, private_blog):
    private_server.restart("--thread-handling=pool-of-threads", "--thread-pool-size=2")
    with private_server.connect() as db, ThreadPoolExecutor(8) as pool:
        apps = [db.connect() for _ in range(8)]
        list(pool.map(lambda app: [app.run(CLEAN) for _ in range(200)], apps))
        assert counts(db) == {CLEAN_SHAPE: (1600, 0, 1600)}


def test_the_journal_is_no_database_and_the_binary_log_stays_empty(private_server):
    private_server.restart("--log-bin=binlog", "--server-id=1")
    with private_server.connect() as db:
        with db.test("t"):
            db.run("SELECT 1")
        assert not [name for (name,) in db.run("SHOW DATABASES") if "#" in name]
        assert "query_audit" not in str(db.run("SHOW BINLOG EVENTS"))


@pytest.mark.parametrize("lock", ["LOCK TABLES authors WRITE", "FLUSH TABLES WITH READ LOCK"])
def test_locks_hold_up_neither_a_tables_first_call_nor_the_views(blog, lock):
    holder = blog.connect()
    holder.run(lock)
    with blog.test("t") as result:
        holder.run(UNINDEXED)
    assert (result["verdict"], problems(blog)) == ("failed", ["missing-where-index"])
    holder.run("UNLOCK TABLES")


def test_a_waiting_alter_holds_up_neither_the_transaction_that_it_waits_for_nor_a_marker(blog):
    app, migrations = blog.connect(), blog.connect()
    app.run("BEGIN")
    app.run(CLEAN)
    # Failed DDL makes the facts stale too, so that the next call has them read again.
    blog.error("CREATE TABLE authors (id int)")
    with ThreadPoolExecutor(1) as pool:
        altered = pool.submit(migrations.run, "ALTER TABLE authors ADD INDEX (country)")
        try:
            wait_for_state(blog, "Waiting for table metadata lock")
            with blog.test("t") as result:
                app.run(UNINDEXED)
        finally:
            app.run("COMMIT")
        altered.result()
    assert result["verdict"] == "failed"


def test_shutdown_with_connections_that_are_idle_blocked_and_in_a_transaction(
    private_server, private_blog
):
    holder, waiter = private_blog.connect(), private_blog.connect()
    holder.run("BEGIN")
    holder.run(UNINDEXED)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(waiter.run, "DROP TABLE posts, authors")
        wait_for_state(private_blog, "Waiting for table metadata lock")
        private_server.stop()
    assert "hutdown complete" in private_server.log()


def client_program(server, *names):
    """MySQL's server package has no client, and MariaDB's speak to it too."""
    folders = [server.installation.bindir, None]
    found = [shutil.which(name, path=folder) for folder in folders for name in names]
    url = urlsplit(server.url)
    login = [f"--user={url.username}", f"--password={unquote(url.password)}"]
    return [
        next(filter(None, found)),
        "--no-defaults",
        f"-h{url.hostname}",
        f"-P{url.port}",
        *login,
    ]


def test_a_dump_that_includes_our_schema_restores(private_server, private_blog):
    private_blog.run(UNINDEXED)
    private_blog.call("save_run")
    ours = [name for (name,) in private_blog.run("SHOW DATABASES LIKE 'query\\_audit%'")]
    databases = sorted({private_blog.database, *ours})
    dumper = client_program(private_server, "mysqldump", "mariadb-dump")
    dump = subprocess.check_output([*dumper, "--routines", "--databases", *databases], timeout=120)
    for database in databases:
        private_blog.drop_database(database)
    restorer = client_program(private_server, "mysql", "mariadb")
    subprocess.run(restorer, input=dump, check=True, timeout=120)
    with private_server.connect() as db:
        assert problems(db, "saved_findings") == ["missing-where-index"]
        db.call("start_run", unique("restored"))
        feed(db)
        assert problems(db) == ["n-plus-one"]
