"""The time and memory of `query-audit compare`, on made-up run files of two sizes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.harness import ROOT

from .table import markdown
from .timing import command_cost

USUAL = 20_000
REPEATS = 3  # The best counts: other work on the machine only ever adds time.
COLUMNS = ["id", "created_at", "updated_at", "name", "email", "status", "owner_id", "total"]


@dataclass(frozen=True)
class Change:
    tables: int
    # From a statement's number, its columns and the column that it filters by, in the candidate.
    edit: Callable[[int], tuple[list[str], str]]
    changed_in_ten: int


def _original(number: int) -> tuple[list[str], str]:
    return COLUMNS, f"key_{number}"


def _widened(number: int) -> tuple[list[str], str]:
    return [*COLUMNS, "discount"], f"key_{number}"


CHANGES = {
    "200 tables, a tenth changed": Change(200, lambda n: (_original if n % 10 else _widened)(n), 1),
    "one table, all changed": Change(1, _widened, 10),
    "one table, all replaced": Change(1, lambda n: (COLUMNS, f"other_{n}"), 0),
}


def _statement(table: str, columns: list[str], key: str) -> dict[str, object]:
    """As Django writes it, with five calls."""
    selected = ", ".join(f'"{table}"."{column}"' for column in columns)
    sql = f'SELECT {selected} FROM "{table}" WHERE "{table}"."{key}" = ? LIMIT ?'
    return {
        "statement": sql,
        "fingerprint": sha256(sql.encode()).hexdigest()[:16],
        "operation": "select",
        "tables": table,
        "columns": {table: [*columns, key]},
        "writes": {},
        "longest_loop": 1,
        "histogram": [[micros, 1] for micros in (41, 43, 50, 61, 105)],
        **{"calls": 5, "errors": 0, "row_count": 5},
        **{"total_ms": 0.3, "mean_ms": 0.06, "p95_ms": 0.105, "max_ms": 0.105},
    }


def write_sides(folder: Path, change: Change, statements: int) -> list[str | Path]:
    """Writes the run files `baseline` and `candidate`, and returns the options that name them."""
    run = json.loads((ROOT / "tests/run_files/release_1.json").read_text())
    options: list[str | Path] = []
    for side, shape in ("baseline", _original), ("candidate", change.edit):
        rows = [_statement(f"shop_{n % change.tables}", *shape(n)) for n in range(statements)]
        (folder / side).write_text(json.dumps(run | {"statements": rows}))
        options += [f"--{side}", folder / side]
    return options


def _compare(folder: Path, change: Change, statements: int) -> tuple[float, int]:
    arguments: list[str | Path] = ["compare", "--format", "json", "--output", folder / "out"]
    arguments += write_sides(folder, change, statements)
    cost = min(command_cost(arguments) for _ in range(REPEATS))
    changed = len(json.loads((folder / "out").read_text())["changed"])
    if changed != statements * change.changed_in_ten // 10:
        raise RuntimeError(f"{changed} of {statements} statements were paired")
    return cost


def measure() -> str:
    rows = []
    with TemporaryDirectory() as folder:
        for name, change in CHANGES.items():
            (seconds, memory), large = (
                _compare(Path(folder), change, n) for n in (USUAL, 10 * USUAL)
            )
            ratios = [f"{large[0] / seconds:.1f}", f"{large[1] / memory:.1f}"]
            rows.append([name, f"{seconds * 1000:.0f}", f"{memory / 1e6:.0f}", *ratios])
    return markdown(
        [f"{USUAL:,} statements a side", "ms", "MB", "10 x: time", "10 x: memory"], rows
    )
