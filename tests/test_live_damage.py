"""The journal's file is harmed while connections have it mapped."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, UNINDEXED, counts, problems
from tests.harness import wait_until

RECORDS_START = 528_384


def overwrite(path):
    with path.open("r+b") as file:
        file.write(b"\xa5" * path.stat().st_size)


HARMS = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut to its header": lambda path: os.truncate(path, 4096),
    "cut among its records": lambda path: os.truncate(path, RECORDS_START + 100),
    "overwritten": overwrite,
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_statements_go_on_nothing_passes_and_a_new_run_recovers(server, blog, harm):
    idle, busy, done = blog.connect(), blog.connect(), Event()
    idle.run(CLEAN)

    def work():
        while not done.is_set():
            assert busy.run(CLEAN) == [("A1",)]

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        wait_until(lambda: blog.status()["calls"] > 100, "some calls")
        for path in server.journal_files():
            if path.suffix == ".journal":
                HARMS[harm](path)
        time.sleep(0.05)
        done.set()
        working.result()

    fresh = blog.connect()
    assert fresh.run(CLEAN) == [("A1",)]
    assert "incomplete" in str(fresh.error("SELECT query_audit.assert_clean()"))
    assert any(cause in fresh.status()["problem"] for cause in ("damaged", "deleted"))

    fresh.call("start_run", "anew")
    for db in (idle, busy, blog):
        db.run(CLEAN)
    idle.run(UNINDEXED)
    assert (fresh.status()["complete"], problems(fresh)) == (True, ["missing-where-index"])
    assert counts(fresh)[CLEAN_SHAPE] == (3, 0, 3)


def test_any_other_bus_error_is_still_the_servers(private_server, private_blog):
    private_blog.run(CLEAN)
    os.kill(
        private_blog.session_id() if private_blog.postgres else private_server.pid, signal.SIGBUS
    )
    wait_until(lambda: "signal 7" in private_server.log(), "the server's report")
