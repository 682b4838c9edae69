"""Load and extreme input lose no count, and leave the server unharmed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.harness import Client

ROWS = 32
TEST = 'it\'s "a" <b>&amp;</b>\n\\n %s `日本` 🙂'
HUGE = {  # Each statement, with the rows that it returns or writes.
    "in-list": (f"SELECT id FROM t WHERE n IN {tuple(range(2, 100_002))}", ROWS - 2),
    "many-rows": (
        "INSERT INTO t (id) VALUES " + ", ".join(f"({ROWS + i})" for i in range(50_000)),
        50_000,
    ),
    "long-literal": (
        "SELECT id FROM t WHERE LENGTH('" + "a''-- /*" * 1_000_000 + "') = 7000000",
        ROWS,
    ),
    "or-chain": (
        "SELECT id FROM t WHERE " + " OR ".join(f"n = {2 * i}" for i in range(1000)),
        ROWS // 2,
    ),
    "longer-or-chain": ("SELECT id FROM t WHERE id = 0 AND (n = 0" + " OR n = 1" * 20_000 + ")", 1),
    "union-chain": (" UNION ".join(f"SELECT id FROM t WHERE id = {i}" for i in range(1000)), ROWS),
    "deep-parentheses": ("SELECT id FROM t WHERE n = " + "(" * 2000 + "1" + ")" * 2000, 1),
    "deep-subqueries": ("SELECT id FROM t WHERE n = " + "(SELECT " * 60 + "1" + ")" * 60, 1),
}
SCALES = pytest.mark.parametrize("scale", [1, pytest.param(10, marks=pytest.mark.slow)])


@pytest.fixture
def db(db):
    """In an open test, with a table `t` whose ids count from 0, and n = id."""
    db.run("CREATE TABLE t (id int PRIMARY KEY, n int)")
    db.run("INSERT INTO t VALUES " + ", ".join(f"({i}, {i})" for i in range(ROWS)))
    db.call("start_run", "load")
    db.call("begin_test", TEST)
    return db


def finish(db, *wanted):
    """Ends the test, which must have statements with just these calls, errors and rows."""
    assert db.end_test()["calls"] == sum(calls for calls, _, _ in wanted)
    for view in ("test_statements", "statements"):
        rows = db.run(f"SELECT calls, errors, row_count FROM query_audit.{view}")
        assert Counter(rows) == Counter(wanted)
    db.view("findings")
    status = db.status()
    assert (status["recording"], status["complete"], status["dropped"]) == (True, True, 0)


def together(db, workers, rounds, step):
    """Starts all at once, so that they race to record each new statement."""
    start = Barrier(workers, timeout=60)

    def work(worker):
        with Client(db.url) as own:
            start.wait()
            for i in range(rounds):
                step(own, worker, i)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(work, range(workers)))


@SCALES
def test_concurrent_writers(db, scale):
    def step(own, worker, i):
        own.run("UPDATE t SET n = n + 1 WHERE id = %s", [worker])
        assert own.value(f"SELECT n FROM t WHERE id = {worker}") == worker + i + 1

    together(db, ROWS, 20 * scale, step)
    calls = ROWS * 20 * scale
    finish(db, (calls, 0, calls), (calls, 0, calls))


@SCALES
def test_connections_that_come_and_go(db, scale):
    def step(_, worker, i):
        with Client(db.url) as brief:
            brief.run("BEGIN" if i % 2 else "COMMIT")  # Half leave with a transaction open.
            brief.run(f"SELECT n FROM t WHERE id = {worker}")

    together(db, 8, 10 * scale, step)
    finish(db, (80 * scale, 0, 80 * scale))


def test_many_failures(db):
    for i in range(50):
        for sql in ("BEGIN", f"INSERT INTO t (id) VALUES ({ROWS + i})", "ROLLBACK"):
            db.run(sql)
        db.error("INSERT INTO t (id) VALUES (0)")
        db.error("SELECT absent FROM t")
        db.error("SELECT n FROM t WHERE AND")
    db.error("SELECT n FROM t" + " JOIN a" * 4000)  # sqlparser's recursion limit misses this.
    finish(db, (100, 50, 50), (50, 50, 0), (50, 50, 0), (1, 1, 0))


@SCALES
def test_reading_while_others_write(db, scale):
    seen = [0, 0]

    def step(own, worker, i):
        if worker < len(seen):
            own.view("findings")
            calls = sum(row["calls"] for row in own.view("test_statements"))
            assert calls >= seen[worker]
            seen[worker] = calls
        else:
            for _ in range(50):
                own.run(f"SELECT id AS c{i} FROM t WHERE n = NULL")

    together(db, len(seen) + 8, 4 * scale, step)
    finish(db, *[(8 * 50, 0, 0)] * (4 * scale))
    assert len(db.view("findings", rule="null-comparison")) == 4 * scale


def test_starting_runs_while_others_write(db):
    def step(own, worker, i):
        if worker:
            for _ in range(20):
                own.run("SELECT id FROM t WHERE n = 1")
        else:
            own.call("start_run", f"run {i}")
            assert own.status()["dropped"] == 0

    together(db, 5, 20, step)
    assert (db.status()["run"], db.status()["dropped"]) == ("run 19", 0)
    assert {row["statement"] for row in db.view("statements")} <= {"SELECT id FROM t WHERE n = ?"}


@SCALES
def test_many_distinct_statements(db, scale):
    together(db, 4, 500 * scale, lambda own, w, i: own.run(f"SELECT MAX(id) c{w}_{i} FROM t"))
    finish(db, *[(1, 0, 1)] * (2000 * scale))


@pytest.mark.parametrize(("sql", "rows"), HUGE.values(), ids=HUGE)
def test_a_huge_statement(db, sql, rows):
    with db.raw.cursor() as cursor:
        cursor.execute(sql)
        assert cursor.rowcount == rows
    finish(db, (1, 0, rows))


def test_text_that_is_not_utf8(admin):
    latin1 = "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0" if admin.postgres else ""
    app = admin.create_database(options=latin1, extension=False)
    app.run("SET NAMES 'latin1'")
    value = "'\xe9\xff\xc3'" if app.postgres else "_binary'\0\xff\xc3'"
    for letter in "éè" * 2:  # Equal after a lossy conversion to UTF-8, yet two names.
        assert (
            app.value(f"SELECT LENGTH({value}) n FROM (SELECT 1) t{letter}".encode("latin1")) == 3
        )
    rows = admin.view("statements")
    assert sorted((row["statement"][-1], row["calls"]) for row in rows) == [("è", 2), ("é", 2)]


@pytest.mark.engines("postgres")
def test_a_view_is_readable_in_an_encoding_that_lacks_its_characters(db):
    db.run("SELECT id AS 日本 FROM t")
    reader = db.create_database(options="ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    assert [row["calls"] for row in reader.view("test_statements")] == [1]


@pytest.mark.engines("postgres")
def test_a_read_that_was_cancelled_leaves_the_session_whole(db):
    for i in range(500):
        db.run(f"SELECT MAX(id) c{i} FROM t")
    endless = "SELECT count(*), pg_sleep(60) FROM query_audit.findings"
    assert db.error(f"SET LOCAL statement_timeout = 5; {endless}").sqlstate == "57014"
    finish(db, *[(1, 0, 1)] * 500)


def test_odd_names(db):
    name = "t it's \"<b>`\né"
    db.run(f"CREATE TABLE {db.quote(name)} (n int)")
    db.run(f"SELECT n FROM {db.quote(name)} WHERE n = NULL")
    finish(db, (1, 0, 0))
    [row] = db.view("test_statements")
    assert row["test"] == TEST
    assert db.quote(name) in row["statement"]
    assert [f["table_name"] for f in db.view("findings", rule="null-comparison")] == [name]
