"""The README's `query-audit` commands, typed in order in an application with a bad query."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import manual
from tests.harness import ROOT, wait_until
from tests.harness.adapters import install_pytest

pytestmark = pytest.mark.engines("postgres", once=True)

SUITE = """
import os
import pytest
from tests.blog import SCHEMA, UNINDEXED
from tests.harness import Client

@pytest.fixture
def db():
    with Client(os.environ["DATABASE_URL"]) as db:
        db.run(";".join(SCHEMA))
        yield db

def test_authors(db):
    assert db.run(UNINDEXED) == [(1,)]
"""
FINDING = "error[missing-where-index]"
DEMO = "query-audit advise --demo"


def readme_commands():
    """A link's text only names a subcommand."""
    lines = manual.code("README.md", in_links=False)
    return [line for line in lines if line.startswith("query-audit ")]


@pytest.fixture
def app(shell):
    folder = shell.home / "my-app"
    folder.mkdir()
    (folder / "test_app.py").write_text(SUITE)
    (folder / "pytest.ini").write_text("[pytest]\naddopts = -p no:django")
    return folder


@pytest.fixture
def typed(shell, app, installation):
    """Runs a command after the README's own lines that set the PATH and change the folder."""
    [block] = [b for b in manual.blocks("sh", page="README.md") if "query-audit " in b.text]
    preparation = block.text.partition("query-audit ")[0]
    desktop = shell.home / "xdg-open"
    desktop.write_text('#!/bin/sh\ncp "$1" opened.html')
    desktop.chmod(0o755)
    path = [shell.home, Path(sys.executable).parent, installation.bindir, os.defpath]
    env = {
        "HOME": shell.home,
        "TMPDIR": shell.temporary,
        "PATH": os.pathsep.join(map(str, path)),
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT, install_pytest()])),
    }

    def run(command):
        done = subprocess.run(
            ["sh", "-ec", f"exec 2>&1\n{preparation}{command}"],
            cwd=ROOT,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        return done.returncode, done.stdout

    return run


def test_each_command_does_what_the_readme_says(app, typed):
    commands = iter(readme_commands())

    def expect(status, *parts):
        command = next(commands)
        outcome, printed = typed(command)
        assert outcome == status, f"{command}\n{printed}"
        assert [part for part in parts if part not in printed] == [], f"{command}\n{printed}"

    expect(1, "1 passed", FINDING, "CREATE INDEX")

    expect(1, "1 passed")
    wait_until((app / "opened.html").exists, "the page to be opened")

    expect(1, "1 failed", FINDING, "test_app.py::test_authors")

    expect(1, "1 passed")
    shutil.copy(app / "run.json", app / "main.json")
    expect(0)

    expect(0, "query_audit.baseline.json")
    assert typed(readme_commands()[0])[0] == 0

    # test_advise_traps.py runs it.
    assert list(commands) == [DEMO]
