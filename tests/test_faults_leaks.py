"""Calls, connections, tests and runs leave no memory, mapping or descriptor behind."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from pymysql.constants import CLIENT

from tests.blog import NULL_COMPARISON
from tests.harness import ServerError, wait_until
from tests.traffic import sizes

pytestmark = pytest.mark.engines(once=True)

CALLS_PER_CONNECTION = 100
# At full size, a leak of the smallest allocation on each call is four times this.
MEMORY_SLACK_KB = 4096
# The server keeps some idle threads and their stacks, and opens its own files as it goes.
MAPPING_SLACK, DESCRIPTOR_SLACK = 24, 8


def held(pid):
    """The journal's pages are a file's, so they are not in RssAnon."""
    process = Path(f"/proc/{pid}")
    memory = int(re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1])
    return memory, len((process / "maps").read_text().splitlines()), len([*process.glob("fd/*")])


def is_back_to(pid, earlier):
    later, slack = held(pid), (MEMORY_SLACK_KB, MAPPING_SLACK, DESCRIPTOR_SLACK)
    print("kB, mappings and descriptors:", earlier, "then", later)
    return all(b <= a + more for a, b, more in zip(earlier, later, slack, strict=True))


def send_all(db, statements):
    """As one message, since the driver would take most of the time."""
    with db.raw.cursor() as cursor:
        cursor.execute(";".join(statements))
        while cursor.nextset():
            pass


def batching(db):
    return {} if db.postgres else {"client_flag": CLIENT.MULTI_STATEMENTS}


def send(db, number, calls):
    values = range(number * calls, (number + 1) * calls)
    send_all(db, (f"SELECT name FROM authors WHERE id = {i} /*line='{i % 9}'*/" for i in values))


def work(lasting, connections, options):
    """Half of the calls are on a connection that lasts: a backend takes its leaks with it."""
    for number in range(connections):
        with lasting.connect(**options) as brief:
            if number % 10 == 0:
                brief.call("begin_test", "left open" if number % 20 else "ended")
            for db in (brief, lasting):
                send(db, number, CALLS_PER_CONNECTION // 2)
            if number % 20 == 0:
                brief.end_test()
                with suppress(*ServerError):  # `enforce` refuses it.
                    lasting.run(NULL_COMPARISON)
        if number % 50 == 49:
            assert lasting.status()["dropped"] == 0
            lasting.call("start_run", "next")


@pytest.mark.parametrize("enforced", ["", '"null-comparison", "n-plus-one"'], ids=["", "enforce"])
@sizes("connections", 50, 10_000)
def test_nothing_leaks(server, blog, enforced, connections):
    options = batching(blog)
    blog.call("configure", f'scope = "all"\nenforce = [{enforced}]')
    lasting = blog.connect(**options)
    processes = [server.pid, *([lasting.session_id()] if blog.postgres else [])]
    work(lasting, max(50, connections // 10), options)  # Fills the server's caches, and ours.
    before = [*map(held, processes)]
    work(lasting, connections, options)
    # The server ends a connection some time after its client has gone.
    wait_until(lambda: all(map(is_back_to, processes, before)), "it to hold no more than before")


def test_a_large_read_gives_its_memory_back(private_server, private_blog):
    """The read takes 32 MB. A new server has no freed memory to reuse."""
    reader, application = private_blog, private_blog.connect(**batching(private_blog))
    reader.view("findings")
    for first in range(0, 6000, 100):
        names = range(first, first + 100)
        send_all(application, (f"SELECT name AS c{i} FROM authors WHERE id = 1" for i in names))
    process = reader.session_id() if reader.postgres else private_server.pid
    before, *_ = held(process)
    assert reader.status()["calls"] == 6000
    assert held(process)[0] < before + 3 * MEMORY_SLACK_KB
