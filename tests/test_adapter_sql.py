"""The functions that adapters stand on: configure_test, workers, join_run and run_report."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.blog import CLEAN, NULL_COMPARISON, UNINDEXED, problems, verdicts

pytestmark = pytest.mark.engines(once=True)


def suppress(rule):
    return f"[[suppress]]\nrule = '{rule}'\nreason = 'known'\n"


def test_a_tests_toml_applies_to_all_of_it_and_to_no_other(blog):
    blog.call("configure", suppress("missing-where-index"))
    with blog.test("own") as own:
        blog.run(NULL_COMPARISON)
        assert blog.call("configure_test", suppress("null-comparison")) == "own"
        blog.run(UNINDEXED)
    with blog.test("other") as other:
        blog.run(NULL_COMPARISON)
    assert (own["verdict"], other["verdict"]) == ("clean", "failed")
    assert verdicts(blog) == [("other", "failed", 1), ("own", "clean", 2)]
    matches = {row["rule"]: row["matches"] for row in blog.view("suppressions")}
    assert matches == {"missing-where-index": 1, "null-comparison": 1}


def test_a_report_only_test_keeps_its_findings_and_fails_nothing(blog):
    with blog.test("t") as result:
        blog.call("configure_test_in", blog.database, "fail_on = 'never'")
        blog.run(NULL_COMPARISON)
    assert (result["verdict"], problems(blog)) == ("clean", ["null-comparison"])
    assert blog.call("assert_clean") == "clean"


def test_bad_toml_is_refused_and_leaves_the_test_as_it_was(blog):
    assert "no test is open" in str(blog.error("SELECT query_audit.configure_test('')"))
    with blog.test("t") as result:
        error = blog.error(
            "SELECT query_audit.configure_test(%s)", ["fail_on = 'never'\nbudgit = 1"]
        )
        blog.run(NULL_COMPARISON)
    assert "line 2" in str(error)
    assert result["verdict"] == "failed"


def test_toml_that_no_longer_fits_the_configuration_makes_the_run_incomplete(blog):
    blog.call("configure", "[[custom]]\nid = 'mine'\ntable = 'authors'\nmessage = 'no'")
    with blog.test("t"):
        blog.call("configure_test", suppress("mine"))
        blog.run(CLEAN)
    blog.call("configure", "")
    assert "no longer valid" in blog.status()["problem"]


def test_workers_share_a_database_and_their_fixtures_are_in_no_test(blog):
    one, two, idle = (blog.connect() for _ in range(3))
    for worker, name in (one, "one"), (two, "two"), (idle, "idle"):
        worker.call("begin_worker_test_in", "*", name, "same name")
    blog.run(f"{CLEAN} /*test='worker:one'*/")
    blog.run(f"{UNINDEXED} /*test='worker:two'*/")
    blog.run(f"{NULL_COMPARISON} /*test='worker:between'*/")
    blog.connect().run("SELECT 'a greeting'")
    results = [worker.end_test("*") for worker in (one, two, idle)]
    expected = [("clean", 1), ("failed", 1), ("clean", 0)]
    assert [(result["verdict"], result["calls"]) for result in results] == expected
    assert (problems(blog), blog.status()["complete"]) == (["missing-where-index"], True)


def test_an_untagged_call_is_the_only_open_tests_and_puts_several_in_doubt(blog):
    one, two = blog.connect(), blog.connect()
    one.call("begin_worker_test_in", "*", "one", "alone")
    blog.run(UNINDEXED)
    assert one.end_test("*")["verdict"] == "failed"
    one.call("begin_worker_test_in", "*", "one", "first")
    two.call("begin_worker_test_in", "*", "two", "second")
    blog.run(CLEAN)
    assert [worker.end_test("*")["verdict"] for worker in (one, two)] == ["incomplete"] * 2


def test_a_worker_whose_run_was_displaced_ends_no_test_of_the_new_run(blog):
    old, new = blog.connect(), blog.connect()
    old.call("begin_worker_test_in", "*", "old", "displaced")
    blog.call("start_run", "next")
    new.call("begin_worker_test_in", "*", "new", "current")
    assert old.end_test("*")["verdict"] == "incomplete"
    assert new.end_test("*")["test"] == "current"


def test_any_number_of_workers_start_a_run_once(blog):
    workers = [blog.connect() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        [started] = set(pool.map(lambda worker: worker.call("join_run", "shared"), workers))
    blog.run(UNINDEXED)
    assert blog.call("join_run", "shared") == started
    run = json.loads("".join(row["json"] for row in blog.view("run_file")))
    assert (run["run"], run["started_at"], run["calls"]) == ("shared", started, 1)
    assert "error[missing-where-index]" in blog.call("run_report")
    assert blog.call("join_run", "another") != started
