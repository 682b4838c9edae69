"""Records a made-up test suite of any size."""

from collections.abc import Iterator
from dataclasses import dataclass

from tests.harness import Client

from .protocols import dialect_of

CALLS_PER_TEST = 50
CALLS_PER_PAGE, STATEMENTS_PER_PAGE = 10, 4
TESTS_PER_BATCH = 200


@dataclass(frozen=True)
class Suite:
    tests: int
    statements: int

    @property
    def calls(self) -> int:
        return self.tests * CALLS_PER_TEST


def calls_of(test: int, statements: int, calls: int) -> Iterator[str]:
    """Pages of ten calls: a list, a loop over its rows, a scan and a write."""
    pages = calls // CALLS_PER_PAGE
    for page in range(test * pages, (test + 1) * pages):
        n = page * STATEMENTS_PER_PAGE % statements
        yield f"SELECT customer_id AS c{n} FROM shop_order ORDER BY id LIMIT 7"
        for i in range(1, 8):
            yield f"SELECT email AS c{n} FROM shop_customer WHERE id = {i}"
        yield f"SELECT id AS c{n} FROM shop_order WHERE status > {page % 5} ORDER BY id LIMIT 1"
        yield f"UPDATE shop_order AS o{n} SET note = {page} WHERE id = {n % 1000 + 1}"


def record(db: Client, suite: Suite) -> None:
    """Starts a run, and sends the suite in it. Each test's marker ends the one before."""
    dialect = dialect_of(db)
    db.call("start_run", "benchmark")
    for first in range(0, suite.tests, TESTS_PER_BATCH):
        batch = []
        for test in range(first, min(first + TESTS_PER_BATCH, suite.tests)):
            batch.append(f"SELECT query_audit.begin_test('test {test}')")
            batch += calls_of(test, suite.statements, CALLS_PER_TEST)
        dialect.send(db, *map(dialect.query, batch))
    db.end_test()
    status, statements = db.status(), db.value("SELECT count(*) FROM query_audit.statements")
    if (status["calls"], statements) != (suite.calls, suite.statements):
        raise RuntimeError(f"{suite} was recorded as {statements} statements, {status}")
