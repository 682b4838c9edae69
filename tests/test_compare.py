"""`query-audit compare` and the view `run_changes`."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, DEEP_PAGE, NULL_COMPARISON, UNINDEXED, feed
from tests.harness import ROOT, unique
from tests.runs import as_json, compare, headlines, texts

once = pytest.mark.engines(once=True)
TITLE = "SELECT title FROM posts WHERE id = {}"


def test_the_example_shows_each_change_of_its_second_release(shell, runs, admin):
    for release in "12":
        command = [sys.executable, "-B", ROOT / "examples/two_releases/suite.py", release]
        options = ["--url", admin.create_database().url, "--format", "json", "--output", release]
        assert "ok " in shell.run("run", *options, "--", *command).stdout
    viewed = admin.view("run_changes")
    found = compare(shell, "1", "2")

    assert (found["status"], found["verdict"]) == (1, "failed")
    told = [(row["kind"], row["table_name"]) for row in found["headlines"]]
    assert [each for each in told if each[0] in headlines(found)] == [
        ("n-plus-one", "price_audit"),
        ("new-finding", "price_audit"),
        ("new-finding", "bikes"),
        ("schema-change", "bikes"),
        ("schema-change", "price_audit"),
        ("new-write-target", "price_audit"),
        ("shape-change", "bikes"),
    ]
    for headline in found["headlines"]:
        link = dict(headline["evidence"])
        assert any(link.items() <= row.items() for row in found[link.pop("section")])

    count, audit, search = found["new"]
    assert (count["calls"], count["rate_per_1000"], count["row_count"]) == (20, 526.316, 20)
    assert audit["rate_per_1000"] > 100
    assert "LIKE" in search["statement"]
    [widened] = found["changed"]
    assert [part for part in widened["diff"] if part["edit"] != "same"] == [
        {"edit": "added", "text": ", range_km"}
    ]
    assert (found["removed"], len(found["persistent"]), len(found["schema_changes"])) == ([], 3, 3)
    deltas = {name: total["delta"] for name, total in found["totals"].items() if name != "total_ms"}
    assert deltas == {"statements": 3, "calls": 26, "tables": 1, "row_count": 27, "tests": 1}
    assert found["column_drift"][0] == {"table_name": "bikes", "added": ["range_km"], "removed": []}
    assert found["tests"][0]["calls"] == {"baseline": 1, "candidate": 21, "delta": 20}
    _, table = found["table_operations"]
    assert (table["presence"], table["selects"]["delta"], table["inserts"]["delta"]) == (
        "new",
        20,
        5,
    )
    [time] = [row["total_ms"] for row in found["table_time"] if row["table_name"] == "price_audit"]
    assert time["delta"] == pytest.approx(count["total_ms"] + audit["total_ms"])

    rows = [row for kind in ("new", "removed", "changed", "persistent") for row in found[kind]]
    assert viewed == [{key: row[key] for key in row.keys() - {"diff"}} for row in rows]


@contextmanager
def busy_machine():
    spinners = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)
    ]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


@once
@pytest.mark.parametrize(
    ("program", "repeats"),
    [
        (["examples/bookshop/manage.py", "test", "shop"], 1),
        pytest.param(["tests/workloads/django_blog.py", "URL"], 5, marks=pytest.mark.slow),
        pytest.param(["tests/workloads/sqlalchemy_shop.py", "URL"], 5, marks=pytest.mark.slow),
    ],
)
def test_runs_of_the_same_code_give_no_headline(shell, runs, admin, program, repeats):
    """Only the full size, which is run by hand, counts the headlines that depend on the clock."""

    def record(name):
        url = admin.create_database().url
        command = [sys.executable, "-B", *(word.replace("URL", url) for word in program)]
        environment = os.environ | {"DATABASE_URL": url}
        options = {"cwd": ROOT, "env": environment, "check": True, "capture_output": True}
        assert runs.record(name, lambda: subprocess.run(command, **options))["problem"] is None
        return name

    names = [record(f"quiet {number}") for number in range(repeats)]
    with busy_machine():
        names += [record(f"busy {number}") for number in range(repeats)]
    for baseline in names:
        for candidate in names:
            found = compare(shell, baseline, candidate)
            told = found["headlines"] if repeats > 1 else headlines(found)
            assert (told, found["status"]) == ([], 0), (baseline, candidate)


@once
def test_a_test_runners_own_ddl_is_no_schema_change(runs):
    def suite():
        name = unique("scratch")
        runs.db.run(f"CREATE DATABASE {name}")
        runs.db.run(f"DROP DATABASE {name}")
        runs.db.run(f"CREATE TEMPORARY TABLE {name} (id int)")
        runs.db.run(f"INSERT INTO {name} (id) VALUES (1)")
        runs.db.run(f"DROP TABLE {name}")
        runs.db.error(f"ALTER TABLE {name} ADD COLUMN more int")
        runs.db.run(CLEAN)

    found = runs.compare(suite, suite)
    assert (headlines(found), found["schema_changes"]) == ([], [])


def in_a_loop(db):
    for post in range(1, 6):
        db.run(TITLE.format(post))
        db.run(CLEAN)


def once_in_each_test(db):
    for post in range(1, 6):
        with db.test(f"post {post}"):
            db.run(TITLE.format(post))


def once_in_each_request(db):
    for post in range(1, 6):
        db.run("SELECT country FROM authors ORDER BY id LIMIT 3")
        db.run(TITLE.format(post))


def in_batches(db):
    for post in range(1, 6):
        db.run(f"SELECT title FROM posts WHERE id IN ({post}, {post + 1})")


def in_pages(db):
    for page in "WHERE id > {} ORDER BY id LIMIT 2", "ORDER BY id LIMIT 2 OFFSET {}":
        for post in range(4):
            db.run(f"SELECT title FROM posts {page.format(post)}")


def among_the_fixtures(db):
    in_a_loop(db)
    with db.test("only"):
        db.run(CLEAN)


@once
@pytest.mark.parametrize(
    "suite",
    [in_a_loop, once_in_each_test, once_in_each_request, in_batches, in_pages, among_the_fixtures],
)
def test_a_frequent_new_statement_is_a_headline_unless_it_is_no_loop(runs, suite):
    runs.db.call("configure", '[rules.n-plus-one]\nseverity = "off"')
    found = runs.compare(lambda: runs.db.run(CLEAN), lambda: suite(runs.db))
    assert max(row["rate_per_1000"] for row in found["new"]) > 400
    assert ("n-plus-one" in headlines(found)) == (suite is in_a_loop)


@once
def test_a_loop_is_not_hidden_by_a_removed_statement_that_resembles_it(runs):
    def before():
        runs.db.run("SELECT title, author_id FROM posts WHERE id = 1")
        runs.db.run(CLEAN)

    found = runs.compare(before, lambda: in_a_loop(runs.db))
    assert (found["headlines"][0]["kind"], found["new"]) == ("n-plus-one", [])
    assert found["headlines"][0]["evidence"]["section"] == "changed"


@once
def test_a_statement_that_became_slower_is_a_headline(shell, runs):
    """The later run is the earlier with one statement's times changed, so no clock decides."""
    run = runs.record("old", lambda: in_a_loop(runs.db))
    [edited] = [row for row in run["statements"] if row["statement"] == CLEAN_SHAPE]
    micros = 3_600_000_000
    edited.update(dict.fromkeys(["mean_ms", "p95_ms", "max_ms"], micros / 1000))
    edited.update(histogram=[[micros, 5]], total_ms=5 * micros / 1000)
    (shell.home / "new").write_text(json.dumps(run))

    found = compare(shell, "old", "new")
    assert [row["kind"] for row in found["headlines"]] == ["latency-regression", "total-time"]
    slower = found["persistent"][0]
    assert slower["fingerprint"] == found["headlines"][0]["evidence"]["fingerprint"]
    assert slower["reliable"]
    assert found["status"] == 0


