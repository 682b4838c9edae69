"""The views: their columns, and what each row says."""

import re
from datetime import datetime, timedelta

import pytest

from tests.blog import (
    CLEAN,
    CLEAN_SHAPE,
    DEEP_PAGE,
    NULL_COMPARISON,
    SELECT_ALL,
    UNINDEXED,
    UNINDEXED_SHAPE,
    feed,
    load,
    problems,
)

FINDING = (
    "severity rule schema_name table_name detail fix statement origin first_test occurrences"
    " last_seen column_name code fingerprint id"
)
STATEMENT = (
    "statement calls errors row_count total_ms mean_ms p95_ms max_ms operation tables fingerprint"
)
COLUMNS = {
    "findings": FINDING,
    "test_findings": f"test database_name {FINDING}",
    "all_findings": f"{FINDING} state reason",
    "statements": STATEMENT,
    "test_statements": f"test database_name {STATEMENT}",
    "tests": "test database_name verdict calls selects inserts updates deletes total_ms started_at",
    "schema_changes": "executed_at statement schema_name table_name test database_name",
    "rules": "rule severity enabled summary",
    "suppressions": "rule code table column origin test fingerprint reason matches",
    "status": "recording complete problem run calls dropped journal_bytes config_source version",
}


@pytest.mark.parametrize("view", COLUMNS)
def test_a_view_has_its_documented_columns(admin, view):
    with admin.raw.cursor() as cursor:
        cursor.execute(f"SELECT * FROM query_audit.{view}")
        assert set(COLUMNS[view].split()) - {column[0] for column in cursor.description} == set()


def test_a_finding_uses_the_applications_names(blog):
    blog.run(UNINDEXED)
    blog.run(UNINDEXED.replace("C1", "C2"))
    [finding] = blog.view("findings", severity="error")
    [statement] = blog.view("statements")
    assert finding["rule"] == "missing-where-index"
    assert finding["schema_name"] == ("public" if blog.postgres else blog.database)
    assert (finding["table_name"], finding["column_name"]) == ("authors", "country")
    assert "country" in finding["detail"]
    assert re.search(r"CREATE INDEX .*authors.*\(.?country.?\)", finding["fix"])
    assert (finding["statement"], finding["occurrences"]) == (UNINDEXED_SHAPE, 2)
    assert (finding["origin"], finding["first_test"]) == (None, None)
    assert finding["fingerprint"] == statement["fingerprint"]


def test_an_unmarked_loop_is_one_finding_that_names_its_parent(blog):
    feed(blog)
    assert problems(blog) == ["n-plus-one"]
    [finding] = blog.view("findings", rule="n-plus-one")
    assert (finding["table_name"], finding["statement"]) == ("authors", CLEAN_SHAPE)
    assert "posts" in finding["detail"]
    assert "5" in finding["detail"]


def test_findings_come_worst_first(blog):
    for sql in (SELECT_ALL, DEEP_PAGE, UNINDEXED):
        blog.run(sql)
    severities = [finding["severity"] for finding in blog.view("findings")]
    assert set(severities) == {"error", "warning", "info"}
    assert severities == sorted(severities, key=["error", "warning", "info"].index)


def test_one_problem_is_one_finding_across_tests_and_databases(admin):
    first, second = load(admin.create_database()), load(admin.create_database())
    for db, name in ((first, "one"), (first, "two"), (second, "three")):
        with db.test(name):
            db.run(NULL_COMPARISON)
    [finding] = admin.view("findings", rule="null-comparison")
    assert (finding["occurrences"], finding["first_test"]) == (3, "one")
    rows = admin.view("test_findings", id=finding["id"])
    assert sorted((row["test"], row["database_name"], row["occurrences"]) for row in rows) == [
        ("one", first.database, 1),
        ("three", second.database, 1),
        ("two", first.database, 1),
    ]


def test_ids_and_fingerprints_are_the_same_on_every_server_and_run(blog):
    """Baselines and suppressions hold these, so a change breaks users' files."""
    blog.run(UNINDEXED)
    [finding] = blog.view("findings", rule="missing-where-index")
    assert (finding["fingerprint"], finding["id"]) == ("b1b99aa813bde6f4", "8b0480abd2868210")


