"""A statement is judged as the server planned it, whenever and wherever that was."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.blog import problems
from tests.harness import wait_until

pytestmark = pytest.mark.engines("postgres")

TENANT = '[[tenant]]\ncolumn = "tenant_id"'


def leaks(db, *statements):
    """The tables that a test of these statements reaches across tenants."""
    with db.test("t") as result:
        for sql in statements:
            db.run(sql)
    return [found["table_name"] for found in result["findings"] if found["rule"] == "tenant-filter"]


@pytest.fixture
def twins(db):
    """Two schemas with a table `item`, of which only one has tenants."""
    db.run("CREATE SCHEMA open CREATE TABLE item (id int PRIMARY KEY)")
    db.run("CREATE SCHEMA owned CREATE TABLE item (id int PRIMARY KEY, tenant_id int)")
    db.call("configure", TENANT)
    return db


@pytest.mark.parametrize(
    "body",
    ["RETURN (SELECT max(id) FROM item)", "FOR n IN SELECT id FROM item LOOP END LOOP; RETURN n"],
    ids=["query", "loop"],
)
def test_one_text_means_the_table_of_each_functions_search_path(twins, body):
    for schema in "open", "owned":
        twins.run(
            f"""CREATE FUNCTION in_{schema}() RETURNS int LANGUAGE plpgsql
                SET search_path = {schema} AS $$ DECLARE n int; BEGIN {body}; END $$"""
        )
    for _ in range(2):
        assert leaks(twins, "SELECT in_owned()") == ["item"]
        assert leaks(twins, "SELECT in_open()") == []


@pytest.mark.parametrize("column", ["id", "id AS declare_date", "'; declare'"])
def test_a_functions_cursor_is_judged_with_the_tables_that_it_was_opened_on(twins, column):
    twins.run(
        f"""CREATE FUNCTION items() RETURNS refcursor LANGUAGE plpgsql SET search_path = owned AS $$
            DECLARE c refcursor := 'c';
            BEGIN OPEN c FOR SELECT {column} FROM item; RETURN c; END $$"""
    )
    twins.run("SET search_path = public, open")
    for _ in range(2):
        assert leaks(twins, "BEGIN", "SELECT items()", "FETCH ALL c", "COMMIT") == ["item"]


def test_a_declared_cursor_is_judged_once(twins):
    twins.run("BEGIN; /* a */ DECLARE c CURSOR FOR SELECT id FROM owned.item; FETCH ALL c; COMMIT")
    [finding] = twins.view("findings", rule="tenant-filter")
    assert (finding["statement"].split()[0], finding["occurrences"]) == ("DECLARE", 1)


@pytest.mark.parametrize(
    ("make", "use"),
    [
        ("PREPARE {0} AS {1}", "EXECUTE {0}"),
        (
            "CREATE PROCEDURE {0}() LANGUAGE plpgsql AS $$ DECLARE v int; BEGIN v := ({1}); END $$",
            "CALL {0}()",
        ),
    ],
    ids=["prepared", "routine"],
)
def test_the_planners_answers_outlast_the_run(db, make, use):
    db.run("CREATE TABLE job (id int PRIMARY KEY, state text, n int)")
    db.run("CREATE INDEX ON job (n) WHERE state = 'fresh'")
    for state in "fresh", "stale":
        db.run(make.format(state, f"SELECT id FROM job WHERE state = '{state}' AND n = 1"))
    for _ in range(3):
        for state, found in ("fresh", []), ("stale", ["missing-where-index"]):
            db.call("start_run", state)
            db.run(use.format(state))
            assert problems(db) == found


def test_a_routines_statements_of_one_shape_keep_their_own_answers(db):
    db.run("CREATE TABLE job (id int PRIMARY KEY, state text, n int)")
    db.run("CREATE INDEX ON job (n) WHERE state = 'fresh'")
    for state in "fresh", "stale":
        db.run(
            f"""CREATE PROCEDURE {state}() LANGUAGE plpgsql AS $$ DECLARE v int;
                BEGIN v := (SELECT id FROM job WHERE state = '{state}' AND n = 1); END $$"""
        )
    for _ in range(2):
        for state, is_found in ("fresh", False), ("stale", True):
            with db.test(state) as result:
                db.run(f"CALL {state}()")
            assert ("missing-where-index" in str(result["findings"])) == is_found


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM doc WHERE tags && ARRAY[noisy()]",
        "SELECT a.id FROM doc a JOIN doc b ON a.id > b.n + noisy()",
    ],
    ids=["gin", "join"],
)
def test_asking_about_indexes_calls_no_function(db, sql):
    """Only the first planning asks."""
    db.run("CREATE TABLE doc (id int PRIMARY KEY, n int, tags int[])")
    db.run("CREATE INDEX ON doc USING gin (tags)")
    db.run(
        """CREATE FUNCTION noisy() RETURNS int LANGUAGE plpgsql STABLE
           AS $$ BEGIN RAISE WARNING 'called'; RETURN 1; END $$"""
    )
    warnings = []
    db.raw.add_notice_handler(warnings.append)
    db.run(sql)
    first = len(warnings)
    db.run(sql)
    assert len(warnings) == 2 * first > 0


def test_a_string_is_read_with_the_escapes_that_it_was_parsed_with(server, db):
    db.run("CREATE TABLE note (id int PRIMARY KEY, body text)")
    strings = [
        ("off", r"'it\'s hush_1 isn\'t'"),
        ("off", r"'it\'s hush_2 -- '"),
        ("on", r"'a\' || 'hush_3' || 'b\'"),
    ]
    for number, (parsed, string) in enumerate(strings):
        sql = f"SELECT id FROM note WHERE id = 1 AND body = {string}"
        change = f"SET standard_conforming_strings = {'on' if parsed == 'off' else 'off'}"
        db.run(f"SET standard_conforming_strings = {parsed}")
        db.run(f"PREPARE p{number} AS {sql}")
        db.run(f"{change}; {sql}; EXPLAIN {sql}")
        db.run(f"EXECUTE p{number}")
        db.run(f"SET standard_conforming_strings = {parsed}")
        db.error(f"{change}; {sql.replace('note', 'gone')}")
    assert not any(b"hush" in path.read_bytes() for path in server.journal_files())
    assert db.view("statements", statement="SELECT id FROM note WHERE id = ? AND body = ?")


@pytest.mark.parametrize(
    "sql",
    [
        "TRUNCATE owned.item",
        "COPY owned.item TO '/dev/null'",
        "DO $$ BEGIN TRUNCATE owned.item; END $$",
        "DO $$ BEGIN COPY owned.item TO '/dev/null'; END $$",
    ],
)
def test_a_statement_that_waits_for_its_table_is_still_refused(twins, sql):
    twins.run("INSERT INTO owned.item VALUES (1, 1)")
    twins.call("configure", f'enforce = ["tenant-filter"]\n{TENANT}')
    twins.run("BEGIN; LOCK owned.item")
    errors = []
    with ThreadPoolExecutor() as pool:
        try:
            # The second is still in the queue when the first has run.
            for waiter in twins.connect(), twins.connect():
                waits = f"SELECT 1 FROM pg_locks WHERE pid = {waiter.session_id()} AND NOT granted"
                errors.append(pool.submit(waiter.error, sql))
                wait_until(partial(twins.run, waits), "the statement to wait")
        finally:
            twins.run("COMMIT")
    assert [error.result().sqlstate for error in errors] == ["QA001"] * 2
    assert twins.run("SELECT id FROM owned.item WHERE tenant_id = 1") == [(1,)]


def test_a_parent_shows_the_rows_of_a_child_that_has_tenants(db):
    db.run(
        """CREATE TABLE base (id int); CREATE TABLE "Heir" (tenant_id int) INHERITS (base);
           CREATE TABLE owned (tenant_id int); CREATE TABLE wider (n int) INHERITS (owned)"""
    )
    db.call("configure", TENANT)
    for sql in "SELECT id FROM base", "DELETE FROM base WHERE id = 1":
        assert leaks(db, sql) == ["Heir"]
    safe = [
        "SELECT id FROM ONLY base",
        "INSERT INTO base VALUES (1)",
        "EXPLAIN SELECT id FROM base",
        'SELECT id FROM "Heir" WHERE tenant_id = 1',
        "SELECT * FROM owned WHERE tenant_id = 1",
    ]
    assert leaks(db, *safe) == []
