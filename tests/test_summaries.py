"""Views of a whole run merge each test as it ends. The run file keeps all, and must agree."""

import json
import random

import pytest

from tests.blog import CLEAN, DEEP_PAGE, NULL_COMPARISON, SELECT_ALL, UNINDEXED, feed

CONFIGURATION = """
suppress = [
  { rule = "null-comparison", test = "*a", reason = "By test." },
  { rule = "missing-where-index", origin = "old.py:*", reason = "By origin." },
  { rule = "n-plus-one", test = "b*", origin = "new.py:1", reason = "By both." },
]
budget = [{ test = "?c", max_calls = 4 }]
"""
STATEMENTS = [CLEAN, UNINDEXED, NULL_COMPARISON, DEEP_PAGE, SELECT_ALL, "DELETE FROM posts LIMIT x"]
COMMENTS = ["", "/*file='old.py',line='1'*/", "/*file='new.py',line='1'*/", "/*test='tagged'*/"]
FINDING = ["id", "severity", "detail", "fix", "origin", "first_test", "occurrences", "test_count"]


def play(db, choose):
    for _ in range(40):
        db.call("begin_test", "".join(choose.choices("abc", k=2)))
        if choose.random() < 0.2:
            db.call("configure_test", '[rules.offset-pagination]\nseverity = "error"')
        for _ in range(choose.randrange(5)):
            sql = choose.choice(STATEMENTS)
            (db.error if sql.startswith("DELETE") else db.run)(f"{sql} {choose.choice(COMMENTS)}")
        if choose.random() < 0.3:
            feed(db, choose.choice(COMMENTS))
        if choose.random() < 0.3:
            db.end_test()
            db.run(UNINDEXED)
        if choose.random() < 0.02:
            db.call("reset")


def only(columns, rows):
    return [[row[column] for column in columns] for row in rows]


@pytest.mark.engines("postgres", once=True)
@pytest.mark.parametrize("seed", range(10))
def test_the_views_agree_with_the_run_file(blog, seed):
    blog.call("configure", CONFIGURATION)
    play(blog, random.Random(seed))
    run = json.loads("".join(row["json"] for row in blog.view("run_file")))
    assert run["findings"]
    assert only(FINDING, blog.view("findings")) == only(FINDING, run["findings"])
    suppressed = blog.view("all_findings", state="suppressed")
    assert only(FINDING, suppressed) == only(FINDING, run["suppressed"])
    counts = ["fingerprint", "calls", "errors", "row_count", "total_ms", "p95_ms"]
    assert only(counts, blog.view("statements")) == only(counts, run["statements"])
    matches = ["reason", "matches"]
    assert only(matches, blog.view("suppressions")) == only(matches, run["suppressions"])
    totals = ["calls", "unjudged_calls", "problem"]
    assert only(totals, [blog.status()]) == only(totals, [run])
