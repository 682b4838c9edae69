"""`findings`, `end_test` and the journal's size, after a million calls and after ten million."""

from statistics import median

from tests.harness import Client, Server

from . import shop
from .suite import Suite, calls_of, record
from .table import markdown
from .timing import read_cost, seconds, view

SUITES = [Suite(200, 400), Suite(20_000, 5000), Suite(200_000, 5000)]
CALLS_OF_A_TEST, TESTS = 20, 300
CONNECTIONS = 10_000


def _end_test_seconds(db: Client, test: int) -> float:
    db.call("begin_test", "measured")
    for sql in calls_of(test, SUITES[0].statements, CALLS_OF_A_TEST):
        db.run(sql)
    return seconds(lambda: db.call("end_test"))


def _bytes_of_a_short_connection(server: Server) -> float:
    with server.connect() as db:
        db.call("start_run", "short connections")
        before = db.status()["journal_bytes"]
        for _ in range(CONNECTIONS):
            with server.connect() as brief:
                brief.run("SELECT status FROM shop_order WHERE id = 1")
        return float(db.status()["journal_bytes"] - before) / CONNECTIONS


def measure(server: Server) -> str:
    rows = []
    for suite in SUITES:
        with server.connect() as db:
            db.create_extension()
            shop.create(db)
            record(db, suite)
            per_call = db.status()["journal_bytes"] / suite.calls
        time, memory = read_cost(server, view("findings"), tries=3)
        with server.connect() as db:
            end_test = median(_end_test_seconds(db, test) for test in range(TESTS))
        figures = [time * 1000, memory / 1e6, end_test * 1000, per_call]
        name = f"{suite.calls:,} calls of {suite.statements:,} statements"
        rows.append([name, *(f"{figure:,.2f}" for figure in figures)])
    header = ["after", "`findings`, ms", "MB", "`end_test`, ms", "journal bytes a call"]
    short = f"{CONNECTIONS:,} connections of one call: {_bytes_of_a_short_connection(server):.0f}"
    return f"{markdown(header, rows)}\n\n{short} journal bytes each."
