"""The advisor does no harm."""

import json
import os
import signal
import subprocess
from functools import cache

import pytest

from tests.advisor import ENDLESS, RESCANS, ROWS, STATE, advise, by_name, consent, dump, workload
from tests.harness import ROOT, wait_until

pytestmark = pytest.mark.engines(once=True)

# So that nothing ends a statement but what is being tested.
NO_TIMEOUT = ["--timeout", "1h"]


@cache
def unit_tests():
    """The program with the command's Rust tests, some of which need a server."""
    command = [
        "cargo",
        "test",
        "--locked",
        "--no-run",
        "--bin=query-audit",
        "--message-format=json",
    ]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    [program] = filter(None, (json.loads(line).get("executable") for line in lines))
    return program


def running(db):
    """What other connections to the database are running."""
    return db.run(
        "SELECT query FROM pg_stat_activity"
        " WHERE datname = current_database() AND state = 'active' AND pid <> pg_backend_pid()"
        if db.postgres
        else "SELECT info FROM information_schema.processlist"
        " WHERE db = database() AND info IS NOT NULL AND id <> connection_id()"
    )


def test_the_runner_is_safe_with_the_first_check_bypassed(items, installation):
    before = dump(items, installation)
    done = subprocess.run(
        [unit_tests(), "--ignored", "--test-threads=1", "advise::server", "advise::trial"],
        env=os.environ | {"DATABASE_URL": items.url},
        capture_output=True,
        text=True,
    )
    assert "test result: ok. 8 passed" in done.stdout, done.stdout
    assert dump(items, installation) == before


def test_what_may_have_an_effect_is_never_run(shell, items, installation):
    sleep = "pg_sleep(0)::text" if items.postgres else "sleep(0)"
    items.run(f"CREATE VIEW sleepy AS SELECT id, {sleep} AS nap FROM item")
    items.run("CREATE VIEW outer_view AS SELECT * FROM sleepy")
    cases = {
        "behind_views": ("SELECT * FROM outer_view", "volatile"),
        "shared_lock": (
            "SELECT * FROM item " + ("FOR SHARE" if items.postgres else "LOCK IN SHARE MODE"),
            "not-a-read",
        ),
        "ddl": ("DROP TABLE item", "not-a-read"),
        "missing": ("SELECT * FROM nowhere", "failed"),
    }
    if items.postgres:
        items.run(
            "CREATE FUNCTION lock(int, int) RETURNS bool RETURN pg_try_advisory_lock($1, $2);"
            "CREATE OPERATOR <#> (FUNCTION = lock, LEFTARG = int, RIGHTARG = int);"
            "CREATE FUNCTION dice(item) RETURNS float RETURN random()"
        )
        cases["operator"] = ("SELECT id <#> n FROM item", "volatile")
        cases["written_as_a_column"] = ("SELECT i.dice FROM item i", "volatile")
        cases["hidden_write"] = ("SELECT writes()", "not-a-read")
    else:
        cases["stored"] = ("SELECT writes()", "volatile")
        cases["lock"] = ("SELECT GET_LOCK('a', 0)", "volatile")
        cases["assigns"] = ("SELECT @last := id FROM item", "not-a-read")
        cases["into"] = ("SELECT max(n) INTO @most FROM item", "not-a-read")
    before = dump(items, installation)
    path = workload(shell, **{name: sql for name, (sql, _) in cases.items()})
    shapes = by_name(advise(shell, items, *consent(items), path))
    assert {name: shape["outcome"] for name, shape in shapes.items()} == {
        name: outcome for name, (_, outcome) in cases.items()
    }
    assert "nowhere" in shapes["missing"]["reason"]
    assert dump(items, installation) == before


@pytest.mark.engines("postgres")
def test_a_lock_that_a_statement_leaves_stops_the_run(shell, items):
    items.run(
        "CREATE FUNCTION sly() RETURNS int STABLE LANGUAGE plpgsql"
        " AS $$ BEGIN EXECUTE 'SELECT pg_advisory' || '_lock(1)'; RETURN 1; END $$"
    )
    done = shell.run("advise", "--url", items.url, workload(shell, sly="SELECT sly()", b=RESCANS))
    assert done.returncode == 2
    assert "left an advisory lock behind" in done.stderr
    assert "2 not-reached" in done.stdout


def test_a_locked_table_fails_its_shape_alone(shell, items):
    path = workload(shell, locked="SELECT sum(n) FROM item", free="SELECT 1")
    with items.connect() as holder:
        holder.run("BEGIN; LOCK TABLE item" if items.postgres else "LOCK TABLES item WRITE")
        shapes = by_name(advise(shell, items, path))
    assert shapes["locked"]["outcome"] == "failed"
    assert "lock" in shapes["locked"]["reason"].lower()
    assert shapes["free"]["outcome"] in ("already-fast", "kept")


def test_ctrl_c_cancels_on_the_server_and_saves(shell, items):
    path = workload(shell, write="DELETE FROM item", endless=ENDLESS)
    with shell.start("advise", "--url", items.url, *NO_TIMEOUT, path) as process:
        try:
            wait_until(lambda: (ENDLESS,) in running(items), "the statement")
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 2
        finally:
            process.kill()
    wait_until(lambda: (ENDLESS,) not in running(items), "the statement's end")
    state = json.loads((shell.home / STATE).read_text())
    assert state["interrupted"]
    assert [shape["outcome"] for shape in state["shapes"]] == ["not-a-read", "not-reached"]


@pytest.mark.engines("postgres", "mariadb")
def test_the_budget_cuts_a_run_short(shell, items):
    path = workload(shell, endless=ENDLESS)
    [shape] = advise(shell, items, "--budget", "300ms", *NO_TIMEOUT, path, status=2)
    assert shape["outcome"] == "not-reached"
    assert not json.loads((shell.home / STATE).read_text())["interrupted"]
    wait_until(lambda: (ENDLESS,) not in running(items), "the statement's end")


