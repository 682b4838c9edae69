"""After SIGKILL at any moment, the journal opens with every call that the client saw finish."""

import os
import random
import signal
import time
from contextlib import suppress

import pytest

from tests.harness import ServerError, wait_until
from tests.traffic import sizes, traffic

pytestmark = pytest.mark.engines(once=True)


def writer(name):
    """Every other statement is new, so that kills also meet the writing of definitions."""

    def step(db, number):
        db.run(f"SELECT name AS {name}_{number * (number % 2)} FROM authors WHERE id = 1")

    return step


def mark(db, number):
    with db.test(f"test {number}"):
        pass


def kill_server(server, _):
    server.kill()


def kill_backend(server, choose):
    """A moment later the postmaster ends the others, wherever they are, and starts afresh."""
    with suppress(*ServerError), server.connect() as db:
        others = "SELECT pid FROM pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid()"
        while True:
            for (pid,) in choose.sample(found := db.run(others, [db.database]), min(1, len(found))):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def answers(server):
    with suppress(*ServerError), server.connect():
        return True


def check_kills(server, kills, kill, revive):
    choose, steps = random.Random(1), {name: writer(name) for name in ("a", "b", "c")}
    with server.connect() as db:
        db.call("configure", 'scope = "all"')
    calls = dict.fromkeys(steps, 0)
    for number in range(kills):
        with traffic(server.url, may_fail=True, mark=mark, **steps) as finished:
            time.sleep(choose.uniform(0, 0.05))
            kill(server, choose)
        revive()
        with server.connect() as db:
            rows, status = db.view("statements"), db.status()
            assert (status["problem"], status["dropped"]) == (None, 0)
            for name, before in calls.items():
                own = [row["calls"] for row in rows if f" AS {name}_" in row["statement"]]
                calls[name] = sum(own)
                # The call that was running may be there too.
                assert calls[name] - before in (finished[name], finished[name] + 1)
            if number % 10 == 9:  # Or reading would take ever longer.
                db.call("start_run", "next")
                calls = dict.fromkeys(steps, 0)


@sizes("kills", 1, 100)
def test_killing_the_server(private_server, private_blog, kills):
    check_kills(private_server, kills, kill_server, private_server.start)


@pytest.mark.engines("postgres")
@sizes("kills", 2, 100)
def test_killing_a_backend(private_server, private_blog, kills):
    def revive():
        wait_until(lambda: answers(private_server), "the server's recovery")

    check_kills(private_server, kills, kill_backend, revive)
