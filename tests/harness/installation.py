"""Which database servers there are to test."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = {"postgres": "postgres", "mysql": "mysqld", "mariadb": "mariadbd"}


@dataclass(frozen=True)
class Installation:
    engine: str
    bindir: Path
    version: str

    @classmethod
    def inspect(cls, engine: str, bindir: Path) -> "Installation":
        if engine not in PROGRAMS:
            raise ValueError(f"unknown engine {engine!r}: use one of {', '.join(PROGRAMS)}")
        banner = subprocess.check_output([bindir / PROGRAMS[engine], "--version"], text=True)
        version = re.search(r"\(PostgreSQL\) (\d+)|Ver (\d+\.\d+)", banner)
        if not version:
            raise ValueError(f"no version in {banner!r}")
        return cls(engine, bindir, version[1] or version[2])

    @property
    def program(self) -> Path:
        return self.bindir / PROGRAMS[self.engine]

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    def __str__(self) -> str:
        return f"{self.engine}{self.version}"


@cache
def installations() -> list[Installation]:
    """Those that QUERY_AUDIT_TEST_SERVERS names, or else those that Debian's packages installed."""
    if named := os.environ.get("QUERY_AUDIT_TEST_SERVERS", "").split():
        pairs = [(engine, Path(bindir)) for engine, _, bindir in (p.partition("=") for p in named)]
    else:
        programs = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))]
        pairs = [("postgres", program.parent) for program in programs]
        pairs += [("mariadb", program.parent) for program in Path("/usr/sbin").glob("mariadbd")]
    if not pairs:
        raise LookupError("no server found: set QUERY_AUDIT_TEST_SERVERS to engine=bindir pairs")
    return [Installation.inspect(*pair) for pair in pairs]
