"""pgbench and sysbench, and a whole test suite, on our server and on a bare one in turns."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import unquote, urlsplit

from tests.harness import ROOT, Server
from tests.harness.server import COMMAND

from .table import markdown
from .timing import in_turns, seconds

PAIRS, SECONDS = 9, 2
SUITE_PAIRS = 5
COLUMNS = ["query_audit", "bare", "ratio", "range"]
# Any command that tests against DATABASE_URL.
SUITE = os.environ.get("BENCH_SUITE") or shlex.join(
    [sys.executable, "-B", str(ROOT / "examples/bookshop/manage.py"), "test", "shop"]
)


@contextmanager
def _bare_twin(server: Server) -> Iterator[Server]:
    with Server(server.installation) as bare:
        # MariaDB's log is on only for our sake.
        log = [] if bare.engine == "postgres" else ["--slow-query-log=OFF"]
        bare.restart(bare.option_to_unload, *log)
        yield bare


def _output(*command: str, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, env=env).stdout


def _pgbench(server: Server, *options: str) -> str:
    return _output(str(server.installation.bindir / "pgbench"), *options, server.url)


def _sysbench(server: Server, *options: str) -> str:
    url = urlsplit(server.url)
    place = {"host": url.hostname, "port": url.port, "user": url.username, "db": url.path[1:]}
    place["password"] = unquote(url.password or "")
    return _output("sysbench", *(f"--mysql-{k}={v}" for k, v in place.items()), *options)


def _rate(server: Server, clients: int, options: list[str]) -> float:
    """Transactions a second."""
    if server.engine == "postgres":
        report = _pgbench(server, "-n", f"-c{clients}", f"-T{SECONDS}", *options)
    else:
        report = _sysbench(server, f"--threads={clients}", f"--time={SECONDS}", *options, "run")
    rate = r"tps = ([\d.]+)" if server.engine == "postgres" else r"transactions:.*\(([\d.]+) per"
    return float(re.findall(rate, report)[0])


def measure(server: Server) -> str:
    if server.engine == "postgres":
        workloads = {"select, simple": ["-S"], "select, prepared": ["-S", "-Mprepared"]}
        workloads["TPC-B, simple"] = []
    else:
        workloads = {"select, text": ["--db-ps-mode=disable", "oltp_point_select"]}
        workloads |= {"select, prepared": ["oltp_point_select"], "read, write": ["oltp_read_write"]}
    with _bare_twin(server) as bare:
        for each in server, bare:
            if each.engine == "postgres":
                _pgbench(each, "-i", "-s4")
            else:
                _sysbench(each, "oltp_read_write", "prepare")
        rows = []
        for name, options in workloads.items():
            for clients in 1, 16:
                ours, peer = (partial(_rate, each, clients, options) for each in (server, bare))
                rows.append([f"{name}, {clients} at once", *in_turns(ours, peer, PAIRS)])
    with server.connect() as db:
        db.create_extension()
        if not db.status()["complete"]:
            raise RuntimeError(f"not all calls were recorded: {db.status()}")
    return markdown(["transactions a second", *COLUMNS], rows)


def measure_suite(server: Server) -> str:
    """Ours includes starting the run, and reading and printing its findings."""
    audited = [str(COMMAND), "run", "--url", server.url, "--fail-on", "never", "--"]
    with _bare_twin(server) as bare:
        env = os.environ | {"DATABASE_URL": bare.url}
        figures = in_turns(
            lambda: seconds(lambda: _output(*audited, "sh", "-c", SUITE)),
            lambda: seconds(lambda: _output("sh", "-c", SUITE, env=env)),
            SUITE_PAIRS,
        )
    return markdown(["seconds", *COLUMNS], [["the suite", *figures]])
