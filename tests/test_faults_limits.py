"""Input past a limit of docs/limits.md is refused by name, under a cap on memory and on time."""

import resource
import subprocess

import pytest

from tests.blog import CLEAN, problems

MEMORY_BYTES = 512 << 20
# Of the processor, so that a busy machine does not fail the test.
SECONDS = 20
CUSTOM = '[[custom]]\nid = "r{}"\nmessage = "m"\npattern = "{}"\n'
ARGUMENTS = {
    "large": ("configure", "#" * (2 << 20), "1 MiB"),
    "deep": ("configure", "a = " + "[" * 400_000, "line 1"),
    "dotted": ("configure", "a." * 400_000 + "a = 1", "line 1"),
    "samples": ("configure", "samples = 101", "at most 100"),
    "pattern": ("configure", CUSTOM.format(0, "(a{999}){999}"), "size limit"),
    "patterns": (
        "configure",
        "".join(CUSTOM.format(i, ".{500}") for i in range(9000)),
        "size limit",
    ),
    "name": ("begin_test", "n" * 4097, "4096 bytes"),
    "deep-baseline": ("set_baseline", '{"format": 1, "findings": ' + "[" * 400_000, "baseline"),
}
STATEMENTS = {
    "tokens": "SELECT id FROM authors WHERE id = 1" + " OR id = 1 AND name = 'a'" * 2000,
    "depth": "SELECT id FROM authors WHERE id = " + "(" * 65 + "1" + ")" * 65,
    "bytes": "SELECT " + ", ".join(f"id AS {'c' * 130}{i}" for i in range(1600)) + " FROM authors",
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


@pytest.fixture
def capped(server, blog):
    """Only PostgreSQL has a process for each connection to put the cap on. The code is the same."""
    db = blog.connect()
    if db.postgres:
        limits = [f"--pid={db.session_id()}", f"--data={MEMORY_BYTES}", f"--cpu={SECONDS}"]
        subprocess.run(["prlimit", *limits], check=True, **server.as_its_account())
    return db


@pytest.mark.engines(once=True)
@pytest.mark.parametrize(("function", "argument", "message"), ARGUMENTS.values(), ids=ARGUMENTS)
def test_a_function_refuses_it(capped, function, argument, message):
    assert message in str(capped.error(f"SELECT query_audit.{function}(%s)", [argument]))
    capped.run(CLEAN)
    assert capped.call("assert_clean") == "clean"


@pytest.mark.engines(once=True)
@pytest.mark.parametrize("sql", STATEMENTS.values(), ids=STATEMENTS)
def test_a_statement_runs_is_counted_and_is_reported_as_unparsed(capped, sql):
    assert capped.run(sql)
    assert [row["calls"] for row in capped.view("statements")] == [1]
    assert {row["rule"] for row in capped.view("findings")} - {"slow-query"} == {
        "unparsed-statement"
    }
    assert problems(capped) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "huge"], "larger than"),
        (["report", "deep"], "deep"),
        (["run", "--config", "huge", "--", "true"], "1 MiB"),
        (["run", "--config", "/dev/zero", "--", "true"], "1 MiB"),
        (["run", "--baseline", "huge", "--", "true"], "larger than"),
        (["run", "--baseline", "/dev/zero", "--", "true"], "larger than"),
    ],
    ids=str,
)
def test_the_command_refuses_it(shell, arguments, message):
    with (shell.home / "huge").open("wb") as sparse:
        sparse.truncate(8 << 30)
    (shell.home / "deep").write_text('{"format": 1, "findings": ' + "[" * 1_000_000)
    done = shell.run(*arguments, preexec_fn=cap)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
