"""Holds a test's findings against what a case or a workload's scenario says they must be."""

from collections.abc import Mapping
from typing import Any

from .client import Client, Record


def _names(finding: Record) -> set[str]:
    """The ways to name a finding: rule, rule:table and rule:table:code."""
    parts = [str(finding[column]) for column in ("rule", "table_name", "code")]
    return {":".join(parts[:length]) for length in (1, 2, 3)}


def _describe(finding: Record) -> str:
    return "{severity} {rule}:{table_name} ({detail}) in {statement}".format_map(finding)


def judge_findings(wanted: Mapping[str, Any], db: Client, test: str) -> list[str]:
    """Returns what is wrong with a test's findings, given `expect`, `forbid` and `quiet`."""
    this_test = {"test": test, "database_name": db.database}
    expected, forbidden = set(wanted.get("expect", [])), set(wanted.get("forbid", []))
    findings = db.view("test_findings", **this_test)
    if not findings and not any(
        db.view(view, **this_test) for view in ("test_statements", "schema_changes")
    ):
        return ["nothing was recorded"]

    found = {name for finding in findings for name in _names(finding)}
    faults = [f"missed {name} among {sorted(found)}" for name in sorted(expected - found)]
    for finding in findings:
        if _names(finding) & forbidden:
            faults.append(f"forbidden {_describe(finding)}")
        elif (
            wanted.get("quiet") and finding["severity"] != "info" and not _names(finding) & expected
        ):
            faults.append(f"noise: {_describe(finding)}")
    if forbidden:  # A misspelt rule is never found, so forbidding it would pass for nothing.
        known = {rule["rule"] for rule in db.view("rules")}
        faults += [f"no rule {name}" for name in forbidden if name.split(":")[0] not in known]
    return faults
