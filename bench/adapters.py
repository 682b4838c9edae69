"""What each adapter adds to a test of 20 calls."""

import json
import statistics
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from tests import blog
from tests.harness import Server
from tests.harness.adapters import FRAMEWORKS, Project, java_command

from .table import markdown

ROUNDS = 3  # The best counts: other work on the machine only ever adds time.
TARGET_MS = 2


def _milliseconds(project: Project, is_on: bool) -> float:
    """From one test's start to the next's: the lowest tenth, once the code is warm."""
    command = project.command("timed")
    if project.framework == "junit":
        command = java_command("suite.plain.Timed", options=[])
    result = project.run(command, QUERY_AUDIT_ENABLED=str(is_on))
    starts = json.loads((project.folder / "starts.json").read_text())
    marked = [test["calls"] for test in result.run.get("tests", [])]
    if result.status or sum(calls >= 20 for calls in marked) != len(starts) * is_on:
        raise RuntimeError(f"the tests were not recorded as they ran:\n{result.output}")
    intervals = [later - earlier for earlier, later in pairwise(starts[len(starts) // 2 :])]
    return float(statistics.quantiles(intervals, n=10)[0])


def measure(server: Server) -> str:
    rows = []
    with server.connect() as db:
        db.create_extension()
        blog.load(db)
        for framework in FRAMEWORKS:
            with TemporaryDirectory() as folder:
                project = Project(framework, Path(folder), db)
                rounds = [
                    [_milliseconds(project, on) for on in (False, True)] for _ in range(ROUNDS)
                ]
            off, on = map(min, zip(*rounds, strict=True))
            added = f"{on - off:.2f}" + (" (over)" if on - off > TARGET_MS else "")
            rows.append([framework, f"{off:.2f}", f"{on:.2f}", added, f"{on / off:.2f}"])
    return markdown(["ms a test", "off", "on", "added", "ratio"], rows)
