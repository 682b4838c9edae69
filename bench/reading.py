"""The time and memory of reading a run, at a usual size and at ten times that."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.harness import Client, Server

from . import shop
from .table import markdown

CALLS_PER_TEST = 50
REPEATS = 7  # The best counts: other work on the machine only ever adds time.


@dataclass(frozen=True)
class Suite:
    tests: int
    statements: int


SUITES = {
    "usual": Suite(tests=200, statements=400),
    "10 x the calls": Suite(tests=2000, statements=400),
    "10 x the calls and statements": Suite(tests=2000, statements=4000),
}


def _send_calls(db: Client, first_statement: int, statements: int, calls: int) -> None:
    """Pages of ten calls: a list, a loop over its rows, a scan and a write."""
    for page in range(calls // 10):
        n = (first_statement + page * 4) % statements
        db.run(f"SELECT customer_id AS c{n} FROM shop_order ORDER BY id LIMIT 7")
        for i in range(1, 8):
            db.run(f"SELECT email AS c{n} FROM shop_customer WHERE id = {i}")
        db.run(f"SELECT id AS c{n} FROM shop_order WHERE status > {page} ORDER BY id LIMIT 1")
        db.run(f"UPDATE shop_order AS o{n} SET note = {page} WHERE id = {n + 1}")


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _heap_growth(pid: int, action: Callable[[], object]) -> int:
    """The peak of a process's anonymous memory, which leaves out the journal's mapped files."""

    def heap() -> int:
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.findall(r"RssAnon:\s*(\d+) kB", status)[0]) * 1024

    peak = before = heap()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(action)
        while not job.done():
            peak = max(peak, heap())
            time.sleep(0.0005)
        job.result()
    return max(peak, heap()) - before


def _seconds_on_a_new_connection(
    server: Server, prepare: Callable[[Client], Callable[[], object]]
) -> float:
    """A connection remembers the statements that it has analysed, unless they are too many."""
    with server.connect() as db:
        return _seconds(prepare(db))


def _cost(server: Server, prepare: Callable[[Client], Callable[[], object]]) -> tuple[float, int]:
    """Memory comes from a server that has just started, since it has no freed memory to reuse."""
    server.restart()
    with server.connect() as db:
        memory = _heap_growth(db.session_id() if db.postgres else server.pid, prepare(db))
    return min(_seconds_on_a_new_connection(server, prepare) for _ in range(REPEATS)), memory


def _findings(db: Client) -> Callable[[], object]:
    return lambda: db.value("SELECT count(*) FROM query_audit.findings")


def _end_test(calls: int) -> Callable[[Client], Callable[[], object]]:
    def prepare(db: Client) -> Callable[[], object]:
        db.call("begin_test", "measured")
        _send_calls(db, 0, calls, calls)
        return db.end_test

    return prepare


def _record(server: Server, suite: Suite) -> None:
    with server.connect() as db:
        db.call("start_run", "benchmark")
        for test in range(suite.tests):
            db.call("begin_test", f"test {test}")  # It ends the one before.
            _send_calls(db, test * 4 * CALLS_PER_TEST // 10, suite.statements, CALLS_PER_TEST)
        db.end_test()
        status, statements = db.status(), len(db.view("statements"))
    if (status["calls"], statements) != (suite.tests * CALLS_PER_TEST, suite.statements):
        raise RuntimeError(f"{suite} was recorded as {statements} statements, {status}")


def measure(server: Server) -> str:
    with server.connect() as db:
        db.create_extension()
        shop.create(db)
    findings, end_test = {}, {}
    for name, suite in SUITES.items():
        _record(server, suite)
        findings[f"`findings`, {name}"] = _cost(server, _findings)
        end_test[f"`end_test`, {name}"] = _cost(server, _end_test(CALLS_PER_TEST))
        if name == "usual":
            end_test["`end_test`, 10 x the test"] = _cost(server, _end_test(10 * CALLS_PER_TEST))
    rows = []
    for costs in (findings, end_test):
        usual_seconds, usual_memory = next(iter(costs.values()))
        for name, (seconds, memory) in costs.items():
            times = [f"{seconds * 1000:.1f}", f"{seconds / usual_seconds:.1f}"]
            rows.append([name, *times, f"{memory / 1e6:.1f}", f"{memory / usual_memory:.1f}"])
    return markdown(["reading", "ms", "ratio", "MB", "ratio"], rows)
