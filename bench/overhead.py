"""The instructions that query_audit adds to a statement, beside the server's own recorders."""

import tempfile
from pathlib import Path

from tests.harness import Server

from . import callgrind, shop
from .protocols import MYSQL, POSTGRES
from .table import markdown

BARE, OURS = "bare", "query_audit"
# No more of performance_schema than events_statements_summary_by_digest needs.
DIGESTS = [
    "--performance-schema=ON",
    "--performance-schema-instrument=%=OFF",
    "--performance-schema-instrument=statement/%=ON",
    "--performance-schema-consumer-statements-digest=ON",
    *(
        f"--performance-schema-consumer-events-{events}=OFF"
        for events in ("statements-history", "transactions-current", "transactions-history")
    ),
]


def _setups(server: Server) -> dict[str, list[str]]:
    """The server's options for each column. The second is the one that we are compared with."""
    if server.engine == "postgres":
        quiet = ["--jit=off", "--autovacuum=off", "--track_counts=off"]
        quiet += ["--io_method=sync"] if server.installation.major >= 18 else []
        return {
            BARE: [*quiet, server.option_to_unload],
            "pg_stat_statements": [*quiet, "--shared_preload_libraries=pg_stat_statements"],
            OURS: quiet,
        }
    quiet = ["--performance-schema=OFF", "--innodb-use-native-aio=OFF"]
    quiet += ["--loose-innodb-buffer-pool-size-max=128M"]  # Valgrind cannot map MariaDB's 8 TB.
    bare = [*quiet, server.option_to_unload, "--slow-query-log=OFF"]
    setups = {
        BARE: bare,
        "digests": [*bare, *DIGESTS],
        "general log": [*bare, "--general-log=ON", "--log-output=FILE"],
        OURS: quiet,
    }
    if server.engine == "mariadb":  # It passes bound values only while one of its logs is on.
        setups["without bound values"] = [*quiet, "--slow-query-log=OFF"]
    return setups


def _count(server: Server, options: list[str]) -> dict[str, float]:
    dialect = POSTGRES if server.engine == "postgres" else MYSQL
    with tempfile.TemporaryDirectory() as folder:
        dumps = Path(folder)
        dumps.chmod(0o777)  # The server may run under another account.
        server.start(*options, wrapper=callgrind.wrapper(dialect, dumps))
        try:
            with server.connect() as db:
                return callgrind.instructions_per_call(db, dialect, dumps)
        finally:
            server.stop()


def _check_recorded(server: Server, rows: int) -> None:
    """A hook that dropped its calls would look cheap."""
    server.start()
    with server.connect() as db:
        db.create_extension()
        status = db.status()
    if status["dropped"] or status["calls"] < rows * callgrind.CALLS:
        raise RuntimeError(f"the measured calls were not all recorded: {status}")


def measure(server: Server) -> str:
    with server.connect() as db:
        shop.create(db)
    server.stop()
    counts = {name: _count(server, options) for name, options in _setups(server).items()}
    bare = counts.pop(BARE)
    _check_recorded(server, len(bare))
    peer = next(iter(counts))
    rows = []
    for row, total in bare.items():
        added = {name: count[row] - total for name, count in counts.items()}
        figures = [f"{total:,.0f}", *(f"{more:+,.0f}" for more in added.values())]
        rows.append([row, *figures, f"{added[OURS] / added[peer]:.2f}"])
    return markdown(["instructions a call", BARE, *counts, f"{OURS} / {peer}"], rows)
