"""PostgreSQL's other extensions and tools work as they do without us, and we work beside them."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, UNINDEXED, UNINDEXED_SHAPE, counts, feed, load, problems
from tests.harness import Client, Server, ServerError, installations, wait_until

pytestmark = pytest.mark.engines("postgres")


def run_tool(server, program, *arguments):
    subprocess.run([program, *arguments], check=True, timeout=300, **server.as_its_account())


@pytest.mark.parametrize("place", [0, 9], ids=["first", "last"])
def test_beside_other_extensions_that_use_the_same_hooks(private_server, installation, place):
    # conda-forge has no pgaudit.
    has_pgaudit = installation.bindir.is_relative_to("/usr/lib/postgresql")
    libraries = ["pg_stat_statements", "auto_explain", *(["pgaudit"] if has_pgaudit else [])]
    libraries.insert(place, "query_audit")
    private_server.restart(
        f"--shared_preload_libraries={','.join(libraries)}",
        "--auto_explain.log_min_duration=0",
        "--auto_explain.log_analyze=on",
        "--pgaudit.log=all",
    )
    with private_server.connect() as db:
        db.create_extension()
        db.run("CREATE EXTENSION pg_stat_statements")
        load(db).run(UNINDEXED)
        db.error("SELECT 1 / (id - 1) FROM authors")
        db.run("PREPARE by_id AS SELECT title FROM posts WHERE id = $1")
        db.run("EXECUTE by_id(1)")
        feed(db)
        assert (counts(db)[UNINDEXED_SHAPE], counts(db)[CLEAN_SHAPE]) == ((1, 0, 1), (5, 0, 5))
        assert counts(db)["SELECT title FROM posts WHERE id = ?"] == (1, 0, 1)
        assert problems(db) == ["missing-where-index", "n-plus-one"]

        db.call("configure", 'enforce = ["missing-where-index"]')
        assert "missing-where-index" in str(db.error(UNINDEXED))
        theirs = "SELECT calls FROM pg_stat_statements WHERE query = %s"
        assert db.run(theirs, [UNINDEXED_SHAPE.replace("?", "$1")]) == [(1,)]
    log = private_server.log()
    assert log.count(f"Query Text: {UNINDEXED}") == 1
    assert (f"READ,SELECT,,,{UNINDEXED}" in log) == has_pgaudit


def trust_local_clients(server):
    """Each server has a password of its own, which a copy of another's data replaces."""
    (server.data / "pg_hba.conf").write_text("local all all trust\nhost all all 127.0.0.1/32 trust")


@pytest.mark.engines(once=True)
def test_a_base_backup_has_no_journal_and_its_standby_records(private_server, private_blog):
    installation = private_server.installation
    private_blog.run(UNINDEXED)
    private_blog.call("save_run")
    with Server(installation) as standby:
        standby.stop()
        shutil.rmtree(standby.data)
        backup = ["--checkpoint=fast", "--no-sync", "--write-recovery-conf", "-D", standby.data]
        run_tool(
            private_server, installation.bindir / "pg_basebackup", "-d", private_server.url, *backup
        )
        assert [*standby.data.rglob("*.journal")] == []
        trust_local_clients(standby)
        standby.start()
        with standby.connect() as db:
            assert UNINDEXED_SHAPE not in counts(db)
            assert problems(db, "saved_findings") == ["missing-where-index"]
            db.call("start_run", "standby")
            with db.test("feed") as result:
                feed(db)
                db.run(UNINDEXED)
            assert result["verdict"] == "failed"
            assert problems(db) == ["missing-where-index", "n-plus-one"]

            private_blog.run("CREATE INDEX replayed ON authors (country)")
            wait_until(lambda: db.value("SELECT to_regclass('replayed')"), "the index")
            db.call("start_run", "indexed")
            db.run(UNINDEXED)
            assert (db.status()["problem"], problems(db)) == (None, [])
            assert db.error("SELECT query_audit.save_run()").sqlstate == "25006"
    assert CLEAN_SHAPE not in counts(private_blog)


