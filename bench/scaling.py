"""Every view, report format and command, on a usual run and on one of ten times the size."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.harness import Server

from . import shop
from .suite import Suite, record
from .table import markdown
from .timing import GROWTH, Cost, command_cost, growth, read_cost, view

USUAL, LARGER = Suite(tests=200, statements=400), Suite(tests=2000, statements=4000)
FORMATS = ["text", "json", "markdown", "sarif", "junit", "github", "html"]
TRIES = 3


def _costs(server: Server, suite: Suite, folder: Path) -> dict[str, Cost]:
    with server.connect() as db:
        for _ in range(2):  # For `run_changes`.
            record(db, suite)
        views = db.run(
            "SELECT table_name FROM information_schema.views WHERE table_schema = 'query_audit'"
            " AND table_name NOT LIKE 'saved%' ORDER BY 1"
        )
    costs = {f"`{name}`": read_cost(server, view(name), TRIES) for (name,) in views}
    costs["`save_run`"] = read_cost(server, lambda db: lambda: db.call("save_run"), TRIES)

    run, quietly = folder / "run.json", ["--fail-on", "never", "--output"]
    commands: dict[str, list[str | Path]] = {
        "report --url": ["report", "--url", server.url, "--format", "json", *quietly, run],
        **{
            f"report, {kind}": ["report", run, "--format", kind, *quietly, folder / "out"]
            for kind in FORMATS
        },
        "report, two shards": ["report", run, run, *quietly, folder / "out"],
        "baseline": ["baseline", run, "--output", folder / "baseline.json"],
    }
    for name, arguments in commands.items():
        costs[name] = min(command_cost(arguments) for _ in range(TRIES))
    return costs


def measure(server: Server) -> str:
    with server.connect() as db:
        db.create_extension()
        shop.create(db)
    with TemporaryDirectory() as folder:
        usual, larger = (_costs(server, suite, Path(folder)) for suite in (USUAL, LARGER))
    rows = [[name, *growth(usual[name], larger[name])] for name in usual]
    return markdown([f"{USUAL.calls:,} calls of {USUAL.statements} statements", *GROWTH], rows)
