"""A throwaway server with query_audit loaded, made the way that users make one."""

import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Self

from .client import Client, wait_until
from .installation import ROOT, Installation

COMMAND = ROOT / "dist/bin/query-audit"


def _run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd="/")
    if done.returncode:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout.strip()


class Server:
    """Made by `query-audit run --keep`; stopped and removed on leaving its `with` block."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.engine = installation.engine

    def __enter__(self) -> Self:
        where = ["--engine", self.engine, "--server-bin", str(self.installation.bindir)]
        self.folder = Path(_run(COMMAND, "run", "--keep", *where))
        try:
            self.url = _run("sh", "-c", '. "$0" && printf %s "$DATABASE_URL"', self.folder / "env")
        except BaseException:
            self.__exit__()
            raise
        self.data = self.folder / "work/data"
        return self

    def __exit__(self, *_: object) -> None:
        _run(self.folder / "remove")

    def connect(self) -> Client:
        """An administrator's connection to the empty database that `run` made."""
        return Client(self.url)

    def start(self, *options: str, wrapper: str = "") -> None:
        """Starts the stopped server. Options such as `--name=value` last until it next stops."""
        _run(self.folder / "start", *options, env=os.environ | {"QUERY_AUDIT_WRAPPER": wrapper})

    def option(self, setting: str, value: object) -> str:
        """The start-up option for one of query_audit's settings."""
        return f"--query_audit{'.' if self.engine == 'postgres' else '_'}{setting}={value}"

    @property
    def option_to_unload(self) -> str:
        # Unlike --plugin-load-add, --plugin-load replaces the list.
        return "--shared_preload_libraries=" if self.engine == "postgres" else "--plugin-load="

    def stop(self) -> None:
        _run(self.folder / "stop")

    def restart(self, *options: str) -> None:
        self.stop()
        self.start(*options)

    @property
    def pid(self) -> int:
        return int((self.folder / "pid").read_text())

    def as_its_account(self) -> dict[str, Any]:
        """Options for `subprocess`, for a program that refuses root or acts on the server."""
        owner = self.data.parent.stat()
        account = {"user": owner.st_uid, "group": owner.st_gid} if os.geteuid() == 0 else {}
        return {"cwd": self.data.parent, **account}

    def kill(self) -> None:
        """Sends SIGKILL to the server and to each process that it started."""
        main = self.pid
        os.kill(main, signal.SIGSTOP)  # It must neither notice a child's death nor start another.
        task = Path(f"/proc/{main}/task/{main}")
        wait_until(lambda: "State:\tT" in (task / "status").read_text(), "it to stop")
        children = (task / "children").read_text().split()
        processes = [*map(int, children), main]
        for pid in processes:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not any(Path(f"/proc/{p}").exists() for p in processes), "its end")

    def journal_files(self) -> list[Path]:
        folder = "pg_stat_tmp/query_audit" if self.engine == "postgres" else "mysql/#query_audit"
        files = [path for path in (self.data / folder).rglob("*") if path.is_file()]
        assert files, f"no journal in {self.data / folder}"
        return files

    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")
