"""One process's share of a run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict
from uuid import uuid4

import pytest

from . import marks
from .address import Address
from .server import Server
from .settings import AuditError, Settings

# The server takes 4,096 bytes.
LONGEST_NAME = 1000


class Outcome(TypedDict):
    """The whole run, as one process found it at its end. Plain data, for xdist to carry."""

    joined: str
    run: dict[str, Any]
    report: str


def incomplete(problem: str, joined: str = "") -> Outcome:
    run = {"format": 1, "verdict": "incomplete", "problem": problem}
    return Outcome(joined=joined, run=run, report=f"incomplete: {problem}")


class Auditor:
    def __init__(self, address: Address, run: str, settings: Settings) -> None:
        self.worker = uuid4().hex[:12]
        self._settings = settings
        if settings.outer_run:
            self.server = Server(address, settings.outer_run)
            return
        config_name, config = settings.file("config", "query_audit.toml")
        baseline_name, baseline = settings.file("baseline", "query_audit.baseline.json")
        self.server = Server(address, run)
        # An empty text removes what an earlier run left.
        self.server.load(config_name, "configure_in", "*", config)
        self.server.load(baseline_name, "set_baseline", baseline)

    @contextmanager
    def test(self, item: pytest.Item) -> Iterator[None]:
        """Marks the test, and fails it unless it is clean or fails by itself."""
        __tracebackhide__ = True
        databases, name = self._settings.databases, item.nodeid[:LONGEST_NAME]
        with failing():
            self.server.call("begin_worker_test_in", databases, self.worker, name)
        try:
            with failing():
                for source, toml in marks.layers(item, self._settings):
                    self.server.load(source, "configure_test_in", databases, toml)
            yield
        except BaseException:
            if (result := self._end())["verdict"] != "clean":
                item.add_report_section("call", "query_audit", result["report"])
            raise
        if (result := self._end())["verdict"] != "clean":
            pytest.fail(result["report"].rstrip(), pytrace=False)

    def _end(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.server.call("end_test_in", self._settings.databases)))
        except AuditError as error:
            return {"verdict": "incomplete", "report": f"query_audit: {error}"}

    def outcome(self) -> Outcome:
        joined = self.server.run_started_at
        try:
            # In this order, no moment is left in which the run could change unseen.
            report, run = self.server.call("run_report"), self.server.run_file()
        except AuditError as error:
            return incomplete(f"cannot read the run: {error}", joined)
        if run["started_at"] != joined:
            return incomplete(f'another client started the run "{run["run"]}" meanwhile', joined)
        return Outcome(joined=joined, run=run, report=report)


@contextmanager
def failing() -> Iterator[None]:
    """Shows our own errors as a message, with no traceback."""
    try:
        yield
    except AuditError as error:
        raise pytest.fail.Exception(f"query_audit: {error}", pytrace=False) from None
