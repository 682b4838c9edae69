"""`query-audit run`: what the command is given, what is reported, and the exit status."""

import json
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests import blog as sql
from tests.command import server_options, suite
from tests.harness import Client, ServerError

SUPPRESSION = '[[suppress]]\nrule = "missing-where-index"\nreason = "a small table"\n'


def test_a_throwaway_server_finds_a_missing_index_and_goes_away(shell, installation):
    done = shell.run("run", *server_options(installation), "--", *suite(*sql.SCHEMA, sql.UNINDEXED))
    assert done.returncode == 1, done.stderr
    assert "error[missing-where-index]" in done.stderr
    assert done.stdout == ""
    assert shell.leftovers() == []


def test_a_command_that_sends_no_sql_is_incomplete(shell, installation):
    options = ["--format", "json", "--output", "run.json"]
    done = shell.run("run", *server_options(installation), *options, "--", "true")
    run = json.loads((shell.home / "run.json").read_text())
    assert (done.returncode, run["verdict"]) == (2, "incomplete")
    assert run["problem"] in done.stderr
    assert (run["statements"], run["schema_changes"]) == ([], []), "the command's own SQL shows"


@pytest.mark.parametrize(
    ("statement", "options", "configuration", "status"),
    [
        (sql.CLEAN, [], None, 0),
        (sql.UNINDEXED, [], None, 1),
        (sql.UNINDEXED, ["--fail-on", "never"], None, 0),
        (sql.UNINDEXED, [], 'fail_on = "never"', 0),
        (sql.UNINDEXED, ["--fail-on", "error"], 'fail_on = "never"', 1),
        (sql.UNINDEXED, [], SUPPRESSION, 0),
        (sql.DEEP_PAGE, [], None, 0),
        (sql.DEEP_PAGE, ["--fail-on", "warning"], None, 1),
        (sql.DEEP_PAGE, [], '\ufefffail_on = "warning"\r\n', 1),
        ("SELECT 1", [], None, 2),
        ("SELECT 1", ["--fail-on", "never"], None, 0),
    ],
)
def test_the_exit_status(shell, borrowed, statement, options, configuration, status):
    if configuration:
        (shell.home / "query_audit.toml").write_text(configuration)
    done = shell.run("run", "--url", borrowed.url, *options, "--", *suite(statement))
    assert done.returncode == status, done.stderr


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill -KILL $$", 137)])
@pytest.mark.parametrize("fail_on", ["error", "never"])
def test_a_failed_command_keeps_its_status_and_gets_its_report(
    shell, borrowed, script, status, fail_on
):
    command = ["sh", "-c", f'"$@"; {script}', "sh", *suite(sql.UNINDEXED)]
    done = shell.run("run", "--url", borrowed.url, "--fail-on", fail_on, "--", *command)
    assert done.returncode == status
    assert "missing-where-index" in done.stderr


def test_input_and_output_pass_through(shell, borrowed):
    options = ["--url", borrowed.url, "--output", "report.txt"]
    command = ["sh", "-c", 'cat; printf warning >&2; "$@"', "sh", *suite(sql.UNINDEXED)]
    done = shell.run("run", *options, "--", *command, stdin="no line break")
    assert (done.stdout, done.stderr) == ("no line break", "warning")
    assert "error[missing-where-index]" in (shell.home / "report.txt").read_text()


def test_an_earlier_runs_configuration_does_not_linger(shell, borrowed):
    (shell.home / "lenient.toml").write_text(SUPPRESSION)
    run, command = ["run", "--url", borrowed.url], ["--", *suite(sql.UNINDEXED)]
    assert shell.run(*run, "--config", "lenient.toml", *command).returncode == 0
    assert shell.run(*run, *command).returncode == 1


def test_a_run_that_another_client_displaced_is_incomplete(shell, borrowed):
    # The intruder takes the very name that the command gives its run.
    displace = f"SELECT query_audit.start_run('{sys.executable.rpartition('/')[2]}')"
    done = shell.run("run", "--url", borrowed.url, "--", *suite(sql.UNINDEXED, displace, sql.CLEAN))
    assert done.returncode == 2
    assert "another client started the run" in done.stderr


