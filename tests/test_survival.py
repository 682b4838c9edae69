"""Nothing is lost; and where something has to be, the run says that it is incomplete."""

from tests.blog import (
    CLEAN,
    CLEAN_SHAPE,
    NULL_COMPARISON,
    UNINDEXED,
    UNINDEXED_SHAPE,
    counts,
    feed,
    load,
    problems,
    verdicts,
)

VIEWS = ("findings", "statements", "tests", "schema_changes")


def test_findings_survive_rollback(blog):
    blog.run("BEGIN")
    blog.run("SAVEPOINT a")
    blog.run(NULL_COMPARISON)
    blog.run("ROLLBACK TO SAVEPOINT a")
    blog.run(UNINDEXED)
    blog.error("INSERT INTO authors (id) VALUES (1)")
    blog.run("ROLLBACK")
    assert problems(blog) == ["missing-where-index", "null-comparison"]


def test_findings_survive_drop_database(blog, admin):
    blog.run(UNINDEXED)
    feed(blog)
    blog.close()
    admin.drop_database(blog.database)
    assert problems(admin) == ["missing-where-index", "n-plus-one"]


def test_a_run_survives_a_restart_and_a_kill(private_server, private_blog):
    private_blog.call("configure", '[rules.null-comparison]\nseverity = "warning"')
    with private_blog.test("before"):
        private_blog.run(NULL_COMPARISON)
        private_blog.run("CREATE TABLE tags (id int)")
        feed(private_blog)
    before = {view: private_blog.view(view) for view in VIEWS}

    private_server.restart()
    with private_server.connect() as db:
        assert {view: db.view(view) for view in VIEWS} == before
        db.call("begin_test", "killed")
        db.run("BEGIN")
        db.run(UNINDEXED)
        private_server.kill()

    private_server.start()
    with private_server.connect() as db:
        with db.test("after"):
            db.run(CLEAN)
        assert problems(db) == ["missing-where-index", "n-plus-one", "null-comparison"]
        assert (counts(db)[UNINDEXED_SHAPE][0], counts(db)[CLEAN_SHAPE][0]) == (1, 6)
        after, earlier, killed = verdicts(db)
        assert (after, earlier) == (("after", "clean", 1), ("before", "failed", 7))
        assert killed in (("killed", "failed", 1), ("killed", "incomplete", 1))
        assert (db.status()["run"], db.status()["dropped"]) == ("blog", 0)


def test_switching_recording_off_for_a_moment_makes_the_run_incomplete(blog):
    with blog.test("dark") as result:
        blog.run(CLEAN)
        with blog.setting("enabled", "off"):
            blog.run(UNINDEXED)
        blog.run(CLEAN)
    assert result["verdict"] == "incomplete"
    assert not blog.status()["complete"]
    assert "incomplete" in str(blog.error("SELECT query_audit.assert_clean()"))

    blog.call("start_run", "next")
    blog.run(CLEAN)
    assert blog.status()["complete"]


def fill(db, megabytes):
    """Sends statements whose normalised texts add up to that size."""
    for i in range(megabytes * 50):
        columns = ", ".join(f"id AS c{i}_{j}_{'x' * 40}" for j in range(400))
        db.run(f"SELECT {columns} FROM authors WHERE id = 0")


def test_the_journal_keeps_to_its_size(private_server):
    cap = 4
    private_server.restart(private_server.option("journal_size", cap))
    with private_server.connect() as db:
        db.create_extension()
        load(db)
        for _ in range(3):  # More than the cap in all: earlier runs make room.
            db.call("start_run", "fits")
            fill(db, cap // 2)
            assert (db.status()["complete"], db.status()["dropped"]) == (True, 0)

        db.call("start_run", "overflows")
        db.run(UNINDEXED)
        db.call("begin_test", "big")
        fill(db, cap + 1)
        assert db.connect().run(CLEAN) == [("A1",)]
        assert db.end_test()["verdict"] == "incomplete"
        status = db.status()
        assert (status["complete"], status["dropped"] > 0) == (False, True)
        assert "journal_size" in status["problem"]
        assert counts(db)[UNINDEXED_SHAPE] == (1, 0, 1)
        on_disk = sum(path.stat().st_size for path in private_server.journal_files())
        assert max(on_disk, status["journal_bytes"]) <= (cap + 1) << 20

        db.call("start_run", "recovers")
        db.run(UNINDEXED)
        assert (db.status()["complete"], problems(db)) == (True, ["missing-where-index"])


def test_a_deleted_journal_makes_the_run_incomplete(server, blog):
    blog.run(UNINDEXED)
    for path in server.journal_files():
        if path.suffix == ".journal":
            path.unlink()
    fresh = blog.connect()
    fresh.run(CLEAN)
    for db in (fresh, blog):
        assert "incomplete" in str(db.error("SELECT query_audit.assert_clean()"))


def test_a_short_connection_takes_little_of_the_journal(blog):
    """PHP, and any client with no pool, connects for each request."""
    before = blog.status()["journal_bytes"]
    for _ in range(100):
        with blog.connect() as brief:
            brief.run(CLEAN)
    assert (blog.status()["journal_bytes"] - before) / 100 < 10_000


def test_a_damaged_journal_harms_no_statement_and_passes_nothing(private_server, private_blog):
    private_blog.call("configure", "[[budget]]\nmax_calls = 5")
    private_blog.run(UNINDEXED)
    private_server.stop()
    for path in private_server.journal_files():
        with path.open("r+b") as file:
            file.truncate(path.stat().st_size // 1000)
    private_server.start()
    with private_server.connect() as db:
        assert db.run(CLEAN) == [("A1",)]
        db.error("SELECT query_audit.assert_clean()")
        db.call("start_run", "anew")
        db.run(UNINDEXED)
        assert "configure" in db.status()["problem"]  # Going on without its budgets would pass.
        db.call("configure", "")
        assert (db.status()["complete"], problems(db)) == (True, ["missing-where-index"])
