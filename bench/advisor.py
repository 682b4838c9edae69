"""One pass over a workload on PostgreSQL: as it is, with `enable_*` switches, and with advice.

FOLDER holds schema.sql, a TABLE.tbl for each table as TPC-H's generators write them, and one query
in each file of queries/.
"""

import argparse
import json
import math
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from psycopg.errors import QueryCanceled
from psycopg.pq import TransactionStatus

from tests.harness import Client, Server, installations
from tests.harness.server import COMMAND

from .table import markdown

Settings = dict[str, str]

RUNS = 7
# A query that takes longer is timed once. A switch that is cut off here is credited with this time.
SLOW_MS = 3000
PAIRED = ["nestloop", "hashjoin", "mergejoin", "seqscan", "indexscan", "bitmapscan"]


def load(db: Client, folder: Path) -> None:
    db.run((folder / "schema.sql").read_text())
    for path in sorted(folder.glob("*.tbl")):
        with db.raw.cursor().copy(f"COPY {db.quote(path.stem)} FROM STDIN (DELIMITER '|')") as copy:
            copy.write(path.read_bytes().replace(b"|\n", b"\n"))
    db.run("VACUUM ANALYZE")


def timed(db: Client, sql: str, settings: Settings, limit_ms: float = 0) -> tuple[float, list[Any]]:
    """Milliseconds, which are endless if it was cut off, and the rows."""
    db.run("BEGIN")
    try:
        for name, value in {**settings, "statement_timeout": math.ceil(limit_ms)}.items():
            db.run(f"SET LOCAL {name} = '{value}'")
        started = time.perf_counter()
        rows = db.run(sql)
        return (time.perf_counter() - started) * 1000, rows
    except QueryCanceled:
        return math.inf, []
    finally:
        # A timeout that comes late hits the first one.
        while db.raw.info.transaction_status != TransactionStatus.IDLE:
            with suppress(QueryCanceled):
                db.run("ROLLBACK")


def switches(db: Client) -> Iterator[Settings]:
    yield {}
    for name, state in db.run(r"SELECT name, setting FROM pg_settings WHERE name LIKE 'enable\_%'"):
        yield {name: "off" if state == "on" else "on"}
    for pair in combinations(PAIRED, 2):
        yield {f"enable_{name}": "off" for name in pair}


def best_switches(db: Client, sql: str) -> Settings | None:
    """None if no plan of theirs finishes within SLOW_MS."""
    best, best_ms, seen = None, float(SLOW_MS), []
    for settings in switches(db):
        plan = timed(db, f"EXPLAIN (COSTS OFF) {sql}", settings)[1]
        if plan not in seen:
            seen.append(plan)
            ms = timed(db, sql, settings, min(2 * best_ms + 50, SLOW_MS))[0]
            if ms < math.inf and (ms := min(ms, timed(db, sql, settings)[0])) < best_ms:
                best, best_ms = settings, ms
    return best


def advise(db: Client, queries: dict[str, str], options: list[str]) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        workload = "".join(f"-- name: {name}\n{sql};\n" for name, sql in queries.items())
        Path(folder, "workload.sql").write_text(workload)
        command = [str(COMMAND), "advise", "--url", db.url, "--allow-ddl", "--format", "json"]
        done = subprocess.run(
            [*command, *options, "workload.sql"], cwd=folder, stdout=subprocess.PIPE
        )
    return {name: shape for shape in json.loads(done.stdout)["shapes"] for name in shape["names"]}


def compare(plain: Client, tuned: Client, sql: str, advised: Settings) -> list[float]:
    """The medians of interleaved runs: as it is, with the best switches, and with the advice."""
    switched = best_switches(plain, sql)
    default_ms, rows = timed(plain, sql, {})
    assert sorted(timed(tuned, sql, advised)[1], key=repr) == sorted(rows, key=repr), "other rows"
    runs = [
        (
            default_ms if default_ms > SLOW_MS else timed(plain, sql, {})[0],
            SLOW_MS if switched is None else timed(plain, sql, switched)[0],
            timed(tuned, sql, advised)[0],
        )
        for _ in range(RUNS)
    ]
    return [median(column) for column in zip(*runs, strict=True)]


def measure(server: Server, folder: Path, options: list[str]) -> str:
    files = sorted(folder.glob("queries/*.sql"))
    queries = {path.stem: path.read_text().strip().rstrip(";") for path in files}
    with server.connect() as admin:
        with admin.create_database("plain", extension=False) as plain:
            load(plain, folder)
            started = time.monotonic()
            shapes = advise(plain, queries, options)
            advising = time.monotonic() - started
        tuned = admin.create_database("tuned", options="TEMPLATE plain", extension=False)
        advice = {
            name: shape["advice"] or {"settings": {}, "ddl": []} for name, shape in shapes.items()
        }
        ddl = dict.fromkeys(sql for each in advice.values() for sql in each["ddl"])
        for sql in ddl:
            tuned.run(sql)
        plain = admin.connect("plain")
        times = {
            name: compare(plain, tuned, sql, advice[name]["settings"])
            for name, sql in queries.items()
        }

    times["all"] = [sum(column) for column in zip(*times.values(), strict=True)]
    outcomes = {name: shape["outcome"] for name, shape in shapes.items()}
    rows = [
        [name, *(f"{ms:,.0f}" for ms in each), f"{each[0] / each[2]:.2f}", outcomes.get(name, "")]
        for name, each in times.items()
    ]
    header = ["Query", "Default, ms", "Switches, ms", "Advice, ms", "Default / advice", "Outcome"]
    _, switched, advised = times["all"]
    summary = (
        f"Switches / advice: at least {switched / advised:.1f}. Advising took {advising:.0f} s."
    )
    return "\n\n".join([markdown(header, rows), summary, "\n".join(ddl)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.advisor", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="passed to query-audit advise")
    arguments = parser.parse_args()
    installation = next(each for each in installations() if each.engine == "postgres")
    with Server(installation) as server:
        print(f"\n## advisor: {installation}\n")
        print(measure(server, arguments.folder, arguments.options))


if __name__ == "__main__":
    main()
