"""`enforce`: the server refuses a call that would be an open finding, before it runs."""

import re
import shutil
import sys

import pytest

from tests.blog import CLEAN, NULL_COMPARISON, UNINDEXED, UNINDEXED_SHAPE, counts, problems
from tests.harness import ROOT, ServerError

SWEEP = "UPDATE authors SET name = 'swept'"
SWEPT = "SELECT count(*) FROM authors WHERE id > 0 AND name = 'swept'"


def enforce(db, *rules, more=""):
    db.call("configure", f"enforce = {list(rules)}\n{more}")


def refusal(db, sql, params=None):
    """Runs what must be refused, and returns the error's text."""
    error = db.error(sql, params)
    assert error.sqlstate == "QA001", error
    assert db.postgres or error.args[0] == 1644
    return str(error)


def test_the_error_is_the_finding_and_the_call_is_still_recorded(blog):
    enforce(blog, "missing-where-index")
    text = refusal(blog, UNINDEXED)
    [finding] = blog.view("findings", rule="missing-where-index")
    assert f"error[missing-where-index]: {finding['detail']}" in text
    assert finding["fix"] in text
    assert "C1" not in text
    assert blog.run(CLEAN) == [("A1",)]
    assert counts(blog)[UNINDEXED_SHAPE] == (1, 1, 0)


def test_other_rules_and_other_databases_are_left_alone(blog):
    enforce(blog, "null-comparison")
    assert blog.run(UNINDEXED) == [(1,)]
    other = blog.create_database()
    other.run("CREATE TABLE posts (id int PRIMARY KEY, title text)")
    assert other.run(NULL_COMPARISON) == []


def test_open_connections_follow_a_change_of_configuration(blog):
    other = blog.connect()
    other.run(UNINDEXED)
    enforce(blog, "missing-where-index")
    refusal(other, UNINDEXED)
    blog.call("configure", "")
    other.run(UNINDEXED)


def test_the_printed_fix_ends_the_refusal(blog):
    enforce(blog, "missing-where-index")
    refusal(blog, UNINDEXED)
    blog.run(blog.view("findings", rule="missing-where-index")[0]["fix"])
    assert blog.run(UNINDEXED) == [(1,)]


def test_a_refused_write_changes_no_row(blog):
    enforce(blog, "update-without-where")
    blog.run("BEGIN")
    blog.run("INSERT INTO authors VALUES (6, 'A6', 'C6')")
    if blog.postgres:
        blog.run("SAVEPOINT before")
    refusal(blog, SWEEP)
    if blog.postgres:
        blog.run("ROLLBACK TO before")
    blog.run("COMMIT")
    refusal(blog, "DELETE FROM posts")
    assert blog.value(SWEPT) == 0
    assert blog.run("SELECT (SELECT count(*) FROM authors), count(*) FROM posts") == [(6, 5)]
    assert problems(blog).count("update-without-where") == 2


@pytest.mark.engines("mysql", "mariadb")
def test_a_table_that_cannot_roll_back_is_unchanged_too(db):
    db.run("CREATE TABLE log (id int PRIMARY KEY) ENGINE = MyISAM")
    db.run("INSERT INTO log VALUES (1), (2)")
    enforce(db, "frozen", more='[[custom]]\nid = "frozen"\npattern = "^[^S]"\nmessage = "No."')
    for write in ["DELETE FROM log", "INSERT INTO log VALUES (3)", "UPDATE log SET id = id + 5"]:
        refusal(db, write)
    refusal(db, "REPLACE INTO log SELECT id + 5 FROM log")
    assert db.run("SELECT id FROM log ORDER BY id") == [(1,), (2,)]


def test_the_verdict_follows_each_calls_values(blog):
    enforce(blog, "offset-pagination")
    page = "SELECT id FROM posts ORDER BY id LIMIT 10 OFFSET"
    if blog.postgres:
        blog.run(f"PREPARE page (int) AS {page} $1")
    else:
        blog.run(f"PREPARE page FROM '{page} ?'")
    execute = "EXECUTE page ({})" if blog.postgres else "EXECUTE page USING @offset"
    for offset in [1, 5000] * 7:
        blog.run(f"SELECT {offset}" if blog.postgres else f"SET @offset = {offset}")
        if offset == 1:
            assert len(blog.run(execute.format(offset))) == 4
        else:
            refusal(blog, execute.format(offset))
    assert counts(blog)["SELECT id FROM posts ORDER BY id LIMIT ? OFFSET ?"] == (14, 7, 28)


