"""The end of a session: the run file, the summary and the exit status."""

import json
from typing import Any

import pytest

from .auditor import Outcome, incomplete
from .settings import Settings

SWITCHED_OFF = "the pytest adapter was switched off, so nothing was audited"


class Summary:
    """In xdist's controller, or in the only process."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # One for each run: workers may each have a server of their own.
        self._outcomes: dict[str, Outcome] = {}
        self._lines: list[str] = []
        self._is_bad = not settings.enabled
        if not settings.enabled:
            off = incomplete(SWITCHED_OFF)
            off["run"]["switched_off"] = "pytest"
            self.add(off)

    def add(self, outcome: Outcome) -> None:
        def lateness(outcome: Outcome) -> tuple[bool, int, int]:
            run = outcome["run"]
            return "tests" not in run, len(run.get("tests", [])), run.get("calls", 0)

        # Each worker reads all of its server's run, so the last to end has seen the most.
        known = self._outcomes.get(outcome["joined"], outcome)
        self._outcomes[outcome["joined"]] = max(outcome, known, key=lateness)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if outcome := getattr(node, "workeroutput", {}).get("query_audit"):
            self.add(outcome)

    def pytest_report_header(self) -> list[str]:
        return [] if self._settings.enabled else [f"query_audit: WARNING: {SWITCHED_OFF}"]

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        # A session that breaks must leave no old file to be taken for its own.
        if not session.config.option.collectonly and self._settings.run_file.is_file():
            self._settings.run_file.unlink()

    # After the session's fixtures have ended, even in an interrupted session.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        fails = False
        for number, outcome in enumerate(self._outcomes.values(), 1):
            if not self._settings.enabled:
                self._lines.append(f"WARNING: {SWITCHED_OFF}")
            elif not self._settings.outer_run:
                self._lines.append(outcome["report"].rstrip())
                run = outcome["run"]
                fails |= run["verdict"] != "clean" and run.get("fail_on") != "never"
            fails |= not self._write(outcome, number)
        self._is_bad |= fails
        if fails and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _write(self, outcome: Outcome, number: int) -> bool:
        path = self._settings.run_file
        path = path if number == 1 else path.with_suffix(f".{number}{path.suffix}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(outcome["run"], ensure_ascii=False), encoding="utf-8")
        except OSError as error:
            self._lines.append(f"error: cannot write the run file: {error}")
            return False
        self._lines.append(f"run file: {path}")
        return True

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("query_audit", red=self._is_bad, bold=self._is_bad)
            terminalreporter.write_line("\n".join(self._lines))