@once
def test_only_findings_that_the_candidate_introduces_fail_it(shell, runs):
    def sending(*statements):
        return lambda: [runs.db.run(sql) for sql in statements]

    def rules(rows):
        return [row["rule"] for row in rows if row["severity"] != "info"]

    edited = NULL_COMPARISON.replace("SELECT id", "SELECT id, title")
    found = runs.compare(sending(UNINDEXED, NULL_COMPARISON), sending(edited, DEEP_PAGE))
    assert rules(found["findings_introduced"]) == ["offset-pagination"]
    assert rules(found["findings_fixed"]) == ["missing-where-index"]
    assert (len(found["changed"]), found["status"]) == (1, 0)
    assert compare(shell, "old", "new", "--fail-on", "warning")["status"] == 1
    assert compare(shell, "new", "old")["status"] == 1
    assert compare(shell, "new", "old", "--fail-on", "never")["status"] == 0
    shell.run("report", "old", "--fail-on", "never", "--format", "json", "--output", "lenient")
    assert compare(shell, "new", "lenient")["status"] == 1


@once
def test_a_finding_that_the_change_acknowledges_is_shown_and_passes(shell, runs):
    runs.compare(lambda: runs.db.run(CLEAN), lambda: feed(runs.db))
    shell.run("baseline", "new", "--output", "known.json")
    runs.db.call("set_baseline", (shell.home / "known.json").read_text())
    runs.save("new")
    found = compare(shell, "old", "new", "--fail-on", "warning")
    introduced = found["findings_introduced"][0]
    assert (found["status"], introduced["rule"]) == (0, "n-plus-one")
    assert introduced["state"] == "acknowledged"


@once
def test_a_side_may_have_several_files_and_must_not_be_empty(shell, runs):
    runs.record("1", lambda: runs.db.run(CLEAN))
    runs.record("2", lambda: runs.db.run(TITLE.format(1)))
    runs.record("both", lambda: (runs.db.run(CLEAN), runs.db.run(TITLE.format(1))))
    runs.record("empty", lambda: None)
    runs.record("astray", lambda: runs.db.run("SELECT 1"))
    for files in ["1", "2"], ["1", "--baseline", "2"]:
        found = as_json(shell, "compare", "--baseline", *files, "--candidate", "both")
        assert (found["status"], found["new"], len(found["persistent"])) == (0, [], 2)
    [removed] = compare(shell, "both", "2")["removed"]
    assert (removed["statement"], removed["calls"]) == (CLEAN_SHAPE, 0)
    assert removed["previous_rate_per_1000"] == 500

    for sides, problem in [
        (["empty", "both"], "the baseline is empty"),
        (["both", "empty"], "the candidate is empty"),
        (["both", "astray"], "the candidate is incomplete"),
    ]:
        found = compare(shell, *sides, "--fail-on", "never")
        assert (found["status"], headlines(found)) == (2, [])
        assert problem in found["problem"]


@once
def test_run_changes_is_an_error_once_the_run_before_is_gone(server, blog):
    blog.run(CLEAN)
    assert CLEAN_SHAPE in texts(blog.view("run_changes", kind="new"))
    journals = [path for path in server.journal_files() if path.suffix == ".journal"]
    min(journals, key=lambda path: int(path.stem.removeprefix("run-"))).unlink()
    error = blog.error("SELECT * FROM query_audit.run_changes")
    assert "the run before this one cannot be read" in str(error)
