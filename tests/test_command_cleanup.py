"""`query-audit run` leaves nothing behind, however it ends and whoever runs it."""

import os
import pty
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests import blog as sql
from tests.command import server_options, suite
from tests.harness import ROOT, Client, wait_until

# A shell passes no signal on to what it is waiting for.
STUCK_SUITE = ["sh", "-c", "sh -c 'echo started; exec sleep 600'; echo went on"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
@pytest.mark.engines("postgres", "mariadb")
def test_a_signal_ends_the_command_and_the_server(shell, installation, number):
    with shell.start("run", *server_options(installation), "--", *STUCK_SUITE) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(number)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == -number
    assert shell.leftovers() == []


def test_a_signal_during_start_up_leaves_nothing(shell, installation):
    with shell.start("run", *server_options(installation), "--", "sleep", "600") as process:
        wait_until(lambda: list(shell.temporary.glob("*/pid")), "the server's first process")
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert shell.leftovers() == []


def test_the_server_goes_even_after_sigkill(shell, installation):
    command = ["sh", "-c", "echo started; exec sleep 600"]
    with shell.start("run", *server_options(installation), "--", *command) as process:
        assert process.stdout.readline() == "started\n"
        assert shell.leftovers() != []
        process.kill()
    wait_until(lambda: shell.leftovers() == [], "the guard process to clean up")


@pytest.mark.engines("postgres")
def test_a_second_signal_kills_a_command_that_ignores_the_first(shell, installation):
    # It forks just as the second signal comes.
    script = "trap 'echo ignored; sleep 600' TERM; sleep 600 & echo started; wait"
    with shell.start("run", *server_options(installation), "--", "sh", "-c", script) as process:
        for line in "started\n", "ignored\n":
            assert process.stdout.readline() == line
            process.terminate()
    assert process.returncode == -signal.SIGTERM
    wait_until(lambda: shell.leftovers() == [], "the killed child to end")


@pytest.mark.parametrize(("ending", "status"), [("exit 0", 0), ("exit 1", -signal.SIGINT)])
@pytest.mark.engines("postgres", "mariadb")
def test_after_ctrl_c_the_command_still_has_its_server(shell, installation, ending, status):
    script = f"""trap '"$@" && echo torn down; {ending}' INT; echo started; read -r line"""
    command = ["sh", "-c", script, "sh", *suite(*sql.SCHEMA, sql.CLEAN)]
    keyboard, terminal = pty.openpty()

    def take_terminal():
        os.setsid()
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    options = {"stdin": terminal, "preexec_fn": take_terminal}
    with shell.start("run", *server_options(installation), "--", *command, **options) as process:
        assert process.stdout.readline() == "started\n"
        os.write(keyboard, b"\x03")
        assert process.communicate(timeout=60)[0] == "torn down\n"
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == status
    assert shell.leftovers() == []


def test_a_server_that_died_is_no_pass_and_its_findings_are_still_shown(shell, installation):
    script = '"$@" && kill -KILL "$(cat "$TMPDIR"/*/pid)"'
    command = ["sh", "-c", script, "sh", *suite(*sql.SCHEMA, sql.DEEP_PAGE)]
    done = shell.run("run", *server_options(installation), "--", *command)
    assert done.returncode == 2
    assert "the server died while the command ran" in done.stderr
    assert "warning[offset-pagination]" in done.stderr
    assert shell.leftovers() == []


@pytest.mark.engines("postgres")
def test_a_crash_that_postgres_recovered_from_is_no_pass(shell, installation):
    crash = "COPY (SELECT) TO PROGRAM 'kill -KILL $PPID'"
    command = ["sh", "-c", '"$@"; true', "sh", *suite(*sql.SCHEMA, sql.CLEAN, crash)]
    done = shell.run("run", *server_options(installation), "--", *command)
    assert done.returncode == 2
    assert "one of its processes crashed" in done.stderr
    assert shell.leftovers() == []


def accounts():
    """Root can test as both. Any other user can test only as themselves."""
    return ["root", "daemon"] if os.geteuid() == 0 else [pwd.getpwuid(os.geteuid()).pw_name]


@pytest.mark.parametrize("account", accounts())
def test_it_works_from_a_home_that_only_its_owner_can_read(shell, installation, account):
    library = f"postgresql-{installation.major}" if installation.engine == "postgres" else "mysql"
    for part in "bin", f"lib/{library}":
        shutil.copytree(ROOT / "dist" / part, shell.home / "dist" / part)
    shell.command = shell.home / "dist/bin/query-audit"
    shell.home.chmod(0o700)
    for folder in shell.home, shell.temporary:
        shutil.chown(folder, account)

    options = {"user": account, "umask": 0o077, "env": {"TMPDIR": str(shell.home)}}
    done = shell.run("run", *server_options(installation), "--keep", **options)
    assert done.returncode == 0, done.stderr
    folder = Path(done.stdout.removesuffix("\n"))
    try:
        owner = Path("/proc", (folder / "pid").read_text().strip(), "status").read_text()
        expected = pwd.getpwnam("nobody" if account == "root" else account).pw_uid
        assert f"\nUid:\t{expected}\t" in owner
        with Client(shell.sh('. "$1/env" && printf %s "$QUERY_AUDIT_URL"', folder)) as db:
            assert db.status()["recording"]
    finally:
        subprocess.run([folder / "remove"], check=True, user=account)
    assert not folder.exists()
