"""The instructions that query_audit adds to a statement, beside the server's own recorders."""

import tempfile
from pathlib import Path

from tests.harness import Server

from . import callgrind, shop
from .callgrind import Profile
from .protocols import dialect_of
from .table import markdown

BARE, OURS, ENFORCING, FENCING = "bare", "query_audit", "with enforce", "with tenants"
# The most that we may add, as a share of what the server's own recorder adds.
TARGETS = {"postgres": 0.33, "mysql": 0.5, "mariadb": 0.5}
# No call breaks these rules. Every workload picks its orders by id, so that stands for the tenant.
CONFIGURATIONS = {
    OURS: "",
    ENFORCING: 'enforce = ["missing-where-index", "null-comparison", "update-without-where"]',
    FENCING: 'enforce = ["tenant-filter"]\n[[tenant]]\ncolumn = "id"\ntables = ["shop_order"]',
}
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
            **dict.fromkeys(CONFIGURATIONS, quiet),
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


def count(server: Server, column: str) -> dict[str, Profile]:
    """Writes change the tables, so each column starts with new ones."""
    with server.connect() as db:
        db.create_extension()
        db.call("configure", CONFIGURATIONS.get(column, ""))
        shop.create(db)
        db.call("start_run", "benchmark")
        dialect = dialect_of(db)
    server.stop()
    with tempfile.TemporaryDirectory() as folder:
        dumps = Path(folder)
        dumps.chmod(0o777)  # The server may run under another account.
        server.start(*_setups(server)[column], wrapper=callgrind.wrapper(dialect, dumps))
        with server.connect() as db:
            counts = callgrind.instructions_per_call(db, dialect, dumps)
        server.restart()
    if column in CONFIGURATIONS:
        _check_recorded(server, len(counts))
    return counts


def _check_recorded(server: Server, rows: int) -> None:
    """A hook that dropped its calls would look cheap."""
    with server.connect() as db:
        status = db.status()
    if status["dropped"] or status["calls"] < rows * callgrind.CALLS:
        raise RuntimeError(f"the measured calls were not all recorded: {status}")


def largest_additions(ours: Profile, bare: Profile, most: int = 6) -> str:
    added = {function: spent - bare.get(function, 0) for function, spent in ours.items()}
    largest = sorted(added, key=added.__getitem__, reverse=True)[:most]
    return ", ".join(f"`{function:.80}` {added[function]:+,.0f}" for function in largest)


def measure(server: Server) -> str:
    counts = {column: count(server, column) for column in _setups(server)}
    bare = counts.pop(BARE)
    peer, compared = next(iter(counts)), [name for name in CONFIGURATIONS if name in counts]
    rows, misses = [], []
    for row, profile in bare.items():
        total = sum(profile.values())
        added = {column: sum(counts[column][row].values()) - total for column in counts}
        figures = [f"{total:,.0f}", *(f"{more:+,.0f}" for more in added.values())]
        rows.append([row, *figures, *(f"{added[name] / added[peer]:.2f}" for name in compared)])
        if added[OURS] > TARGETS[server.engine] * added[peer]:
            misses.append(
                f"- Over the target, {row}: {largest_additions(counts[OURS][row], profile)}"
            )
    header = ["instructions a call", BARE, *counts, *(f"{name} / {peer}" for name in compared)]
    return "\n".join([markdown(header, rows), "", *misses])
