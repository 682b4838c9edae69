"""Reads that are cut short, and our removal from a server that is busy."""

import time
from contextlib import suppress

import pytest

from tests.blog import CLEAN, UNINDEXED, load, problems
from tests.harness import ServerError, wait_until
from tests.test_mysql_loading import INSTALL, UNINSTALL, is_unloaded
from tests.traffic import sizes, traffic

pytestmark = pytest.mark.engines(once=True)

STATEMENTS = 300
COUNT = "SELECT count(*) FROM query_audit.statements WHERE statement LIKE 'SELECT max%'"
TIMEOUTS = {
    "postgres": "SET statement_timeout = {}",
    "mysql": "SET max_execution_time = {}",
    "mariadb": "SET max_statement_time = {} / 1000",
}


def use_application(db, _):
    assert db.run(CLEAN) == [("A1",)]


@pytest.fixture
def long_run(blog):
    """With an application that goes on sending."""
    for i in range(STATEMENTS):
        blog.run(f"SELECT max(id) AS c{i} FROM authors")
    with traffic(blog.url, application=use_application):
        yield blog


def is_cut_short(reader):
    """The view gives every row, or the server's own error."""
    try:
        assert reader.value(COUNT) == STATEMENTS
    except ServerError as error:
        assert any(word in str(error) for word in ("cancel", "interrupted")), error  # noqa: PT017
        return True
    return False


def test_reads_that_time_out(long_run):
    def times_out(milliseconds):
        with long_run.connect() as reader:
            reader.run(TIMEOUTS[reader.engine].format(milliseconds))
            outcome = is_cut_short(reader)
            wait_until(lambda: lifts_timeout(reader), "no timeout")
            assert not is_cut_short(reader)
            return outcome

    # MySQL's timer is a thread, which a busy machine may not run before the read has ended.
    wait_until(lambda: times_out(1), "a read to time out")
    milliseconds = 2
    while times_out(milliseconds):  # Each is stopped later, until one is not.
        milliseconds *= 2
    assert long_run.status()["problem"] is None


def lifts_timeout(db):
    with suppress(*ServerError):  # This statement is under it too.
        return db.run(TIMEOUTS[db.engine].format(0)) == []


def test_reads_that_are_cancelled(long_run):
    reader, cut_short = long_run.connect(), []
    cancel = "SELECT pg_cancel_backend({})" if reader.postgres else "KILL QUERY {}"
    cancel = cancel.format(reader.session_id())
    with traffic(long_run.url, cancel=lambda db, i: (db.run(cancel), time.sleep(i % 10 / 1000))):
        wait_until(lambda: cut_short.append(is_cut_short(reader)) or sum(cut_short) >= 10, "ten")
    wait_until(lambda: not is_cut_short(reader), "a whole read")
    assert long_run.status()["problem"] is None


def use_views(db, number):
    with suppress(*ServerError), db.test(f"test {number}"):
        db.view("findings")


@sizes("rounds", 2, 30)
def test_removing_it_under_load(private_server, rounds):
    private_server.restart(private_server.option_to_unload)
    postgres = private_server.engine == "postgres"

    def send(sql):
        with private_server.connect() as db:
            db.run(sql)

    send(install := "CREATE EXTENSION query_audit" if postgres else INSTALL)
    with private_server.connect() as db:
        load(db)
    steps = {"first": use_application, "second": use_application, "views": use_views}
    with traffic(private_server.url, **steps):
        for _ in range(rounds):
            send("DROP EXTENSION query_audit" if postgres else UNINSTALL)
            wait_until(lambda: postgres or is_unloaded(private_server), "it to be unloaded")
            send(install)
    with private_server.connect() as db:
        assert "switched off" in db.status()["problem"]
        db.call("start_run", "again")
        db.run(UNINDEXED)
        assert (db.status()["problem"], problems(db)) == (None, ["missing-where-index"])
    assert not any(word in private_server.log() for word in ("got signal", "by signal", "panicked"))
