"""The ways in which a statement reaches PostgreSQL's executor."""

import psycopg
import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, UNINDEXED, UNINDEXED_SHAPE, counts, problems
from tests.harness import wait_until
from tests.harness.wire import SYNC, bind, execute, parse, send

pytestmark = pytest.mark.engines("postgres")

LOOKUP = "SELECT name FROM authors WHERE id = %s"
PROTOCOLS = {
    "simple": lambda db, sql, value: psycopg.ClientCursor(db.raw).execute(sql, [value]),
    "extended-text": lambda db, sql, value: db.raw.execute(sql.replace("%s", "%t"), [value]),
    "extended-binary": lambda db, sql, value: db.raw.execute(sql.replace("%s", "%b"), [value]),
    "prepared": lambda db, sql, value: db.raw.execute(sql, [value], prepare=True),
}


@pytest.fixture(params=PROTOCOLS)
def send_value(request, blog):
    app = blog.connect()
    app.raw.prepare_threshold = 100  # None would overrule `prepare=True`.
    return lambda sql, value: PROTOCOLS[request.param](app, sql, value)


def test_every_protocol_gives_the_same_statement_and_finds_a_loop(blog, send_value):
    blog.run("SELECT author_id FROM posts ORDER BY id LIMIT 10")
    for author in range(1, 6):
        send_value(LOOKUP, author)
    assert (counts(blog)[CLEAN_SHAPE], problems(blog)) == ((5, 0, 5), ["n-plus-one"])


def test_one_value_again_and_again_is_no_loop(blog, send_value):
    for _ in range(8):
        send_value(LOOKUP, 1)
    assert [finding["rule"] for finding in blog.view("findings")] == ["duplicate-query"]


@pytest.mark.parametrize(
    ("sql", "harmless", "harmful", "rule"),
    [
        ("SELECT id FROM posts WHERE title LIKE %s", "T%", "%1", "like-leading-wildcard"),
        ("SELECT id FROM posts ORDER BY id LIMIT 5 OFFSET %s", 5, 5000, "offset-pagination"),
    ],
)
def test_each_calls_values_are_judged(blog, send_value, sql, harmless, harmful, rule):
    blog.run("CREATE INDEX ON posts (title)")
    for _ in range(8):  # Enough for the server to change to a generic plan.
        send_value(sql, harmless)
    assert problems(blog) == []
    send_value(sql, harmful)
    assert problems(blog) == [rule]


def test_a_cached_statement_follows_ddl_and_new_runs(blog, send_value):
    def run_again():
        blog.call("start_run", "again")
        for _ in range(8):
            send_value("SELECT id FROM authors WHERE country = %s", "C1")
        assert counts(blog) == {UNINDEXED_SHAPE: (8, 0, 8)}
        return problems(blog)

    assert run_again() == run_again() == ["missing-where-index"]
    blog.run("CREATE INDEX ON authors (country)")
    assert run_again() == []


def test_a_name_prepared_again_is_another_statement(blog):
    for sql in (CLEAN, UNINDEXED):
        send(blog, parse(sql, "p"), bind("p"), execute(), SYNC)
        blog.run("DISCARD ALL")
    found = counts(blog)
    assert (found[CLEAN_SHAPE], found[UNINDEXED_SHAPE]) == ((1, 0, 1), (1, 0, 1))


def test_a_pipeline_is_one_call_for_each_execution(blog):
    with blog.raw.cursor() as cursor:
        cursor.executemany("INSERT INTO authors (id) VALUES (%s)", [[i] for i in range(6, 16)])
    assert counts(blog) == {"INSERT INTO authors (id) VALUES (?)": (10, 0, 10)}


def test_a_statement_that_is_only_parsed_is_no_call(blog):
    send(blog, parse(UNINDEXED), SYNC)
    assert (counts(blog), problems(blog)) == ({}, [])


def test_a_portal_fetched_in_pieces_is_one_call(blog):
    blog.run("BEGIN")
    portal = [parse("SELECT id FROM posts"), bind(portal="c")]
    other = [parse(CLEAN), bind(), execute()]
    send(blog, *portal, execute("c", 2), *other, execute("c", 2), execute("c", 2), SYNC)
    # Read before the transaction ends, which is when the server closes both portals.
    assert counts(blog.connect()) == {"SELECT id FROM posts": (1, 0, 5), CLEAN_SHAPE: (1, 0, 1)}


