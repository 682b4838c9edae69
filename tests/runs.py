"""Saves runs as files, and compares them."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.command import Shell
from tests.harness import Client
from tests.harness.client import Record


@dataclass
class Runs:
    """The run files in a shell's working directory, made on the server of `db`."""

    shell: Shell
    db: Client

    def record(self, name: str, suite: Callable[[], object]) -> Record:
        self.db.call("start_run", name)
        suite()
        return self.save(name)

    def save(self, name: str) -> Record:
        pieces = sorted(self.db.view("run_file"), key=lambda piece: piece["part"])
        text = "".join(piece["json"] for piece in pieces)
        (self.shell.home / name).write_text(text)
        return dict(json.loads(text))

    def compare(self, baseline: Callable[[], object], candidate: Callable[[], object]) -> Record:
        self.record("old", baseline)
        self.record("new", candidate)
        return compare(self.shell, "old", "new")


@pytest.fixture
def runs(shell: Shell, borrowed: Client) -> Runs:
    return Runs(shell, borrowed)


def as_json(shell: Shell, *arguments: object) -> Record:
    """What a command prints, with its exit status as `status`."""
    done = shell.run(*arguments, "--format", "json")
    assert done.stdout, done.stderr
    return {**json.loads(done.stdout), "status": done.returncode}


def compare(shell: Shell, baseline: object, candidate: object, *options: str) -> Record:
    return as_json(shell, "compare", "--baseline", baseline, "--candidate", candidate, *options)


def headlines(comparison: Record) -> list[str]:
    """The kinds of those that do not depend on the clock."""
    kinds = [headline["kind"] for headline in comparison["headlines"]]
    return [kind for kind in kinds if kind not in ("latency-regression", "total-time")]


def texts(rows: list[Record]) -> list[str]:
    return sorted(row["statement"] for row in rows)