@pytest.fixture
def pooled(server, blog, shell):
    """`blog` through PgBouncer, where each transaction goes to the next of three connections."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, settings = urlsplit(blog.url), shell.home / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\n* = host={url.hostname} port={url.port} user={url.username}"
        f" password={url.password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
        "unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
    )
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "install PgBouncer"
    through = url._replace(netloc=f"{url.username}@127.0.0.1:{port}").geturl()

    def listens():
        with suppress(*ServerError), Client(through):
            return True

    with subprocess.Popen([program, "--quiet", settings], **server.as_its_account()) as bouncer:
        try:
            wait_until(listens, "PgBouncer")
            with Client(through) as db:
                holders = [db.connect() for _ in range(3)]
                for sql in ("BEGIN", "COMMIT"):
                    for holder in holders:
                        holder.run(sql)
                assert len({db.value("SELECT pg_backend_pid()") for _ in holders}) == 3
                db.call("start_run", "pooled")
                yield db
        finally:
            bouncer.terminate()


@pytest.mark.engines(once=True)
def test_behind_pgbouncer_in_transaction_mode(pooled):
    for number in range(4):
        with pooled.test(f"clean {number}") as result:
            for _ in range(number):
                pooled.run(CLEAN)
        assert (result["verdict"], result["calls"]) == ("clean", number)
    with pooled.test("feed") as result:
        feed(pooled)
    assert (result["verdict"], result["calls"], problems(pooled)) == ("failed", 6, ["n-plus-one"])


@pytest.mark.engines(once=True)
def test_behind_pgbouncer_a_loop_needs_no_marker(pooled):
    feed(pooled)
    assert problems(pooled) == ["n-plus-one"]


def own_bindir(server):
    """That of the server's shadow installation, which has query_audit in it."""
    bindir = Path(f"/proc/{server.pid}/exe").resolve().parent
    # Through its link, pg_ctl would find the original server.
    original = (bindir / "pg_ctl").resolve()
    (bindir / "pg_ctl").unlink()
    shutil.copy(original, bindir)
    return bindir


@pytest.mark.slow
@pytest.mark.engines(once=True)
@pytest.mark.usefixtures("installation")
def test_pg_upgrade_from_the_oldest_major_to_the_newest_keeps_the_extension_and_saved_runs():
    majors = sorted((i for i in installations() if i.engine == "postgres"), key=lambda i: i.major)
    oldest, newest = majors[0], majors[-1]
    assert oldest.major < newest.major, "name two PostgreSQL majors in QUERY_AUDIT_TEST_SERVERS"
    with Server(oldest) as old, Server(newest) as new:
        with old.connect() as db:
            db.create_extension()
            load(db).run(UNINDEXED)
            db.call("save_run")
            db.run("CREATE VIEW mine AS SELECT rule, severity FROM query_audit.findings")
        with new.connect() as db, db.connect("postgres") as outside:
            for database in (db.database, "query_audit"):
                outside.drop_database(database)
            outside.run("DROP ROLE query_audit_admin, query_audit_reader")
        bindirs = own_bindir(old), own_bindir(new)
        for server in (old, new):
            server.stop()
            trust_local_clients(server)
        if oldest.major < 18 <= newest.major:
            run_tool(new, newest.bindir / "pg_checksums", "--disable", new.data)
        preload = "-c shared_preload_libraries=query_audit"
        options = ["-U", "postgres", "-o", preload, "-O", preload, "-d", old.data, "-D", new.data]
        options += ["-b", bindirs[0], "-B", bindirs[1]]
        try:
            run_tool(new, newest.bindir / "pg_upgrade", *options)
        finally:  # It leaves its logs only if it fails.
            for log in new.data.glob("pg_upgrade_output.d/*/log/*.log"):
                print(log.name, log.read_text()[-2000:])
        new.start()
        with new.connect() as db:
            assert problems(db, "saved_findings") == ["missing-where-index"]
            assert db.raw.info.server_version // 10_000 == newest.major
            db.call("start_run", "upgraded")
            feed(db)
            assert db.run("SELECT rule FROM mine WHERE severity = 'error'") == [("n-plus-one",)]
