"""Turns `@pytest.mark.query_audit(...)` into TOML. The server checks and applies it."""

import json
from collections.abc import Iterator

import pytest

from .settings import AuditError, Settings

HELP = (
    "query_audit(max_calls=N, suppress={...}, policy=FILE, report_only=True, ...): "
    "configure query_audit for this test"
)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=repr).replace("\x7f", "\\u007f")


def layers(item: pytest.Item, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each text with its source: the module's marks, then the class's, then the test's."""
    for mark in reversed(list(item.iter_markers("query_audit"))):
        if mark.args:
            raise AuditError("the mark query_audit takes only keyword arguments")
        keys = dict(mark.kwargs)
        if policy := keys.pop("policy", None):
            yield str(policy), settings.read(policy)
        if limits := {key: keys.pop(key) for key in mark.kwargs if key.startswith("max_")}:
            keys["budget"] = [limits]
        if "report_only" in keys:
            keys["fail_on"] = "never" if keys.pop("report_only") else "error"
        if isinstance(keys.get("suppress"), dict):
            keys["suppress"] = [keys["suppress"]]
        if keys:
            yield "its mark", "\n".join(f"{_toml(key)} = {_toml(keys[key])}" for key in keys)