def test_a_kept_server_is_private_and_its_scripts_work(shell, installation):
    elsewhere = {"PGSERVICE": "production", "PGDATA": "/nowhere", "MYSQL_HOME": "/nowhere"}
    kept = shell.run("run", *server_options(installation), "--keep", env=elsewhere)
    [folder] = shell.temporary.iterdir()
    assert (kept.returncode, kept.stdout) == (0, f"{folder}\n")

    printed = shell.sh('. "$1/env" && env -0', folder, env=elsewhere)
    env = dict(line.split("=", 1) for line in printed.split("\0") if line)
    url = urlsplit(env["DATABASE_URL"])
    names = ["MYSQL_HOST", "MYSQL_TCP_PORT", "MYSQL_USER", "MYSQL_PWD", "MYSQL_DATABASE"]
    if installation.engine == "postgres":
        names = ["PGHOST", "PGPORT", "PGUSER", "PGPASSWORD", "PGDATABASE"]
        assert "PGSERVICE" not in env
    expected = ["127.0.0.1", str(url.port), url.username, url.password, "app"]
    assert [env[name] for name in names] == expected
    assert listening_addresses(url.port) == ["0100007F"]
    for password in "", "wrong":
        with pytest.raises(ServerError, match="assword"):
            Client(env["DATABASE_URL"].replace(url.password, password))
    for path in folder.iterdir():
        if path.is_file() and url.password.encode() in path.read_bytes():
            assert path.stat().st_mode & 0o077 == 0, f"others can read {path.name}"

    shell.sh('"$1/stop" && "$1/stop"', folder)
    assert listening_addresses(url.port) == []
    shell.sh('"$1/start"', folder)
    with Client(env["QUERY_AUDIT_URL"]) as db:
        assert db.status()["recording"]
    shell.sh('"$1/remove"', folder)
    assert shell.leftovers() == []


def listening_addresses(port):
    """As the kernel writes them: 127.0.0.1 is 0100007F."""
    tables = [table.read_text().splitlines()[1:] for table in Path("/proc/net").glob("tcp*")]
    sockets = [line.split() for table in tables for line in table]
    listening = [local.split(":") for _, local, _, state, *_ in sockets if state == "0A"]
    return [address for address, number in listening if int(number, 16) == port]


@pytest.mark.engines("postgres")
def test_contrib_extensions_are_there(db):
    db.run("CREATE EXTENSION pg_trgm")
    assert db.value("SELECT similarity('audit', 'audit')") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "absent.toml"], "cannot read absent.toml"),
        (["--config", "typo.toml"], "fail_on"),
        (["--output", "absent/run.json"], "cannot write absent/run.json"),
        (["--server-bin", "."], "apt-get install postgresql"),
        (["--server-bin", ".", "--engine", "mariadb"], "found no MariaDB server in ."),
        (["--url", "postgres://me:hunter2@localhost:port/app"], "the URL is not valid"),
        (["--url", "postgres://me:hunter2@localhost/app", "--keep"], "cannot be used with"),
        (["--fail-on", "warnings"], "warning"),
    ],
)
def test_a_mistake_is_refused_before_anything_starts(shell, arguments, message):
    (shell.home / "typo.toml").write_text('failon = "never"')
    done = shell.run("run", *arguments, "--", "touch", "ran")
    assert done.returncode == 2
    assert message in done.stderr
    assert "hunter2" not in done.stderr
    assert not (shell.home / "ran").exists()
    assert shell.leftovers() == []


def test_a_wrong_password_is_not_printed(shell, server):
    url = server.url.replace(urlsplit(server.url).password, "hunter2")
    for command in (
        ["run", "--url", url, "true"],
        ["report", "--url", url],
        ["install", "--url", url],
    ):
        done = shell.run(*command)
        assert done.returncode == 2
        assert "cannot connect to 127.0.0.1" in done.stderr
        assert "hunter2" not in done.stdout + done.stderr


def test_a_missing_command_is_named(shell, borrowed):
    done = shell.run("run", "--url", borrowed.url, "--fail-on", "never", "--", "no-such-suite")
    assert done.returncode == 2
    assert "cannot run no-such-suite" in done.stderr


def test_a_missing_library_is_explained(shell, installation):
    shell.command = shutil.copy(shell.command, shell.home)
    done = shell.run("run", *server_options(installation), "--", "true")
    assert done.returncode == 2
    assert "make build" in done.stderr
    assert shell.leftovers() == []
