"""Whole runs: what is judged, start_run, reset, assert_clean and save_run."""

import pytest

from tests.blog import (
    CLEAN,
    CLEAN_SHAPE,
    DEEP_PAGE,
    NULL_COMPARISON,
    UNINDEXED,
    UNINDEXED_SHAPE,
    counts,
    load,
    problems,
    verdicts,
)
from tests.harness import ServerError, unique

ASSERT_CLEAN = "SELECT query_audit.assert_clean()"
CATALOG_SCAN = "SELECT table_name FROM information_schema.tables WHERE lower(table_name) = NULL"


def test_with_no_marked_test_every_call_is_judged_and_then_only_those_in_tests(blog):
    blog.run(UNINDEXED)
    assert problems(blog) == ["missing-where-index"]
    with blog.test("t"):
        blog.run(NULL_COMPARISON)
    assert problems(blog) == ["null-comparison"]
    assert counts(blog)[UNINDEXED_SHAPE] == (1, 0, 1)


def test_scope_all_judges_calls_outside_tests(blog):
    blog.call("configure", 'scope = "all"')
    blog.run(UNINDEXED)
    with blog.test("t") as result:
        blog.run(CLEAN)
    assert (result["verdict"], problems(blog)) == ("clean", ["missing-where-index"])


def test_scope_tests_with_no_test_is_incomplete(blog):
    blog.call("configure", 'scope = "tests"')
    blog.run(UNINDEXED)
    assert problems(blog) == []
    assert "incomplete" in str(blog.error(ASSERT_CLEAN))


@pytest.mark.engines("postgres")
def test_ddl_outside_tests_is_still_judged(blog):
    blog.run("CREATE INDEX ON posts (title)")
    with blog.test("t"):
        blog.run(CLEAN)
    assert len(blog.view("findings", rule="blocking-migration", table_name="posts")) == 1


@pytest.mark.parametrize(
    "table",
    ["django_migrations", "schema_migrations", "alembic_version", "flyway_schema_history"],
)
def test_an_orms_record_of_migrations_is_not_judged(blog, table):
    blog.run(f"CREATE TABLE {table} (version varchar(20))")
    blog.run(f"SELECT version FROM {table} WHERE version = '1'")
    blog.run(f"UPDATE {table} SET version = '2'")
    assert blog.view("findings") == []


def test_calls_on_system_catalogs_are_counted_and_never_judged(blog):
    blog.call("configure", 'scope = "all"')
    blog.run(CATALOG_SCAN)
    assert (blog.view("findings"), blog.status()["calls"]) == ([], 1)


@pytest.mark.parametrize("sent", [[], ["SELECT 1"], [CATALOG_SCAN], ["CREATE TABLE t (id int)"]])
def test_a_run_with_no_call_on_a_users_table_is_incomplete(db, sent):
    for sql in sent:
        db.run(sql)
    status = db.status()
    assert not status["complete"]
    assert status["problem"] in str(db.error(ASSERT_CLEAN))


def test_a_run_whose_tests_sent_nothing_is_incomplete(blog):
    blog.run(CLEAN)
    with blog.test("idle"):
        pass
    assert "incomplete" in str(blog.error(ASSERT_CLEAN))


def test_assert_clean_raises_with_the_count_and_the_worst_findings(blog):
    blog.run(CLEAN)
    blog.run(DEEP_PAGE)
    blog.run(ASSERT_CLEAN)
    blog.run(UNINDEXED)
    blog.run(NULL_COMPARISON)
    message = str(blog.error(ASSERT_CLEAN))
    for part in ("2 ", "missing-where-index", "null-comparison"):
        assert part in message
    assert "offset-pagination" not in message


def test_fail_on_sets_what_fails(blog):
    with blog.test("pages"):
        blog.run(DEEP_PAGE)
    blog.call("configure", 'fail_on = "warning"')
    assert verdicts(blog) == [("pages", "failed", 1)]
    assert "offset-pagination" in str(blog.error(ASSERT_CLEAN))
    blog.call("configure", 'fail_on = "never"')
    with blog.test("scan") as result:
        blog.run(UNINDEXED)
    assert result["verdict"] == "clean"
    blog.run(ASSERT_CLEAN)


def test_start_run_is_a_clean_slate_for_open_connections_too(blog, admin):
    with blog.test("before"):
        blog.run(UNINDEXED)
        blog.run("CREATE TABLE tags (id int)")
    admin.call("start_run", "next")
    for view in ("findings", "statements", "tests", "schema_changes"):
        assert blog.view(view) == []
    blog.run(UNINDEXED)
    assert (counts(blog), problems(blog)) == ({UNINDEXED_SHAPE: (1, 0, 1)}, ["missing-where-index"])


def test_a_test_cut_in_two_by_start_run_is_not_clean(blog, admin):
    blog.call("begin_test", "cut")
    blog.run(UNINDEXED)
    admin.call("start_run", "another client's")
    blog.run(CLEAN)
    try:
        assert blog.end_test()["verdict"] != "clean"
    except ServerError as error:
        assert "start_run" in str(error)  # noqa: PT017


def test_reset_forgets_only_the_callers_database(admin):
    mine, theirs = load(admin.create_database()), load(admin.create_database())
    with mine.test("mine"):
        mine.run(UNINDEXED)
        mine.run("CREATE TABLE tags (id int)")
    with theirs.test("theirs"):
        theirs.run(NULL_COMPARISON)
    mine.call("reset")
    assert (verdicts(admin), problems(admin)) == ([("theirs", "failed", 1)], ["null-comparison"])
    assert (admin.view("schema_changes"), admin.status()["calls"]) == ([], 1)

    with mine.test("again"):
        mine.run(UNINDEXED)
    assert problems(admin) == ["missing-where-index", "null-comparison"]


def test_reset_in_forgets_the_databases_that_match(admin):
    prefix = unique("app")
    names = (f"{prefix}_1", f"{prefix}_2", None)
    first, second, other = (load(admin.create_database(name)) for name in names)
    first.run(UNINDEXED)
    second.run(UNINDEXED)
    other.run(CLEAN)
    admin.call("reset_in", f"{prefix}_*")
    assert counts(admin) == {CLEAN_SHAPE: (1, 0, 1)}


def test_save_run_copies_the_run_to_tables_that_outlive_it(blog):
    blog.call("start_run", run := unique("run"))
    with blog.test("saved"):
        blog.run(UNINDEXED)
    shown = {view: blog.view(view) for view in ("findings", "statements", "tests")}
    blog.call("save_run")
    assert blog.status()["calls"] == 1
    blog.call("start_run", "next")
    for view, rows in shown.items():
        saved = blog.view(f"saved_{view}", run=run)
        assert [{column: row[column] for column in rows[0]} for row in saved] == rows


def test_save_run_is_undone_by_rollback(blog):
    blog.call("start_run", run := unique("run"))
    blog.run(UNINDEXED)
    blog.run("BEGIN")
    blog.call("save_run")
    assert blog.view("saved_findings", run=run)
    blog.run("ROLLBACK")
    assert blog.view("saved_findings", run=run) == []
