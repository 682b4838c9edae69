"""What a run file holds, and how those of several shards merge."""

import json

import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, DEEP_PAGE, NULL_COMPARISON, UNINDEXED, feed
from tests.runs import as_json

pytestmark = pytest.mark.engines(once=True)


def test_a_run_file_has_each_statements_columns_and_each_tests_timeline(runs):
    db = runs.db
    with db.test("feed"):
        feed(db)
        db.run("INSERT INTO posts (id, author_id) SELECT 9, id FROM authors WHERE name = 'A1'")
    with db.test("long"):
        for _ in range(500):
            db.run(CLEAN)
    run = runs.save("run")
    [insert] = [row for row in run["statements"] if row["operation"] == "insert"]
    assert insert["columns"] == {"authors": ["id", "name"], "posts": ["author_id", "id"]}
    assert insert["writes"] == {"posts": "insert"}

    short, long = (test["timeline"] for test in run["tests"])
    assert [step[0] for step in short["steps"]] == [0, 1, 1, 1, 1, 1, 2]
    assert short["statements"][2]["fingerprint"] == insert["fingerprint"]
    assert len(long["steps"]) <= 102
    assert sum(step[4] for step in long["steps"]) == 500


def test_shards_merge_into_what_one_run_would_be(shell, runs):
    db = runs.db

    def first():
        with db.test("a"):
            feed(db, "/*file='a.py',line='1'*/")
            db.run(DEEP_PAGE)

    def second():
        with db.test("b"):
            feed(db, "/*file='b.py',line='2'*/")
            db.run(UNINDEXED)
            db.run(NULL_COMPARISON)

    def essence(run):
        timed = {"total_ms", "mean_ms", "p95_ms", "max_ms", "histogram", "last_seen"}
        findings, statements = (
            [{key: row[key] for key in row.keys() - timed} for row in run[rows]]
            for rows in ("findings", "statements")
        )
        statements.sort(key=lambda row: row["fingerprint"])
        suppressed = [row["id"] for row in run["suppressed"]], run["suppressions"]
        return run["verdict"], run["calls"], findings, statements, suppressed, run["test_findings"]

    db.call("configure", '[[suppress]]\nrule = "null-comparison"\nreason = "known"')
    whole = runs.record("whole", lambda: (first(), second()))
    runs.record("1", first)
    runs.record("2", second)
    merged = as_json(shell, "report", "1", "2")
    assert essence(merged) == essence(whole)
    assert as_json(shell, "report", "2", "1", "2") == merged


def test_a_merged_percentile_is_that_of_all_the_calls(shell, runs):
    sleep = "pg_sleep" if runs.db.postgres else "SLEEP"

    def naps(*seconds):
        for each in seconds:
            runs.db.run(f"SELECT {sleep}({each}) FROM authors WHERE id = 1")

    [slow] = runs.record("slow", lambda: naps(0.1, 0.1))["statements"]
    [fast] = runs.record("fast", lambda: naps(*[0] * 198))["statements"]
    [merged] = as_json(shell, "report", "slow", "fast")["statements"]
    assert (merged["calls"], merged["max_ms"]) == (200, max(slow["max_ms"], fast["max_ms"]))
    assert merged["mean_ms"] == pytest.approx((slow["total_ms"] + fast["total_ms"]) / 200)
    buckets = slow["histogram"] + fast["histogram"]
    times = sorted(micros for micros, calls in buckets for _ in range(calls))
    assert merged["p95_ms"] == times[189] / 1000 < slow["p95_ms"]


def test_only_what_no_shard_met_is_stale(shell, runs):
    runs.record(
        "all", lambda: [runs.db.run(sql) for sql in (UNINDEXED, DEEP_PAGE, NULL_COMPARISON)]
    )
    shell.run("baseline", "all", "--output", "known.json")
    runs.db.call("set_baseline", (shell.home / "known.json").read_text())
    runs.record("1", lambda: runs.db.run(UNINDEXED))
    runs.record("2", lambda: runs.db.run(DEEP_PAGE))
    merged = as_json(shell, "report", "1", "2")
    stale, acknowledged = (
        {row["rule"] for row in merged[key]} for key in ("stale", "acknowledged")
    )
    assert (merged["status"], merged["findings"]) == (0, [])
    assert {"missing-where-index", "offset-pagination"} <= acknowledged - stale
    assert "null-comparison" in stale - acknowledged


def test_one_incomplete_shard_makes_the_whole_incomplete(shell, runs):
    runs.record("good", lambda: runs.db.run(CLEAN))
    runs.record("empty", lambda: None)
    off = {"format": 1, "verdict": "incomplete", "problem": "it was off"}
    (shell.home / "off").write_text(json.dumps(off))
    for shard, problem in ("empty", "no call was recorded"), ("off", "it was off"):
        merged = as_json(shell, "report", shard, "good")
        assert (merged["status"], merged["statements"][0]["statement"]) == (2, CLEAN_SHAPE)
        assert problem in merged["problem"]
        assert merged["server"]["version"] > 0
        assert shell.run("baseline", shard, "good").returncode == 2
