"""`query-audit run -- true`, beside making, starting, stopping and removing a server by hand."""

import socket
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.command import server_options
from tests.harness import Server
from tests.harness.server import COMMAND

from .table import markdown
from .timing import in_turns, seconds

PAIRS = 7


def _commands(server: Server, folder: Path) -> tuple[list[object], list[object]]:
    """What makes the data, and what serves it."""
    bindir, data = server.installation.bindir, folder / "data"
    if server.engine == "postgres":
        serve = [
            bindir / "postgres",
            "-D",
            data,
            "-k",
            folder,
            "--listen_addresses=",
            "--fsync=off",
        ]
        return [bindir / "initdb", "--no-sync", "-D", data], serve
    options = ["--no-defaults", f"--datadir={data}"]
    serve = [
        server.installation.program,
        *options,
        f"--socket={folder}/socket",
        "--skip-networking",
    ]
    if server.engine == "mysql":
        make = [server.installation.program, *options, "--initialize-insecure"]
        return make, [*serve, "--mysqlx=OFF"]
    return [bindir.parent / "bin/mariadb-install-db", *options], serve


def _is_ready(server: Server, folder: Path) -> bool:
    """Not just listening: MariaDB loses a SIGTERM that comes before it answers."""
    try:
        if server.engine == "postgres":
            return "ready" in (folder / "data/postmaster.pid").read_text().split()
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(folder / "socket"))
            return bool(link.recv(1))
    except OSError:
        return False


def _by_hand(server: Server) -> None:
    with TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        make, serve = _commands(server, Path(name))
        how: dict[str, Any] = {
            "cwd": name,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        how |= server.as_its_account()
        subprocess.run(list(map(str, make)), check=True, **how)
        with subprocess.Popen(list(map(str, serve)), **how) as process:
            while not _is_ready(server, Path(name)):
                if process.poll() is not None:
                    raise RuntimeError(f"{serve[0]} exited with {process.returncode}")
                time.sleep(0.002)
            process.terminate()


def measure(server: Server) -> str:
    run: list[str | Path] = [
        COMMAND,
        "run",
        *server_options(server.installation),
        "--fail-on",
        "never",
        "--",
        "true",
    ]
    figures = in_turns(
        lambda: seconds(lambda: subprocess.run(run, check=True, capture_output=True)),
        lambda: seconds(lambda: _by_hand(server)),
        PAIRS,
    )
    return markdown(["seconds", "run", "by hand", "ratio", "range"], [["`true`", *figures]])