@pytest.mark.engines("postgres")
def test_a_default_that_times_out_gets_no_advice_but_a_lead(shell, items):
    """Both are far from their limits: the default takes seconds, and the index milliseconds."""
    items.run(f"INSERT INTO item SELECT i, i FROM generate_series({ROWS}, {10 * ROWS}) i")
    items.run("VACUUM ANALYZE item")
    path = workload(shell, slow=RESCANS.replace("<= 30", "<= 1000"))
    [shape] = advise(shell, items, "--allow-ddl", "--timeout", "500ms", path)
    assert (shape["outcome"], shape["advice"]) == ("failed", None)
    assert "item (n)" in shape["reason"]
    assert "raise --timeout" in shape["reason"]


def test_no_ddl_is_sent_without_consent(shell, items):
    items.call("start_run", "advice")
    [shape] = advise(shell, items, workload(shell, rescans=RESCANS))
    assert not (shape["advice"] or {}).get("ddl")
    assert items.view("schema_changes") == []
    if not items.postgres:
        done = shell.run("advise", "--url", items.url, "--allow-ddl", "workload.sql")
        assert done.returncode == 2
        assert "--scratch-url" in done.stderr


def test_no_ddl_remains_after_sigkill(shell, items, installation):
    built = (
        "SELECT 1 FROM pg_locks WHERE relation = 'item'::regclass AND mode = 'ShareLock'"
        if items.postgres
        else "SHOW INDEX FROM item WHERE key_name <> 'PRIMARY'"
    )

    def is_stopped_in_a_trial():
        process.send_signal(signal.SIGSTOP)
        return items.run(built) or process.send_signal(signal.SIGCONT)

    before = dump(items, installation)
    path = workload(shell, rescans=RESCANS)
    with shell.start("advise", "--url", items.url, *consent(items), path) as process:
        try:
            wait_until(is_stopped_in_a_trial, "an index")
        finally:
            process.kill()
    if not items.postgres:
        assert dump(items, installation) != before
        advise(shell, items, *consent(items), workload(shell, other="SELECT 1"))
    assert dump(items, installation) == before


@pytest.mark.engines("mysql", "mariadb")
def test_only_the_scratch_copy_is_changed_and_it_keeps_a_foreign_keys_index(
    shell, db, installation
):
    scratch = db.create_database()
    rows = ", ".join(f"({i}, 1, {i})" for i in range(5000))
    for each in db, scratch:
        each.run("CREATE TABLE shop (id int PRIMARY KEY) SELECT 1 AS id")
        each.run(
            "CREATE TABLE sale (id int PRIMARY KEY, shop_id int, n int,"
            " FOREIGN KEY (shop_id) REFERENCES shop (id))"
        )
        each.run(f"INSERT INTO sale VALUES {rows}")
        each.run("ANALYZE TABLE sale")
    before = dump(scratch, installation)
    db.call("start_run", "advice")
    # Indexes on (n), (n, id) and (shop_id, n) are tried, also all at once.
    sql = (
        "SELECT (SELECT count(*) FROM {0}sale b WHERE b.shop_id = a.shop_id AND b.n = a.id),"
        " (SELECT max(id) FROM {0}sale c WHERE c.n = a.id) FROM {0}sale a WHERE a.id < 4"
    )
    path = workload(shell, own=sql.format(""), named=sql.format(f"{db.database}."))
    advise(shell, db, "--scratch-url", scratch.url, path)
    changes = db.view("schema_changes")
    assert any("(shop_id, n" in change["statement"] for change in changes)
    assert {change["database_name"] for change in changes} == {scratch.database}
    assert dump(scratch, installation) == before


@pytest.mark.engines("postgres")
def test_a_gain_for_one_value_may_not_cost_another(shell, items):
    """Ten items are expected of each list. A hash join suits the long one, and loops the other."""
    items.run(f"ALTER DATABASE {items.database} SET enable_memoize = off")
    items.run(
        "CREATE TABLE list AS SELECT n AS size,"
        " ARRAY(SELECT i % 500 * 20 FROM generate_series(1, n) i) AS ids"
        " FROM (VALUES (1), (10000)) v (n)"
    )
    # From 17 on, the planner would go by the lists' mean length.
    items.run("ALTER TABLE list ALTER ids SET STATISTICS 0; ANALYZE list")
    sql = (
        "SELECT count(*) FROM list, unnest(ids) u (id) JOIN item ON item.id = u.id"
        " WHERE size = {} AND n % 20 = 0 AND md5(repeat(n::text, 300)) > ''"
    )
    path = workload(shell, many=sql.format(10000), one=sql.format(1))
    [shape] = advise(shell, items, path)
    assert shape["advice"] is None
    assert "it makes one slower" in [each["reason"] for each in shape["tried"]]


@pytest.mark.engines("postgres")
def test_an_index_may_not_slow_another_shape_down(shell, items):
    # With the index, it would walk the whole of it in the hope of an early match.
    items.run(
        "CREATE FUNCTION costly(int) RETURNS bool IMMUTABLE COST 1 LANGUAGE plpgsql"
        " AS $$ BEGIN RETURN md5($1::text) = ''; END $$"
    )
    other = "SELECT id FROM item WHERE id < 500 AND costly(id) ORDER BY n LIMIT 1"
    shapes = by_name(advise(shell, items, "--allow-ddl", workload(shell, own=RESCANS, other=other)))
    assert not any(sql.endswith("(n)") for sql in (shapes["own"]["advice"] or {}).get("ddl", []))
    assert "it makes other slower" in [each["reason"] for each in shapes["own"]["tried"]]
