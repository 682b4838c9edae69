"""PostgreSQL's two ways of loading the library: at start-up, and by a bare CREATE EXTENSION."""

import subprocess

import pytest

from tests.blog import CLEAN, SCHEMA, UNINDEXED, UNINDEXED_SHAPE, counts, load, problems
from tests.harness import Server, unique

pytestmark = pytest.mark.engines("postgres")

OBJECTS = (
    "SELECT (SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_proc),"
    " (SELECT count(*) FROM pg_namespace), (SELECT count(*) FROM pg_event_trigger)"
)


@pytest.fixture(scope="module")
def plain_server(installation):
    with Server(installation) as server:
        server.restart("--shared_preload_libraries=")
        yield server


@pytest.fixture
def plain(plain_server):
    """A connection to a server that has the library's files, and has not loaded them."""
    with plain_server.connect() as client:
        yield client


def notices_of(db, sql):
    notices = []
    db.raw.add_notice_handler(
        lambda notice: notices.append((notice.severity, notice.message_primary))
    )
    db.run(sql)
    return notices


def preloads(db):
    return db.connect().value("SHOW session_preload_libraries")


def test_preloaded_it_records_with_no_object_in_the_database(admin):
    app = admin.create_database(extension=False)
    for sql in SCHEMA:
        app.run(sql)
    before = app.run(OBJECTS)
    app.run(UNINDEXED)
    assert problems(admin) == ["missing-where-index"]
    assert app.run(OBJECTS) == before
    assert app.run("SELECT extname FROM pg_extension") == [("plpgsql",)]


def test_preloaded_create_extension_changes_no_setting_and_has_no_warning(admin):
    db = admin.create_database(extension=False)
    db.connect()
    assert notices_of(db, "CREATE EXTENSION query_audit") == []
    assert preloads(db) == ""


def test_preloaded_it_goes_on_recording_after_drop_extension(blog, admin):
    blog.run("DROP EXTENSION query_audit")
    blog.run(UNINDEXED)
    assert problems(admin) == ["missing-where-index"]


def test_create_extension_records_this_connection_and_new_ones_of_its_database(plain):
    db, other = load(plain.create_database()), plain.create_database(extension=False)
    db.run(UNINDEXED)
    db.connect().run(UNINDEXED)
    other.run("SELECT 1")
    assert (counts(db), problems(db)) == ({UNINDEXED_SHAPE: (2, 0, 2)}, ["missing-where-index"])
    assert db.status()["complete"]


def test_create_extension_warns_of_connections_that_it_cannot_see(plain):
    alone, shared = (plain.create_database(extension=False) for _ in range(2))
    shared.connect()
    assert "WARNING" not in dict(notices_of(alone, "CREATE EXTENSION query_audit"))
    assert "connection" in dict(notices_of(shared, "CREATE EXTENSION query_audit"))["WARNING"]


def test_drop_extension_switches_recording_off(plain):
    reader, db = plain.create_database(), load(plain.create_database())
    db.run("DROP EXTENSION query_audit")
    db.run(UNINDEXED)
    db.connect().run(UNINDEXED)
    assert counts(reader) == {}
    assert preloads(db) == ""


def test_other_preloaded_libraries_stay(plain):
    db = plain.create_database(extension=False)
    db.run(f"ALTER DATABASE {db.database} SET session_preload_libraries = auto_explain")
    db.create_extension()
    assert preloads(db) == "auto_explain, query_audit"
    db.run("DROP EXTENSION query_audit")
    assert preloads(db) == "auto_explain"


def test_a_role_whose_own_libraries_leave_it_out_makes_reading_an_error(plain):
    db, role = plain.create_database(), unique("app")
    here = f"ALTER ROLE {role} IN DATABASE {db.database} SET session_preload_libraries"
    db.run(f"CREATE ROLE {role}")
    try:
        db.run(f"ALTER ROLE {role} SET session_preload_libraries = auto_explain")
        assert db.status()["recording"]
        db.run(f"ALTER ROLE {role} LOGIN")
        assert role in db.error("SELECT * FROM query_audit.findings").diag.message_primary
        db.run(f"{here} = auto_explain, '$libdir/query_audit'")
        db.run(f"SET ROLE {role}")
        assert db.status()["recording"]
    finally:
        db.run("RESET ROLE")
        db.run(f"DROP ROLE {role}")


def test_the_extension_can_be_created_again(plain):
    db = load(plain.create_database())
    db.run("DROP EXTENSION query_audit")
    db.create_extension()
    db.call("start_run", "again")
    db.run(UNINDEXED)
    db.connect().run(UNINDEXED)
    assert counts(db) == {UNINDEXED_SHAPE: (2, 0, 2)}


def test_a_rolled_back_create_extension_leaves_no_setting(plain):
    db = plain.create_database(extension=False)
    for sql in ("BEGIN", "CREATE EXTENSION query_audit", "ROLLBACK"):
        db.run(sql)
    assert preloads(db) == ""


@pytest.mark.parametrize("read", ["* FROM query_audit.findings", "query_audit.assert_clean()"])
def test_in_a_clone_where_nothing_records_reading_is_an_error_with_a_hint(plain, read):
    template = load(plain.create_database())
    template.close()
    clone = plain.create_database(
        unique("clone"), options=f"TEMPLATE {template.database}", extension=False
    )
    clone.run(CLEAN)
    assert "preload_libraries" in clone.error(f"SELECT {read}").diag.message_hint


def test_a_dump_restores_with_its_saved_runs_and_records(plain, installation):
    source, target = load(plain.create_database()), plain.create_database(extension=False)
    source.run(UNINDEXED)
    source.call("save_run")
    dump = subprocess.check_output([installation.bindir / "pg_dump", source.url])
    restore = [installation.bindir / "psql", "--quiet", "--set=ON_ERROR_STOP=1", target.url]
    subprocess.run(restore, input=dump, check=True)
    restored = target.connect()
    assert problems(restored, "saved_findings") == ["missing-where-index"]
    restored.call("start_run", "restored")
    restored.run(UNINDEXED)
    assert problems(restored) == ["missing-where-index"]
