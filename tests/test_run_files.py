"""Run files and baselines on disk: old ones, reformatted ones, and what a bad one gets."""

import json

import pytest

from tests.harness import ROOT
from tests.runs import as_json, compare, headlines

# Release 0.1 wrote these, from examples/two_releases.
OLD_1, OLD_2 = (ROOT / f"tests/run_files/release_{number}.json" for number in (1, 2))


def test_files_of_the_first_release_open_merge_and_compare(shell):
    old = json.loads(OLD_2.read_text())
    opened = as_json(shell, "report", OLD_2)
    for key in "findings", "statements", "tests", "schema_changes":
        assert len(opened[key]) == len(old[key])
        assert all(
            was.items() <= now.items() for was, now in zip(old[key], opened[key], strict=True)
        )
    merged = as_json(shell, "report", OLD_1, OLD_2)
    assert (merged["calls"], len(merged["tests"]), len(merged["statements"])) == (50, 13, 8)
    assert list(dict.fromkeys(headlines(compare(shell, OLD_1, OLD_2)))) == [
        "n-plus-one",
        "new-finding",
        "schema-change",
        "new-write-target",
        "shape-change",
    ]


@pytest.fixture(params=["run file", "baseline"])
def reader(request, shell):
    """The text of a good file, and the commands that read such a file from `given.json`."""
    if request.param == "run file":
        comparing = ["compare", "--baseline", OLD_1, "--candidate", OLD_1, "given.json"]
        return OLD_2.read_text(), [["report", "given.json"], ["baseline", "given.json"], comparing]
    shell.run("baseline", OLD_2, "--output", "good.json")
    running = ["run", "--baseline", "given.json", "--", "true"]
    return (shell.home / "good.json").read_text(), [running]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: b"", "it is empty"),
        (lambda good: b"\xef\xbb\xbf\r\n", "it is empty"),
        (lambda good: good[:700], "cut short"),
        (lambda good: good[:700] + "é".encode()[:1], "cut short"),
        (lambda good: good.replace(b'"format": 1', b'"format": 7'), "format 7"),
        (lambda good: b'{"rows": [], "format": 7}', "format 7"),
        (lambda good: good.decode().encode("utf-16"), "not UTF-8"),
        (lambda good: good.replace(b"\n", b"\n<<<<<<< HEAD\n", 1), "line 2"),
        (lambda good: b'{"format": 1, "verdict": "clean"}', "missing field"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(shell, reader, damage, cause):
    good, commands = reader
    (shell.home / "given.json").write_bytes(damage(good.encode()))
    for command in commands:
        done = shell.run(*command)
        assert (done.returncode, done.stdout) == (2, "")
        assert "given.json: " in done.stderr
        assert cause in done.stderr


def test_an_oversized_file_is_refused_unread(shell, reader):
    with (shell.home / "given.json").open("wb") as sparse:
        sparse.truncate(1 << 40)
    for command in reader[1]:
        assert "given.json: it is larger than" in shell.run(*command).stderr


@pytest.mark.parametrize(
    ("rows", "change", "cause"),
    [
        ("statements", {"calls": 2**64 - 1}, "no run has a count"),
        ("findings", {"span": {"start": 3, "end": 9999}}, "span"),
        ("tests", {"timeline": {"statements": [], "steps": [[0, 0, 0, 0, 1]]}}, "timeline"),
    ],
)
def test_a_run_file_that_contradicts_itself_is_refused(shell, rows, change, cause):
    run = json.loads(OLD_2.read_text())
    run[rows][0] |= change
    (shell.home / "given.json").write_text(json.dumps(run))
    done = shell.run("report", "given.json", OLD_2)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_bom_crlf_or_reformatting_changes_nothing(shell):
    reformatted = json.dumps(json.loads(OLD_2.read_text()), indent="\t", sort_keys=True)
    (shell.home / "saved.json").write_text(f"\ufeff{reformatted}\n\n", newline="\r\n")
    assert as_json(shell, "report", "saved.json") == as_json(shell, "report", OLD_2)
    assert compare(shell, OLD_1, "saved.json") == compare(shell, OLD_1, OLD_2)
