"""Runs `query-audit` as a user would. As a program, this is a suite that sends its arguments."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from tests.harness import ROOT, Client, Installation
from tests.harness.server import COMMAND


def suite(*statements: str) -> list[str]:
    return [sys.executable, "-m", "tests.command", *statements]


def server_options(installation: Installation) -> list[str]:
    return ["--engine", installation.engine, "--server-bin", str(installation.bindir)]


@dataclass
class Shell:
    """A working directory and a TMPDIR, both empty at first."""

    home: Path
    temporary: Path
    command: Path = COMMAND

    def start(self, *arguments: object, **options: Any) -> "subprocess.Popen[str]":
        env = os.environ | {"TMPDIR": str(self.temporary), "PYTHONPATH": str(ROOT)}
        env.pop("QUERY_AUDIT_URL", None)
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {"cwd": self.home, **streams, **options, "env": env | options.get("env", {})}
        return subprocess.Popen([self.command, *map(str, arguments)], text=True, **options)

    def run(
        self, *arguments: object, stdin: str = "", **options: Any
    ) -> "subprocess.CompletedProcess[str]":
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate(stdin, timeout=300)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def sh(self, script: str, *arguments: Path, env: dict[str, str] | None = None) -> str:
        command = ["sh", "-c", script, "sh", *map(str, arguments)]
        return subprocess.check_output(command, text=True, env=os.environ | (env or {}))

    def leftovers(self) -> list[str]:
        """Files in TMPDIR, and processes that name it or have it for their TMPDIR."""
        found = [str(path) for path in self.temporary.iterdir()]
        for process in Path("/proc").glob("[0-9]*"):
            for part in "cmdline", "environ":
                with suppress(OSError):
                    if bytes(self.temporary) in (process / part).read_bytes():
                        found.append((process / "cmdline").read_text())
        return found


@pytest.fixture
def shell() -> Iterator[Shell]:
    # Not tmp_path, which the account that root starts a server as cannot enter.
    with TemporaryDirectory(prefix="qa-") as folder:
        # Users' folders have such names.
        shell = Shell(Path(folder, "home"), Path(folder, "it's #tmp"))
        for path in Path(folder), shell.home, shell.temporary:
            path.mkdir(exist_ok=True)
            path.chmod(0o755)
        yield shell
        for script in Path(folder).glob("*/query-audit-*/remove"):
            subprocess.run([script], check=True)


@pytest.fixture
def borrowed(blog: Client) -> Iterator[Client]:
    """`blog`, for `--url`. Its server is shared, so what the command loads is removed after."""
    yield blog
    blog.call("configure_in", "*", "")
    blog.call("set_baseline", "")


if __name__ == "__main__":
    with Client(os.environ["DATABASE_URL"]) as db:
        for sql in sys.argv[1:]:
            db.run(sql)
