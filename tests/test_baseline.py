"""`query-audit baseline` and `set_baseline`: what is known passes, and what is new fails."""

import json
import stat

import pytest

from tests.blog import CLEAN, NULL_COMPARISON, UNINDEXED, feed, load, problems
from tests.command import suite
from tests.runs import as_json

FILE = "query_audit.baseline.json"
once = pytest.mark.engines(once=True)


def adopt(shell, db):
    """Makes the current run the baseline, and starts the next."""
    done = shell.run("baseline", "--url", db.url)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    text = (shell.home / FILE).read_text()
    db.call("set_baseline", text)
    db.call("start_run", "next")
    return json.loads(text)


def lookups(db, name, calls):
    with db.test(name) as result:
        for _ in range(calls):
            db.run(CLEAN)
    return result


def regressions(result):
    found = result["findings"]
    return [row["severity"] for row in found if row["rule"] == "query-count-regression"]


def test_known_findings_are_acknowledged_and_new_ones_fail(shell, borrowed):
    db = borrowed
    db.run(UNINDEXED)
    adopt(shell, db)
    with db.test("known") as result:
        db.run(UNINDEXED)
    assert (result["verdict"], result["findings"]) == ("clean", [])
    assert db.call("assert_clean") == "clean"
    assert db.view("findings") == db.view("test_findings") == []
    assert problems(db, "all_findings", state="acknowledged") == ["missing-where-index"]

    with db.test("new"):
        db.run(NULL_COMPARISON)
    assert problems(db) == ["null-comparison"]
    db.call("set_baseline", "")
    assert problems(db) == ["missing-where-index", "null-comparison"]


def qualified(db):
    """As Prisma writes it, with a finding about the statement."""
    posts = f"`{db.value('SELECT database()')}`.`posts`"
    return f"SELECT {posts}.`id` FROM {posts} WHERE {posts}.`title` = NULL"


@pytest.mark.engines("mysql", "mariadb")
def test_a_baseline_holds_in_another_database_that_the_sql_names(shell, borrowed):
    other = load(borrowed.create_database())
    first, second = qualified(borrowed), qualified(other)
    borrowed.run(first)
    adopt(shell, borrowed)
    borrowed.run(f"USE {other.value('SELECT database()')}")
    borrowed.run(second)
    assert (problems(borrowed), borrowed.view("stale_findings")) == ([], [])
    borrowed.run(first)  # From here it reaches into a database that is not its own.
    assert problems(borrowed) == ["null-comparison"]


@pytest.mark.engines("mysql", "mariadb", once=True)
def test_ids_and_fingerprints_that_hold_the_databases_name_still_count(shell, borrowed):
    sql = qualified(borrowed)
    borrowed.create_database().run(sql)  # That gives those of version 0.2.0.
    [stored] = borrowed.view("findings", rule="null-comparison")
    adopt(shell, borrowed)
    borrowed.call("configure", 'enforce = ["null-comparison"]')
    borrowed.run(sql)
    [now] = borrowed.view("all_findings", rule="null-comparison", state="acknowledged")
    assert now["id"] != stored["id"]
    assert borrowed.view("stale_findings") == []

    borrowed.call("set_baseline", "")
    assert problems(borrowed) == ["null-comparison"]
    borrowed.call(
        "configure", f"[[suppress]]\nfingerprint = '{stored['fingerprint']}'\nreason = 'old'"
    )
    assert problems(borrowed) == []


def test_enforce_lets_an_acknowledged_finding_pass_on_open_connections(shell, borrowed):
    borrowed.run(UNINDEXED)
    assert shell.run("baseline", "--url", borrowed.url).returncode == 0
    borrowed.call("configure", 'enforce = ["missing-where-index", "null-comparison"]')
    application = borrowed.connect()
    assert application.error(UNINDEXED).sqlstate == "QA001"
    borrowed.call("set_baseline", (shell.home / FILE).read_text())
    assert application.run(UNINDEXED) == [(1,)]
    assert application.error(NULL_COMPARISON).sqlstate == "QA001"
    borrowed.call("set_baseline", "")
    assert application.error(UNINDEXED).sqlstate == "QA001"


@once
def test_entries_that_no_longer_occur_are_listed_and_the_next_baseline_drops_them(shell, borrowed):
    for name, sql in ("kept", UNINDEXED), ("gone", NULL_COMPARISON):
        with borrowed.test(name):
            borrowed.run(sql)
    first = adopt(shell, borrowed)
    with borrowed.test("kept"):
        borrowed.run(UNINDEXED)
    run = as_json(shell, "report", "--url", borrowed.url)
    assert "null-comparison" in [row["rule"] for row in run["stale"]]
    assert (run["stale"], run["stale_tests"]) == (borrowed.view("stale_findings"), ["gone"])
    second = adopt(shell, borrowed)
    assert second["findings"] == [row for row in first["findings"] if row not in run["stale"]] != []


