"""The settings, each from QUERY_AUDIT_NAME in the environment or query_audit_name in the ini."""

import os
from pathlib import Path

import pytest

HELP = {
    "url": "the server (default: Django's, or DATABASE_URL)",
    "config": "the configuration (default: query_audit.toml, if there is one)",
    "baseline": "the baseline (default: query_audit.baseline.json, if there is one)",
    "run_file": "where the run is written (default: query_audit.run.json)",
    "databases": "the databases that tests use; {worker} is xdist's id (default: *)",
    "packages": "the application's own packages (default: all code under the rootdir)",
    "enabled": "false switches the adapter off",
    "allow_off_in_ci": "true lets it be off when CI is set",
}
TRUTHS = dict.fromkeys(["true", "1", "on", "yes"], True) | dict.fromkeys(
    ["false", "0", "off", "no"], False
)


class AuditError(Exception):
    """Why the adapter cannot do its job, in words for the user."""


class Settings:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.root = config.rootpath
        self._folders = [config.invocation_params.dir, self.root]
        self.url = self._text("url")
        self.run_file = self._folders[0] / (self._text("run_file") or "query_audit.run.json")
        self.packages = self._text("packages").replace(",", " ").split()
        worker = getattr(config, "workerinput", {}).get("workerid", "")
        self.databases = self._text("databases").replace("{worker}", worker) or "*"
        self.enabled = self._truth("enabled", default=True)
        is_ci = TRUTHS.get(os.environ.get("CI", "").lower() or "false", True)
        self.may_be_off = self._truth("allow_off_in_ci", default=False) or not is_ci
        # `query-audit run` has started the run and loaded its files, and will report it.
        self.outer_run = os.environ.get("QUERY_AUDIT_RUN", "")

    def _text(self, name: str) -> str:
        given = os.environ.get(f"QUERY_AUDIT_{name.upper()}")
        return (given or str(self._config.getini(f"query_audit_{name}"))).strip()

    def _truth(self, name: str, default: bool) -> bool:
        text = self._text(name).lower()
        if text and text not in TRUTHS:
            raise pytest.UsageError(f"query_audit: {name} must be true or false, not {text!r}")
        return TRUTHS.get(text, default)

    def _find(self, name: str | Path) -> Path | None:
        paths = (folder / name for folder in self._folders)
        return next((path for path in paths if os.path.lexists(path)), None)

    def read(self, name: str | Path) -> str:
        """A file of the working directory, or else of the rootdir."""
        try:
            return (self._find(name) or Path(name)).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise AuditError(f"cannot read {name}: {error}") from None

    def file(self, setting: str, usual: str) -> tuple[str, str]:
        """The name and the text of a file. Only the usual one may be missing."""
        named = self._text(setting)
        return named or usual, self.read(named or usual) if named or self._find(usual) else ""
