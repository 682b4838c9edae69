"""With an unusable journal, statements go on, nothing passes, and `start_run` recovers."""

import shlex
import subprocess
from pathlib import Path

import pytest

from tests.blog import CLEAN, UNINDEXED, UNINDEXED_SHAPE, counts, load, problems
from tests.test_live_damage import RECORDS_START
from tests.test_survival import fill

pytestmark = pytest.mark.engines(once=True)


def current_journal(server):
    journals = [path for path in server.journal_files() if path.suffix == ".journal"]
    return max(journals, key=lambda path: int(path.stem.removeprefix("run-")))


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def assert_incomplete(db, cause, megabytes=0):
    with db.test("during") as result:
        fill(db, megabytes)
        assert db.run(CLEAN) == db.connect().run(CLEAN) == [("A1",)]
    assert result["verdict"] == "incomplete"
    status = db.status()
    assert (status["complete"], cause in status["problem"]) == (False, True), status
    assert cause in str(db.error("SELECT query_audit.assert_clean()"))


def assert_recovers(db):
    earlier = db.connect()
    earlier.run(CLEAN)
    db.call("start_run", "recovered")
    earlier.run(UNINDEXED)
    assert (db.status()["problem"], problems(db)) == (None, ["missing-where-index"])


HARMS = {
    "newer": (lambda path: overwrite(path, 8, b"\2"), "format 2"),
    "header": (lambda path: overwrite(path, 0, b"\xff" * 64), "damaged"),
    "first-record": (lambda path: overwrite(path, RECORDS_START, b"\xff" * 64), "damaged"),
    "empty": (lambda path: path.write_bytes(b""), "damaged"),
    "read-only": (lambda path: path.chmod(0o400), "Permission denied"),
}


@pytest.mark.parametrize(
    "harms", [["newer"], pytest.param(HARMS, marks=pytest.mark.slow)], ids=["newer", "all"]
)
def test_a_journal_that_was_harmed_while_the_server_was_down(private_server, private_blog, harms):
    for harm, cause in map(HARMS.get, harms):
        private_server.stop()
        harm(current_journal(private_server))
        private_server.start()
        with private_server.connect() as db:
            assert_incomplete(db, cause)
            assert_recovers(db)


def test_a_damaged_statement_is_an_error_and_no_shorter_view(server, blog):
    blog.run(UNINDEXED)
    journal = current_journal(server)
    overwrite(journal, journal.read_bytes().rindex(b'"fingerprint"'), b"\0" * 8)
    assert "damaged" in str(blog.error("SELECT * FROM query_audit.findings"))
    assert "damaged" in blog.status()["problem"]
    assert_recovers(blog)


@pytest.mark.slow
def test_a_folder_that_cannot_be_written(private_server, private_blog):
    folder = current_journal(private_server).parent
    private_server.stop()
    for path in private_server.journal_files():
        path.unlink()
    folder.chmod(0o500)
    private_server.start()
    with private_server.connect() as db:
        try:
            assert_incomplete(db, "Permission denied")
            assert "Permission denied" in str(db.error("SELECT query_audit.start_run('r')"))
        finally:
            folder.chmod(0o700)
        assert_recovers(db)


@pytest.fixture
def small_disk(private_server):
    """The journal's folder, on 4 MB that only the server has mounted. It takes user namespaces."""
    with private_server.connect() as db:
        db.create_extension()
        load(db)
    folder = current_journal(private_server).parent
    mount = 'mount -t tmpfs -o size=4m,mode=700 none "$0" && exec "$@"'
    own_mounts = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
    private_server.stop()
    private_server.start(wrapper=shlex.join([*own_mounts, "sh", "-c", mount, str(folder)]))
    return Path(f"/proc/{private_server.pid}/root{folder}")


@pytest.mark.slow
def test_a_disk_that_the_journal_fills(private_server, small_disk):
    with private_server.connect() as db:
        db.run(UNINDEXED)
        assert_incomplete(db, "disk is full", megabytes=5)
        assert counts(db)[UNINDEXED_SHAPE] == (1, 0, 1)
        assert_recovers(db)
        fill(db, 2)
        assert db.status()["problem"] is None


@pytest.mark.slow
def test_a_disk_that_something_else_fills(private_server, small_disk):
    with private_server.connect() as db:
        db.run(UNINDEXED)
        other, account = small_disk / "other", private_server.as_its_account()
        assert subprocess.run(["cp", "/dev/zero", other], **account).returncode == 1
        assert_incomplete(db, "disk is full", megabytes=1)
        assert "No space" in str(db.error("SELECT query_audit.configure('samples = 1')"))
        subprocess.run(["rm", other], check=True, **account)
        assert_recovers(db)