@once
def test_a_test_that_makes_more_calls_is_a_regression(shell, borrowed):
    lookups(borrowed, "page", 10)
    adopt(shell, borrowed)
    for calls, expected in (14, []), (15, ["warning"]), (29, ["warning"]), (30, ["error"]):
        assert regressions(lookups(borrowed, "page", calls)) == expected
    assert regressions(lookups(borrowed, "unknown", 30)) == []
    [finding] = borrowed.view("findings", rule="query-count-regression")
    assert "made 30 calls, and its baseline has 10" in finding["detail"]

    borrowed.call("configure", "[rules.query-count-regression]\nratio = 1.1\nmin_increase = 1")
    assert regressions(lookups(borrowed, "page", 11)) == ["warning"]


@once
def test_accepting_a_regression_does_not_hide_the_next(shell, borrowed):
    lookups(borrowed, "page", 2)
    adopt(shell, borrowed)
    assert regressions(lookups(borrowed, "page", 7)) == ["error"]
    adopt(shell, borrowed)
    assert regressions(lookups(borrowed, "page", 7)) == []
    assert regressions(lookups(borrowed, "page", 21)) == ["error"]


@once
def test_a_baseline_is_the_same_however_the_tests_are_dealt_out(shell, runs, admin):
    def run_tests(db, *names):
        for number, name in enumerate(names):
            with db.test(name):
                if number == 0:
                    db.run("SELECT version()")
                    db.run("SELECT count(*) FROM information_schema.tables WHERE table_name = 'x'")
                feed(db)
                db.run(UNINDEXED.replace("id", name.strip("2")))

    first, second = (load(admin.create_database()) for _ in range(2))
    runs.record("serial", lambda: run_tests(runs.db, "id", "name", "name2", "id"))
    runs.record("a", lambda: run_tests(first, "name2", "id"))
    runs.record("b", lambda: run_tests(second, "name"))
    runs.record("both", lambda: (run_tests(second, "name", "id"), run_tests(first, "name2")))
    written = set()
    for files in ["serial"], ["a", "b"], ["b", "a"], ["both"]:
        assert shell.run("baseline", *files).returncode == 0
        written.add((shell.home / FILE).read_text())
    [text] = written
    assert "n-plus-one" in text
    assert json.loads(text)["tests"]["id"]["calls"] == 7


@once
def test_run_loads_the_working_directorys_baseline_and_no_earlier_one(shell, borrowed):
    def status(*options):
        return shell.run("run", "--url", borrowed.url, *options, "--", *suite(UNINDEXED)).returncode

    assert status() == 1
    assert shell.run("baseline", "--url", borrowed.url).returncode == 0
    assert status() == 0
    (shell.home / FILE).rename(shell.home / "other.json")
    assert status() == 1
    report = shell.run("report", "--url", borrowed.url, "--baseline", "other.json")
    assert report.returncode == 0


@once
def test_the_file_is_replaced_whole_or_not_at_all(shell, borrowed):
    target = shell.home / "kept.json"
    target.write_text("old")
    target.chmod(0o640)
    (shell.home / FILE).symlink_to(target)
    refused = shell.run("baseline", "--url", borrowed.url)
    assert (refused.returncode, target.read_text()) == (2, "old")
    assert "incomplete" in refused.stderr

    borrowed.run(UNINDEXED)
    with target.open() as reader:
        assert shell.run("baseline", "--url", borrowed.url).returncode == 0
        assert reader.read() == "old"
    assert "missing-where-index" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert sorted(path.name for path in shell.home.iterdir()) == ["kept.json", FILE]


@once
def test_a_bad_baseline_is_refused_and_the_one_in_force_stays(shell, borrowed):
    borrowed.run(UNINDEXED)
    good = json.dumps(adopt(shell, borrowed), indent=8)
    borrowed.call("set_baseline", "\ufeff" + good.replace("\n", "\r\n"))
    for text, cause in [
        (good[:-20], "cut short"),
        ('{"format": 2}', "format 2"),
        (good.replace('"id": "', '"id": "x'), "16 hex digits"),
        ("[]", "not a baseline"),
    ]:
        assert cause in str(borrowed.error("SELECT query_audit.set_baseline(%s)", [text]))
    borrowed.run(UNINDEXED)
    assert problems(borrowed) == []


@once
def test_a_baseline_that_the_server_lost_makes_the_run_incomplete(shell, server, borrowed):
    borrowed.run(CLEAN)
    adopt(shell, borrowed)
    borrowed.run(CLEAN)
    [stored] = [path for path in server.journal_files() if path.name == "baseline"]
    stored.write_text("")
    assert "set_baseline" in borrowed.status()["problem"]
    borrowed.call("set_baseline", "")
    assert borrowed.status()["complete"]
