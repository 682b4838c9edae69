"""What earlier releases stored opens whole. `fixtures/README.md` says how it was made."""

import hashlib
import json
import os
import subprocess
import tarfile

import pytest

from tests.blog import UNINDEXED, load, problems
from tests.fixtures.keep import play, run_file
from tests.harness import ROOT

RELEASE = "0.1.0"
# A later rule may word a finding differently, or add one. It is still known by these.
IDENTITY = ("id", "rule", "table_name", "fingerprint", "origin", "first_test", "occurrences")


def stored(engine):
    with tarfile.open(ROOT / f"tests/fixtures/{RELEASE}/{engine}.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


@pytest.fixture
def kept(installation):
    return stored(installation.engine)


def cut(rows, columns):
    def text(cell):
        return f"{cell:.9g}" if isinstance(cell, float) else str(cell)

    return sorted(tuple(text(row[column]) for column in columns) for row in rows)


def assert_has_all_of(old, new):
    for key in ("verdict", "problem", "run", "started_at", "calls", "unjudged_calls"):
        assert new[key] == old[key], key
    for key in ("statements", "tests", "schema_changes", "samples", "suppressions"):
        assert cut(new[key], old[key][0]) == cut(old[key], old[key][0]), key
    for key in ("findings", "suppressed"):
        assert set(cut(new[key], IDENTITY)) >= set(cut(old[key], IDENTITY)), key


@pytest.mark.engines(once=True)
def test_a_journal_opens_whole_and_its_run_goes_on(private_server, private_blog, kept):
    files = private_server.journal_files()
    folder, owner = files[0].parent, files[0].stat()
    private_server.stop()
    for path in files:
        path.unlink()
    for name, content in kept.items():
        if name.startswith("journal/"):
            (path := folder / name.removeprefix("journal/")).write_bytes(content)
            os.chown(path, owner.st_uid, owner.st_gid)
    private_server.start()
    with private_server.connect() as db:
        assert_has_all_of(json.loads(kept["run.json"]), json.loads(run_file(db)))
        with db.test("later") as result:
            db.run(UNINDEXED)
        assert result["verdict"] == "failed"
        [finding] = db.view("findings", rule="missing-where-index")
        assert (finding["occurrences"], finding["test_count"]) == (2, 2)


@pytest.mark.parametrize("engine", ["postgres", "mysql", "mariadb"])
def test_a_run_file_opens_whole(shell, engine):
    (shell.home / "run.json").write_bytes(old := stored(engine)["run.json"])
    report = shell.run("report", "run.json", "--format", "json")
    assert report.returncode == 1, report.stderr
    assert_has_all_of(json.loads(old), json.loads(report.stdout))


def test_fingerprints_and_ids_are_those_that_users_stored(db, kept):
    play(db, json.loads(kept["script.json"]))
    old, new = json.loads(kept["run.json"]), json.loads(run_file(db))
    columns = ("fingerprint", "statement", "calls")
    assert cut(new["statements"], columns) == cut(old["statements"], columns)
    assert set(cut(new["findings"], IDENTITY)) >= set(cut(old["findings"], IDENTITY))


@pytest.mark.engines(once=True)
def test_a_baseline_still_acknowledges_its_findings(db, kept):
    baseline = (ROOT / "tests/fixtures/0.2.0/query_audit.baseline.json").read_text()
    play(db, json.loads(kept["script.json"]))
    db.call("set_baseline", baseline)
    try:
        acknowledged = db.view("all_findings", state="acknowledged")
        assert cut(acknowledged, ["id"]) == cut(json.loads(baseline)["findings"], ["id"])
        assert db.call("assert_clean") == "clean"
    finally:
        db.call("set_baseline", "")


def assert_saved_rows_are_there(db, kept):
    for name, rows in json.loads(kept["saved.json"]).items():
        assert cut(db.view(f"saved_{name}", run="kept"), rows[0]) == cut(rows, rows[0])


def assert_works_after_the_upgrade(db, kept):
    load(db).run(UNINDEXED)
    assert db.run("SELECT rule FROM mine WHERE severity = 'error'") == [("missing-where-index",)]
    db.call("save_run")
    assert problems(db, "saved_findings", run="blog") == ["missing-where-index"]
    assert_saved_rows_are_there(db, kept)


def restore(installation, db, dump):
    psql = [installation.bindir / "psql", "--quiet", "--set=ON_ERROR_STOP=1", db.url]
    subprocess.run(psql, input=dump, check=True)
    db.run("SET TimeZone = 'UTC'")


def objects(db):
    columns = "table_name, ordinal_position, column_name, data_type FROM information_schema.columns"
    routines = "routine_name, routine_definition FROM information_schema.routines"
    return (
        sorted(db.run(f"SELECT {columns} WHERE table_schema = 'query_audit'")),
        sorted(db.run(f"SELECT {routines} WHERE routine_schema = 'query_audit'")),
    )


def test_a_released_install_script_never_changes():
    script = (ROOT / f"sql/postgres/query_audit--{RELEASE}.sql").read_bytes()
    assert hashlib.sha256(script).hexdigest()[:16] == "b8551c5f94ddc6bf"


@pytest.mark.engines("postgres")
def test_a_dump_of_saved_runs_restores(installation, db, kept):
    restore(installation, db, kept["dump.sql"])
    assert_saved_rows_are_there(db, kept)


@pytest.mark.engines("postgres")
def test_updating_the_extension_keeps_saved_runs_and_a_users_view(installation, admin, kept):
    db = admin.create_database(extension=False)
    db.run(f"CREATE EXTENSION query_audit VERSION '{RELEASE}'")
    restore(installation, db, kept["dump.sql"])
    db.run("CREATE VIEW mine AS SELECT * FROM query_audit.findings")
    assert db.run("SELECT * FROM mine") == []  # The new library serves the old objects.
    db.call("save_run")

    db.run("ALTER EXTENSION query_audit UPDATE")
    assert objects(db) == objects(admin)
    assert_works_after_the_upgrade(db, kept)


@pytest.mark.engines("mysql", "mariadb", once=True)
def test_loading_the_plugin_keeps_saved_runs_and_a_users_view(private_server, kept):
    with private_server.connect() as db:
        current = objects(db)
        for schema in ("query_audit", "query_audit_saved"):
            db.drop_database(schema)
        for sql in kept["schema.sql"].decode().split(";\n\n"):
            db.run(sql)
        for name, rows in json.loads(kept["saved.json"]).items():
            marks = ", ".join(["%s"] * len(rows[0]))
            for row in rows:
                db.run(f"INSERT INTO query_audit.saved_{name} VALUES ({marks})", [*row.values()])
        db.run("CREATE VIEW mine AS SELECT * FROM query_audit.findings")
    private_server.restart()
    with private_server.connect() as db:
        assert objects(db) == current
        assert_works_after_the_upgrade(db, kept)
