"""`query-audit report` and `query-audit rules`."""

import json

import pytest

from tests import blog as sql


def test_a_saved_run_reads_as_the_server_does(shell, borrowed):
    sql.feed(borrowed)
    live = shell.run("report", env={"QUERY_AUDIT_URL": borrowed.url})
    assert live.returncode == 1
    assert "error[n-plus-one]" in live.stdout

    saving = shell.run("report", "--url", borrowed.url, "--format", "json", "--output", "run.json")
    assert (saving.returncode, saving.stdout) == (1, "")
    run = json.loads((shell.home / "run.json").read_text())
    assert (run["format"], run["verdict"]) == (1, "failed")
    assert [row["id"] for row in run["findings"]] == [r["id"] for r in borrowed.view("findings")]

    saved = shell.run("report", "run.json")
    assert (saved.returncode, saved.stdout) == (1, live.stdout)
    assert json.loads(shell.run("report", "run.json", "--format", "json").stdout) == run


def test_fail_on_changes_the_verdict_of_a_saved_run(shell, borrowed):
    borrowed.run(sql.DEEP_PAGE)
    shell.run("report", "--url", borrowed.url, "--format", "json", "--output", "run.json")
    for fail_on, status, verdict in ("error", 0, "clean"), ("warning", 1, "failed"):
        done = shell.run("report", "run.json", "--fail-on", fail_on, "--format", "json")
        assert (done.returncode, json.loads(done.stdout)["verdict"]) == (status, verdict)


def test_an_empty_run_is_incomplete_however_often_it_is_read(shell, borrowed):
    for fail_on in "error", "never":
        done = shell.run("report", "--url", borrowed.url, "--fail-on", fail_on)
        assert done.returncode == 2
    assert borrowed.view("statements") == []


def test_a_new_suppression_needs_no_second_run(shell, borrowed):
    borrowed.run(sql.UNINDEXED)
    assert shell.run("report", "--url", borrowed.url).returncode == 1
    (shell.home / "query_audit.toml").write_text('[[suppress]]\ntable = "authors"\nreason = "tiny"')
    assert shell.run("report", "--url", borrowed.url).returncode == 0


def test_a_run_of_many_statements_arrives_whole(shell, borrowed):
    names = {f"é{number}" for number in range(1000)}
    for name in names:
        borrowed.run(f"SELECT name AS {borrowed.quote(name)} FROM authors WHERE id = 1")
    run = json.loads(shell.run("report", "--url", borrowed.url, "--format", "json").stdout)
    assert {row["statement"].split()[3].strip('"`') for row in run["statements"]} == names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a run file, or a server with --url"),
        (["absent.json"], "cannot read absent.json"),
        (["other.json"], "other.json"),
        (["mysql://me:hunter2@localhost/app"], "goes after --url"),
    ],
)
def test_what_is_no_run_is_refused(shell, arguments, message):
    (shell.home / "other.json").write_text("{}")
    done = shell.run("report", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "hunter2" not in done.stderr


def test_the_command_lists_every_rule_of_the_server(shell, db):
    listed = {line.split()[0] for line in shell.run("rules").stdout.splitlines()}
    assert {"n-plus-one"} <= {row["rule"] for row in db.view("rules")} <= listed


def test_a_rule_is_explained_with_both_examples(shell):
    bad, good = shell.run("rules", "null-comparison").stdout.split("## Bad")[1].split("## Good")
    assert "= NULL" in bad
    assert "IS NULL" in good


def test_an_unknown_rule_is_refused_with_the_nearest_name(shell):
    done = shell.run("rules", "n-plus-1")
    assert done.returncode == 2
    assert "n-plus-one" in done.stderr
