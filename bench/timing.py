"""How long something takes, and how much memory.

The best of several tries counts: other work on the machine only ever adds time.
"""

import re
import resource
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from tests.harness import Client, Server
from tests.harness.server import COMMAND

# Seconds, and bytes.
Cost = tuple[float, int]
# Given a new connection, does what is not to be timed, and returns what is.
Read = Callable[[Client], Callable[[], object]]


def view(name: str) -> Read:
    return lambda db: lambda: db.value(f"SELECT count(*) FROM query_audit.{name}")


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_turns(ours: Callable[[], float], peer: Callable[[], float], pairs: int) -> list[str]:
    """The median of each, and the median, least and greatest of the pairs' ratios."""
    figures = []
    for pair in range(pairs):
        first, second = (ours(), peer()) if pair % 2 else (peer(), ours())
        figures.append((first, second) if pair % 2 else (second, first))
    ratios = [own / other for own, other in figures]
    medians = [f"{median(side):,.5g}" for side in zip(*figures, strict=True)]
    return [*medians, f"{median(ratios):.3f}", f"{min(ratios):.2f} to {max(ratios):.2f}"]


def _memory(pid: int, kind: str) -> int:
    found = re.findall(rf"{kind}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[0]) * 1024 if found else 0


def _heap_growth(pid: int, action: Callable[[], object]) -> int:
    """The peak of a process's anonymous memory, which leaves out the journal's mapped files."""
    peak = before = _memory(pid, "RssAnon")
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(action)
        while not job.done():
            peak = max(peak, _memory(pid, "RssAnon"))
            time.sleep(0.0005)
        job.result()
    return max(peak, _memory(pid, "RssAnon")) - before


def read_seconds(server: Server, read: Read, tries: int) -> float:
    """On a new connection each time, since one remembers the statements that it has analysed."""

    def once() -> float:
        with server.connect() as db:
            return seconds(read(db))

    return min(once() for _ in range(tries))


def read_cost(server: Server, read: Read, tries: int) -> Cost:
    """Memory comes from a process that has just started, since it has no freed memory to reuse."""
    if server.engine != "postgres":
        server.restart()
    with server.connect() as db:
        memory = _heap_growth(db.session_id() if db.postgres else server.pid, read(db))
    return read_seconds(server, read, tries), memory


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command_cost(arguments: Sequence[str | Path]) -> Cost:
    """Processor time, and peak resident bytes, for which `getrusage` would count ours too."""
    start, peak = _processor_seconds(), 0
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _memory(process.pid, "VmHWM"))
            time.sleep(0.002)
    if process.returncode:
        raise RuntimeError(f"{arguments[0]} exited with {process.returncode}")
    return _processor_seconds() - start, peak


def growth(usual: Cost, larger: Cost) -> list[str]:
    """Milliseconds and megabytes, and then the larger input's as multiples of them."""
    ratios = [f"{more / max(less, 1e-9):.1f}" for less, more in zip(usual, larger, strict=True)]
    return [f"{usual[0] * 1000:,.1f}", f"{usual[1] / 1e6:.1f}", *ratios]


GROWTH = ["ms", "MB", "10 x: time", "10 x: memory"]