def test_a_cursors_query_is_judged_and_each_fetch_is_a_call(blog):
    blog.run("BEGIN")
    blog.run("DECLARE c CURSOR FOR SELECT id FROM authors WHERE country > 'C0'")
    assert [len(blog.run("FETCH 3 FROM c")) for _ in range(2)] == [3, 2]
    blog.run("CLOSE c")
    found = {text.split()[0].upper(): numbers for text, numbers in counts(blog).items()}
    assert {verb: calls for verb, (calls, _, _) in found.items()} == {
        "DECLARE": 1,
        "FETCH": 2,
        "CLOSE": 1,
    }
    assert found["FETCH"] == (2, 0, 5)
    assert problems(blog) == ["missing-where-index"]


def test_a_held_cursor_adds_no_call_at_commit(blog):
    for sql in ("BEGIN", f"DECLARE c CURSOR WITH HOLD FOR {CLEAN}", "COMMIT", "FETCH 1 FROM c"):
        blog.run(sql)
    assert blog.status()["calls"] == 2


def test_copy_is_one_call_with_its_rows(blog):
    with blog.raw.cursor() as cursor:
        with cursor.copy("COPY authors (id) FROM STDIN") as copy:
            copy.write("6\n7\n8\n")
        with cursor.copy(f"COPY ({UNINDEXED}) TO STDOUT") as copy:
            assert list(copy.rows()) == [("1",)]
    assert sorted(counts(blog).values()) == [(1, 0, 1), (1, 0, 3)]
    assert problems(blog) == ["missing-where-index"]


@pytest.mark.parametrize("prefix", ["EXPLAIN", "EXPLAIN ANALYZE"])
def test_explain_is_one_call(blog, prefix):
    blog.run(f"{prefix} {CLEAN}")
    assert blog.status()["calls"] == 1


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        pytest.param("SELECT id FROM authors WHERE AND id = %s", 1, id="syntax"),
        pytest.param("SELECT absent FROM authors WHERE id = %s", 1, id="analysis"),
        pytest.param(LOOKUP, "not a number", id="bind"),
        pytest.param("SELECT name FROM authors WHERE id = 1 / %s", 0, id="plan"),
        pytest.param("SELECT id / %s FROM authors", 0, id="run"),
    ],
)
def test_a_failure_at_any_stage_is_one_call_with_an_error(blog, send_value, sql, value):
    with pytest.raises(psycopg.Error):
        send_value(sql, value)
    assert list(counts(blog).values()) == [(1, 1, 0)]


def test_a_statement_refused_in_a_failed_transaction_is_a_call(blog):
    blog.run("BEGIN")
    blog.error("SELECT absent FROM posts")
    blog.error(CLEAN)
    blog.run("ROLLBACK")
    assert counts(blog)[CLEAN_SHAPE] == (1, 1, 0)


def test_a_deferred_constraint_fails_the_statement_that_commits(blog):
    insert, shape = "INSERT INTO tags VALUES (99)", "INSERT INTO tags VALUES (?)"
    blog.run("CREATE TABLE tags (post_id int REFERENCES posts DEFERRABLE INITIALLY DEFERRED)")
    blog.run("BEGIN")
    blog.run(insert)
    blog.error("COMMIT")
    assert counts(blog) == {shape: (1, 0, 1)}
    blog.error(insert)
    assert {text: numbers[:2] for text, numbers in counts(blog).items()} == {shape: (2, 1)}


def test_a_cancelled_statement_is_a_call_with_an_error(blog):
    error = blog.error("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(600)")
    assert error.sqlstate == "57014"
    assert list(counts(blog).values()) == [(1, 1, 0)]


def test_errors_show_whatever_the_server_logs(blog):
    blog.run("SET log_min_messages = panic")
    blog.error("SELECT absent FROM posts")
    blog.error("INSERT INTO authors (id) VALUES (1)")
    assert list(counts(blog).values()) == [(1, 1, 0)] * 2


def test_an_error_that_a_function_catches_disturbs_nothing(blog):
    blog.run(
        "DO $$ BEGIN INSERT INTO authors (id) VALUES (1);"
        " EXCEPTION WHEN unique_violation THEN NULL; END $$"
    )
    blog.run(CLEAN)
    assert sorted(counts(blog).values()) == [(1, 0, 0), (1, 0, 1)]


@pytest.mark.parametrize(
    "definition",
    [
        "LANGUAGE sql AS $$ {} $$",
        "LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY {}; END $$",
        "LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE $q$ {} $q$; END $$",
    ],
)
def test_what_a_function_runs_is_judged_and_not_counted(blog, definition):
    blog.run(f"CREATE FUNCTION locals() RETURNS SETOF int {definition.format(UNINDEXED)}")
    blog.run("SELECT locals()")
    assert list(counts(blog).values()) == [(1, 0, 1)]
    assert problems(blog) == ["missing-where-index"]


