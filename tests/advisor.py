"""Runs `query-audit advise`, and looks at a database from outside."""

import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest

from tests.command import Shell
from tests.harness import ROOT, Client, Installation

Shape = dict[str, Any]

STATE = "query_audit.advice.json"
ROWS = 10000
# It reads all of `item` for each of its 30 rows, and an index on `n` ends that.
RESCANS = "SELECT sum((SELECT count(*) FROM item b WHERE b.n = a.id)) FROM item a WHERE a.id <= 30"
ENDLESS = "SELECT count(*) FROM item a, item b, item c WHERE a.n + b.n + c.n = -1"


def statements(path: Path) -> list[str]:
    """Each with the comments before it."""
    return [sql for sql in path.read_text().split(";\n") if sql.strip()]


def demo_folder(db: Client) -> Path:
    return ROOT / "cli/src/advise/demo" / db.dialect


def load(db: Client, schema: Path) -> None:
    for sql in statements(schema):
        db.run(sql)


@pytest.fixture
def items(db: Client) -> Client:
    """`db` with `item (id, n)`, where `n` has no index, and the function `writes()`."""
    db.run("CREATE TABLE item (id int PRIMARY KEY, n int NOT NULL)")
    db.run("INSERT INTO item VALUES " + ", ".join(f"({i}, {i * 7 % ROWS})" for i in range(ROWS)))
    if db.postgres:
        db.run("ALTER TABLE item SET (autovacuum_enabled = off)")
        db.run("VACUUM ANALYZE item")
        # It claims not to write, and what it runs cannot be seen in its text.
        db.run(
            "CREATE FUNCTION clear() RETURNS int LANGUAGE sql AS 'DELETE FROM item RETURNING 1';"
            "CREATE FUNCTION writes() RETURNS int STABLE LANGUAGE plpgsql"
            " AS $$ BEGIN EXECUTE 'SELECT cl' || 'ear()'; RETURN 1; END $$"
        )
    else:
        db.run("ANALYZE TABLE item")
        db.run("CREATE FUNCTION writes() RETURNS int NO SQL BEGIN DELETE FROM item; RETURN 1; END")
    return db


def consent(db: Client) -> list[str]:
    """The options that let it try DDL. On MySQL the database is its own scratch copy."""
    return ["--allow-ddl"] if db.postgres else ["--scratch-url", db.url]


def workload(shell: Shell, **named: str) -> Path:
    path = shell.home / "workload.sql"
    path.write_text("".join(f"-- name: {name}\n{sql};\n" for name, sql in named.items()))
    return path


def advise(shell: Shell, db: Client, *arguments: object, status: int = 0) -> list[Shape]:
    done = shell.run("advise", "--url", db.url, "--format", "json", *arguments)
    assert done.returncode == status, done.stderr
    shapes: list[Shape] = json.loads(done.stdout)["shapes"]
    return shapes


def by_name(shapes: list[Shape]) -> dict[str, Shape]:
    return {name: shape for shape in shapes for name in shape["names"]}


def dump(db: Client, installation: Installation) -> list[Any]:
    """The schema, the rows and the sequences, and on MySQL the histograms."""
    if db.postgres:
        text = subprocess.check_output([installation.bindir / "pg_dump", db.url], text=True)
        return [line for line in text.splitlines() if not re.match(r"\\(un)?restrict ", line)]
    tables = [name for name, kind in db.run("SHOW FULL TABLES") if kind != "VIEW"]
    histograms = {
        "mysql": "information_schema.column_statistics WHERE schema_name",
        "mariadb": "mysql.column_stats WHERE db_name",
    }[db.engine]
    return [
        *(
            sorted(db.run(f"SHOW CREATE TABLE {name}")[0][1].replace(",\n", "\n").splitlines())
            for name in tables
        ),
        *(db.run(f"CHECKSUM TABLE {name}") for name in tables),
        db.run(f"SELECT column_name FROM {histograms} = database()"),
    ]


def fastest(db: Client, sql: str, runs: int) -> tuple[float, list[Any]]:
    """Its least seconds, which a busy machine changes least, and its rows."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        rows = db.run(sql)
        times.append(time.perf_counter() - started)
    return min(times), sorted(rows)