def test_statements_count_calls_errors_and_rows(blog):
    for ids in ("1, 2, 3", "4", "98, 99"):
        blog.run(
            f"SELECT p.id FROM posts p JOIN authors a ON a.id = p.author_id WHERE p.id IN ({ids})"
        )
    blog.run("INSERT INTO authors (id) VALUES (6), (7)")
    blog.error("INSERT INTO authors (id) VALUES (6)")
    blog.run("UPDATE authors SET name = 'x' WHERE id > 4")
    blog.run("DELETE FROM authors WHERE id = 7")
    rows = {row["operation"]: row for row in blog.view("statements")}
    assert {name: (r["calls"], r["errors"], r["row_count"]) for name, r in rows.items()} == {
        "select": (3, 0, 4),
        "insert": (2, 1, 2),
        "update": (1, 0, 3),
        "delete": (1, 0, 1),
    }
    assert sorted(re.findall(r"\w+", str(rows["select"]["tables"]))) == ["authors", "posts"]


def test_times_are_in_milliseconds_and_agree_with_each_other(blog):
    for seconds in ("0.0", "0.0", "0.0", "0.1"):
        blog.run(f"SELECT {'pg_sleep' if blog.postgres else 'SLEEP'}({seconds})")
    [row] = blog.view("statements")
    assert 99 <= row["max_ms"] <= row["total_ms"] < 99_000
    assert row["mean_ms"] == pytest.approx(row["total_ms"] / 4, abs=0.01)
    assert row["mean_ms"] < row["p95_ms"] <= row["max_ms"]


def test_timestamps_compare_with_the_sessions_clock(blog):
    blog.run("SET TIME ZONE 'Asia/Tokyo'" if blog.postgres else "SET time_zone = '+09:00'")
    with blog.test("t"):
        blog.run(UNINDEXED)
        blog.run("CREATE TABLE tags (id int)")
    now = blog.value("SELECT now()")
    for view, column in (
        ("findings", "last_seen"),
        ("tests", "started_at"),
        ("schema_changes", "executed_at"),
    ):
        moment = blog.view(view)[0][column]
        assert isinstance(moment, datetime)
        assert abs(now - moment) < timedelta(minutes=10), view


def test_schema_changes_hold_each_ddl_statement_once(blog):
    blog.run("CREATE TABLE tags (id int PRIMARY KEY, name varchar(20) UNIQUE DEFAULT 'none')")
    with blog.test("migration"):
        blog.run("ALTER TABLE tags ADD COLUMN a int, ADD COLUMN b int")
        blog.run("CREATE INDEX tags_a ON tags (a)")
    blog.run("DROP TABLE tags")
    rows = blog.view("schema_changes")
    assert [(row["statement"].split()[0], row["test"]) for row in rows] == [
        ("CREATE", None),
        ("ALTER", "migration"),
        ("CREATE", "migration"),
        ("DROP", None),
    ]
    assert {(row["table_name"], row["database_name"]) for row in rows} == {("tags", blog.database)}
    assert "none" not in rows[0]["statement"]
    assert blog.view("statements") == []


def test_rules_are_listed_with_a_summary(db):
    rules = {row["rule"]: row for row in db.view("rules")}
    assert all(row["summary"] for row in rules.values())
    assert (rules["n-plus-one"]["severity"], rules["n-plus-one"]["enabled"]) == ("error", True)
    assert not rules["find-by-id-for-association"]["enabled"]
    assert {"unparsed-statement", "query-budget", "query-count-regression"} <= rules.keys()


def test_status_describes_the_run(blog):
    blog.call("start_run", "it's the 2nd")
    blog.run(CLEAN)
    blog.run(CLEAN)
    status = blog.status()
    assert (status["recording"], status["complete"], status["problem"]) == (True, True, None)
    assert (status["run"], status["calls"], status["dropped"]) == ("it's the 2nd", 2, 0)
    assert status["journal_bytes"] > 0
    assert re.fullmatch(r"\d+\.\d+\.\d+", status["version"])


def test_views_can_be_joined_and_read_in_a_read_only_transaction(blog):
    blog.run(UNINDEXED)
    blog.run(CLEAN)
    blog.run("START TRANSACTION READ ONLY")
    assert blog.run(
        "SELECT s.statement, s.calls FROM query_audit.statements s JOIN query_audit.findings f"
        " USING (fingerprint) WHERE f.severity = 'error'"
    ) == [(UNINDEXED_SHAPE, 1)]


def test_names_are_compared_by_their_bytes(blog):
    for name in ("feed", "Feed", "féed", "feed "):
        with blog.test(name):
            blog.run(CLEAN)
    assert [row["test"] for row in blog.view("tests", test="feed")] == ["feed"]


def test_a_statement_that_cannot_be_analysed_is_reported_as_such(blog):
    blog.run(
        f"SELECT id FROM authors WHERE id = {'(' * 1500}1{')' * 1500}" + " OR id = 1 + 1" * 9000
    )
    [finding] = [row for row in blog.view("findings") if row["rule"] != "slow-query"]
    assert (finding["rule"], finding["severity"]) == ("unparsed-statement", "info")