@pytest.mark.parametrize(
    "setting",
    [
        '[rules.missing-where-index]\nseverity = "off"',
        '[[suppress]]\ntable = "authors"\nreason = "Small."',
        'scope = "tests"',
    ],
)
def test_what_would_be_no_open_finding_runs(blog, setting):
    enforce(blog, "missing-where-index", more=setting)
    assert blog.run(UNINDEXED) == [(1,)]
    assert problems(blog) == []


def test_a_suppression_holds_for_its_own_test_and_origin(blog):
    suppress = '[[suppress]]\n{} = "{}"\nreason = "Known."\n'
    more = suppress.format("test", "legacy") + suppress.format("origin", "old.py:*")
    enforce(blog, "missing-where-index", more=more)
    with blog.test("legacy"):
        blog.run(UNINDEXED)
    blog.run(f"{UNINDEXED} /*test='legacy'*/")
    refusal(blog, f"{UNINDEXED} /*test='tagged'*/")
    with blog.test("new"):
        blog.run(f"{UNINDEXED} /*file='old.py',line='3'*/")
        refusal(blog, f"{UNINDEXED} /*file='new.py',line='3'*/")


@pytest.mark.parametrize("marked_by", ["marker", "tag"])
def test_fixtures_run_once_the_run_has_a_test(blog, marked_by):
    enforce(blog, "update-without-where")
    refusal(blog, SWEEP)
    if marked_by == "tag":
        blog.connect().run(f"{CLEAN} /*test='first'*/")
    else:
        with blog.test("first"):
            refusal(blog, SWEEP)
    blog.run(SWEEP)
    enforce(blog, "update-without-where", more='scope = "all"')
    refusal(blog, SWEEP)


def test_a_finding_that_yields_to_another_is_not_refused(blog):
    enforce(blog, "implicit-join", "for-update-without-timeout")
    blog.run("SELECT a.id FROM authors a, posts p")
    blog.run("SELECT name FROM authors WHERE id = 1 FOR UPDATE")
    assert problems(blog) == ["cartesian-join", "lock-outside-transaction"]
    refusal(blog, "SELECT a.id FROM authors a, posts p WHERE p.author_id = a.id AND p.id = 1")


def test_a_loop_is_refused_at_the_call_that_makes_it_one(blog):
    enforce(blog, "n-plus-one")
    with blog.test("feed") as result:
        blog.run("SELECT author_id FROM posts ORDER BY id LIMIT 10")
        blog.run("SELECT name FROM authors WHERE id = 1")
        assert "n-plus-one" in refusal(blog, "SELECT name FROM authors WHERE id = 2")
    assert [finding["rule"] for finding in result["findings"]] == ["n-plus-one"]


@pytest.mark.engines("postgres")
def test_a_change_of_role_does_not_hide_a_loop(blog):
    enforce(blog, "n-plus-one")
    blog.run("SELECT author_id FROM posts ORDER BY id LIMIT 10")
    blog.run("SET ROLE pg_read_all_data")
    blog.run("SELECT name FROM authors WHERE id = 1")
    assert "n-plus-one" in refusal(blog, "SELECT name FROM authors WHERE id = 2")


def test_lookups_in_different_tests_are_no_loop(blog):
    enforce(blog, "n-plus-one")
    with blog.test("list"):
        blog.run("SELECT author_id FROM posts ORDER BY id LIMIT 10")
    for author in range(1, 6):
        with blog.test("one"):
            blog.run(f"SELECT name FROM authors WHERE id = {author}")
    assert problems(blog) == []


def test_a_django_loop_raises_in_its_own_line(shell, borrowed):
    shutil.copytree(ROOT / "examples/bookshop", shell.home, dirs_exist_ok=True)
    (shell.home / "query_audit.toml").write_text('enforce = ["n-plus-one"]')
    done = shell.run("run", "--url", borrowed.url, "--", sys.executable, "-B", "manage.py", "test")
    lines = re.findall(r'shop/views.py", line \d+.*\n(.*)', done.stderr)
    assert re.search("book.author.name.* for book in books", lines[-1])
    assert "query_audit refused this statement: error[n-plus-one]" in done.stderr
    assert "FAILED (errors=1)" in done.stderr


