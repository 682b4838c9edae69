"""The text report, as a person reads it."""

import os
import pty
import re

import pytest

from tests import blog as sql
from tests.command import suite
from tests.formats import NEW, OLD, once, printed
from tests.runs import as_json


def test_an_index_that_several_findings_need_is_listed_once(shell, borrowed):
    borrowed.run(sql.UNINDEXED)
    borrowed.run("SELECT name FROM authors WHERE country IN ('C1', 'C2')")
    borrowed.run(sql.NULL_COMPARISON)
    report = shell.run("report", "--url", borrowed.url).stdout
    advice = report.split("these indexes would fix 2 of the findings above:\n")[1].split("\n\n")[0]
    assert advice == "  CREATE INDEX authors_country_idx ON authors (country);"
    assert report.endswith("3 errors, 0 warnings in 3 calls\n")


@once
def test_the_faulty_part_is_underlined_for_the_command_and_for_a_test(shell, borrowed):
    with borrowed.test("untitled") as result:
        borrowed.run('SELECT id AS "番号" FROM posts WHERE title = NULL')
    expected = (
        '   | x1      SELECT id AS "番号" FROM posts WHERE title = ?\n'
        "   |                                              ^^^^^^^^^\n"
    )
    assert expected in result["report"]
    assert expected in printed(shell, "text", "report", "--url", borrowed.url)
    coloured = printed(shell, "text", "report", "--url", borrowed.url, "--color", "always")
    assert "\x1b[4m\x1b[31mtitle = ?\x1b[0m" in coloured
    assert "^" not in coloured


@pytest.mark.parametrize(
    ("options", "no_color", "is_coloured"),
    [
        ([], "", True),
        ([], "1", False),
        (["--color=always"], "1", True),
        (["--color=never"], "", False),
    ],
)
def test_a_terminal_gets_colour_unless_told_otherwise(shell, options, no_color, is_coloured):
    screen, terminal = pty.openpty()
    env = {"NO_COLOR": no_color, "TERM": "xterm", "CLICOLOR": "1", "CLICOLOR_FORCE": ""}
    shell.run("report", NEW, *options, stdout=terminal, env=env)
    shown = os.read(screen, 1000)
    for end in screen, terminal:
        os.close(end)
    assert b"n-plus-one" in shown
    assert (b"\x1b[" in shown) == is_coloured


@once
def test_the_report_is_short_unless_all_is_asked_for(shell, runs):
    columns = "id AS a_long_name, author_id AS another_long_name, title"
    for number in range(30):
        runs.db.run(f"SELECT {columns} AS t{number} FROM posts WHERE title = NULL")
    runs.db.run(sql.SELECT_ALL)
    runs.save("run")
    short, whole = (printed(shell, "text", "report", "run", *more) for more in ([], ["--all"]))
    assert (short.count("error[null-comparison]"), whole.count("error[null-comparison]")) == (
        25,
        30,
    )
    assert "5 more: 5 null-comparison (--all shows them)" in short
    assert "1 select-all" in short
    assert "info[select-all]" in whole
    assert columns in whole
    assert columns not in short
    assert short.splitlines()[-1] == whole.splitlines()[-1] == "30 errors, 0 warnings in 31 calls"


@once
def test_findings_are_grouped_for_triage(shell, runs):
    db = runs.db
    (shell.home / "query_audit.toml").write_text(
        '[rules.unbounded-result-set]\nseverity = "off"\n[[tenant]]\ncolumn = "country"'
    )
    with db.test("first"):
        db.run(sql.NULL_COMPARISON + " /*file='a.py',line='1'*/")
        db.run(sql.DEEP_PAGE)
    with db.test("second"):
        db.run(sql.NULL_COMPARISON + " /*file='b.py',line='2'*/")
        db.run(sql.CLEAN)
    report = ("report", "--url", db.url, "--group-by")
    [leak] = [
        row for row in as_json(shell, *report, "rule")["findings"] if row["rule"] == "tenant-filter"
    ]
    expected = {
        "rule": [("null-comparison", 1, 0), ("tenant-filter", 1, 0), ("offset-pagination", 0, 1)],
        "code": [
            ("null-comparison", 1, 0),
            (f"tenant-filter/{leak['code']}", 1, 0),
            ("offset-pagination", 0, 1),
        ],
        "table": [("posts", 1, 1), ("authors", 1, 0)],
        "origin": [(None, 1, 1), ("a.py:1", 1, 0), ("b.py:2", 1, 0)],
        "test": [("second", 2, 0), ("first", 1, 1)],
    }
    for key, groups in expected.items():
        found = as_json(shell, *report, key)["groups"]
        assert [(it["key"], it["errors"], it["warnings"]) for it in found] == groups
        text = printed(shell, "text", *report, key)
        assert re.findall(r"^== (.*): \d", text, re.M) == [
            name or f"(no {key})" for name, *_ in groups
        ]
    assert "  errors  warnings  info  test\n       2         0     0  second\n" in text

    shell.run(*report, "table", "--format", "json", "--output", "grouped")
    assert printed(shell, "text", "report", "grouped") == printed(shell, "text", *report[:-1])


@once
def test_the_report_counts_what_the_baseline_hides_and_lists_what_is_gone(shell, runs):
    db = runs.db
    runs.record("old", lambda: (db.run(sql.NULL_COMPARISON), db.run(sql.DEEP_PAGE)))
    assert shell.run("baseline", "old").returncode == 0
    done = shell.run("run", "--url", db.url, "--", *suite(sql.NULL_COMPARISON))
    db.call("set_baseline", "")
    assert 'no longer occurs: offset-pagination on "posts' in done.stderr
    assert re.search(r"^0 errors, 0 warnings in 1 call; \d acknowledged\n\Z", done.stderr, re.M)


def test_a_comparison_ends_with_its_headlines_totals_and_verdict(shell):
    text = printed(shell, "text", "compare", "--baseline", OLD, "--candidate", NEW)
    assert "SELECT id, model, price{+, range_km+} FROM bikes" in text
    assert text.count("error[n-plus-one]") == 1
    assert '= note: a new SELECT on "price_audit" runs in a loop' in text
    assert text.index("New statements (3)") < text.index("error[") < text.index("  calls      ")
    assert text.endswith("0 findings fixed; 3 statements new, 0 removed, 1 changed\n")
    undone = printed(shell, "text", "compare", "--baseline", NEW, "--candidate", OLD)
    assert re.search(r"Removed statements \(3\)\n.*\n +20 +526.3 .* FROM price_audit", undone)
    assert "SELECT id, model, price[-, range_km-] FROM bikes" in undone
    assert "Findings fixed (3)" in undone
    same = printed(shell, "text", "compare", "--baseline", NEW, "--candidate", NEW)
    assert same.split()[:3] == ["baseline", "candidate", "change"]