def test_a_rewrite_rule_adds_no_call(blog):
    blog.run("CREATE TABLE log (id int)")
    blog.run("CREATE RULE r AS ON INSERT TO authors DO ALSO INSERT INTO log VALUES (NEW.id)")
    blog.run("INSERT INTO authors (id) VALUES (6)")
    assert counts(blog) == {"INSERT INTO authors (id) VALUES (?)": (1, 0, 1)}


@pytest.mark.parametrize(("explain", "found"), [("", 1), ("EXPLAIN ANALYZE", 1), ("EXPLAIN", 0)])
def test_a_rewrite_rules_action_is_judged_if_it_runs(blog, explain, found):
    action = "UPDATE authors SET name = 'x' WHERE country = 'C1'"
    blog.run(f"CREATE RULE r AS ON INSERT TO posts DO ALSO {action}")
    with blog.test("insert") as result:
        blog.run(f"{explain} INSERT INTO posts (id, author_id) VALUES (6, 1)")
    assert len(blog.view("findings", rule="dml-without-index", table_name="authors")) == found
    assert (result["calls"], blog.status()["problem"]) == (1, None)


def test_parallel_workers_add_no_call(blog, installation):
    force = "debug_parallel_query" if installation.major >= 16 else "force_parallel_mode"
    blog.run(f"SET {force} = on")
    assert ("  Workers Launched: 1",) in blog.run(f"EXPLAIN ANALYZE {UNINDEXED}")
    blog.call("start_run", "parallel")
    blog.run(UNINDEXED)
    assert counts(blog) == {UNINDEXED_SHAPE: (1, 0, 1)}
    assert blog.view("findings", rule="missing-where-index")[0]["occurrences"] == 1


def test_a_partitioned_table_is_judged_once_under_its_own_name(db):
    db.run("CREATE TABLE events (id int, kind int, note text) PARTITION BY HASH (id)")
    for i in range(3):
        db.run(f"CREATE TABLE e{i} PARTITION OF events FOR VALUES WITH (MODULUS 3, REMAINDER {i})")
    db.run("CREATE INDEX ON events (kind)")
    db.run("SELECT id FROM events WHERE kind = 1")
    db.run("SELECT id FROM events WHERE note = 'x'")
    found = [(f["table_name"], f["column_name"]) for f in db.view("findings", severity="error")]
    assert found == [("events", "note")]


def test_ddl_counts_from_when_it_ran_until_it_is_rolled_back(blog):
    blog.run("BEGIN")
    blog.run("CREATE INDEX ON authors (country)")
    blog.run(UNINDEXED)
    assert problems(blog) == []
    blog.run("ROLLBACK")
    blog.run(UNINDEXED)
    assert problems(blog) == ["missing-where-index"]


def test_a_call_shows_while_it_runs_and_stays_when_its_session_is_ended(blog):
    app = blog.connect()
    session = app.session_id()
    blog.call("start_run", "sleep")
    app.raw.pgconn.send_query(b"SELECT pg_sleep(600)")
    wait_until(lambda: counts(blog), "the call to show")
    blog.run("SELECT pg_terminate_backend(%s, 60000)", [session])
    assert counts(blog)["SELECT pg_sleep(?)"] == (1, 1, 0)


def test_a_prepared_statement_follows_search_path(blog, send_value):
    blog.run("CREATE SCHEMA archive CREATE TABLE authors (id int, name varchar(80))")
    for path, wanted in (("public", []), ("archive", ["missing-where-index"]), ("public", [])):
        send_value("SELECT set_config('search_path', %s, false)", path)
        blog.call("start_run", path)
        for _ in range(8):
            send_value(LOOKUP, 1)
        assert problems(blog) == wanted


def test_a_procedure_that_commits_is_one_call(blog):
    blog.run(
        "CREATE PROCEDURE batches() LANGUAGE plpgsql AS $$ DECLARE i int; BEGIN"
        " FOR i IN SELECT id FROM authors LOOP"
        " UPDATE authors SET name = 'x' WHERE country = 'C' || i; COMMIT; END LOOP; END $$"
    )
    blog.run("CALL batches()")
    blog.run(CLEAN)
    assert sorted(numbers[:2] for numbers in counts(blog).values()) == [(1, 0), (1, 0)]
    assert problems(blog) == ["dml-without-index"]


def test_endless_recursion_is_the_servers_usual_error(blog):
    blog.run(
        "CREATE FUNCTION again() RETURNS int LANGUAGE plpgsql"
        " AS $$ BEGIN RETURN (SELECT again() FROM authors WHERE id = 1); END $$"
    )
    assert blog.error("SELECT again()").sqlstate == "54001"
    blog.run(CLEAN)
    assert counts(blog) == {"SELECT again()": (1, 1, 0), CLEAN_SHAPE: (1, 0, 1)}
    assert blog.status()["complete"]