@pytest.mark.parametrize("caller", ["procedure", "function", "trigger"])
def test_what_a_stored_program_runs_is_refused(blog, caller):
    if blog.postgres:
        kind = {"procedure": "PROCEDURE", "function": "FUNCTION", "trigger": "FUNCTION"}[caller]
        returns = {"procedure": "", "function": "RETURNS int", "trigger": "RETURNS trigger"}[caller]
        end = "" if caller == "procedure" else "RETURN NULL;"
        blog.run(f"CREATE {kind} f() {returns} LANGUAGE plpgsql AS $$ BEGIN {SWEEP}; {end} END $$")
        if caller == "trigger":
            blog.run("CREATE TRIGGER t AFTER DELETE ON posts FOR EACH ROW EXECUTE FUNCTION f()")
    else:
        programs = {
            "procedure": f"PROCEDURE f() BEGIN {SWEEP}; END",
            "function": f"FUNCTION f() RETURNS int DETERMINISTIC BEGIN {SWEEP}; RETURN 1; END",
            "trigger": f"TRIGGER t AFTER DELETE ON posts FOR EACH ROW {SWEEP}",
        }
        blog.run(f"CREATE {programs[caller]}")
    enforce(blog, "update-without-where")
    calls = {"procedure": "CALL f()", "function": "SELECT f()"}
    for _ in range(2):
        refusal(blog, calls.get(caller, "DELETE FROM posts WHERE id = 1"))
    assert (blog.value(SWEPT), blog.value("SELECT count(*) FROM posts")) == (0, 5)
    assert blog.view("findings", rule="update-without-where")[0]["occurrences"] == 2
    assert sum(errors for _, errors, _ in counts(blog).values()) == 2


@pytest.mark.engines("postgres")
@pytest.mark.parametrize(
    "statement",
    ["CREATE TABLE copy AS {}", "DECLARE c CURSOR WITH HOLD FOR {}", "EXPLAIN ANALYZE {}"],
)
def test_a_query_inside_another_statement_is_refused(blog, statement):
    enforce(blog, "missing-where-index")
    refusal(blog, statement.format(UNINDEXED))
    assert blog.run(CLEAN) == [("A1",)]


@pytest.mark.engines("mysql", "mariadb")
def test_under_lock_tables_only_mariadb_lets_it_run(blog):
    enforce(blog, "update-without-where")
    blog.run("LOCK TABLES authors WRITE")
    if blog.engine == "mysql":
        refusal(blog, SWEEP)
    else:
        blog.run(SWEEP)
    blog.run("UNLOCK TABLES")
    assert blog.value(SWEPT) == (0 if blog.engine == "mysql" else 5)
    assert "update-without-where" in problems(blog)


@pytest.mark.engines("mysql", "mariadb")
def test_a_batch_stops_at_the_refused_statement(blog):
    enforce(blog, "update-without-where")
    batches = blog.connect(client_flag=1 << 16)
    insert = "INSERT INTO authors (id) VALUES ({})"
    cursor = batches.raw.cursor()
    cursor.execute(f"{insert.format(6)}; {SWEEP}; {insert.format(7)}")
    with pytest.raises(ServerError, match="update-without-where"):
        cursor.nextset()
    assert batches.run("SELECT id FROM authors WHERE id > 5") == [(6,)]
    assert blog.value(SWEPT) == 0


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ('["slow-query"]', 'line 2: the rule "slow-query" cannot be enforced'),
        ('["n-plus-1"]', 'the nearest is "n-plus-one"'),
        ('"n-plus-one"', "enforce must be a list of strings"),
    ],
)
def test_a_rule_that_cannot_be_enforced_is_refused(db, value, message):
    assert message in str(db.error("SELECT query_audit.configure(%s)", [f"\nenforce = {value}"]))


@pytest.mark.parametrize(
    "own", ['fail_on = "never"', '[[suppress]]\ntable = "authors"\nreason = "Known."']
)
def test_a_tests_own_configuration_counts(blog, own):
    enforce(blog, "missing-where-index")
    with blog.test("lenient"):
        refusal(blog, UNINDEXED)
        blog.call("configure_test", own)
        blog.run(UNINDEXED)
    with blog.test("next"):
        refusal(blog, UNINDEXED)


def test_a_worker_is_refused_only_inside_its_own_test(blog, admin):
    enforce(blog, "missing-where-index")
    admin.call("join_run", "test")
    blog.run(UNINDEXED)
    admin.call("begin_worker_test_in", blog.database, "one", "first")
    blog.run(f"{UNINDEXED} /*test='worker:two'*/")
    blog.run(UNINDEXED)  # It is still that worker's connection.
    refusal(blog, f"{UNINDEXED} /*test='worker:one'*/")
    refusal(blog, UNINDEXED)
    assert admin.end_test(blog.database)["calls"] == 2
