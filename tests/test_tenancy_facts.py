"""What the tenant analysis knows of views, policies and routines stays true as they change."""

import pytest

from tests.harness import unique
from tests.test_cases import FILES, load_schema

OF_TENANT = "SELECT id, org FROM doc WHERE org = 1"
OF_ALL = "SELECT id, org FROM doc"


@pytest.fixture
def docs(admin):
    db = load_schema(admin, "tenancy-forms")
    db.call("configure", FILES["tenancy-forms"]["config"])
    return db


def found(db, *statements):
    with db.test("t") as result:
        for statement in statements:
            db.run(statement)
    assert result["verdict"] != "incomplete", result["report"]
    findings = [it for it in result["findings"] if it["rule"] == "tenant-filter"]
    return {f"{it['table_name']}:{it['code']}" for it in findings}


def test_the_values_in_definitions_are_not_kept(server, docs):
    secret = unique("secret")
    condition, default = f"CONCAT(id) <> '{secret}'", f"(CONCAT('{secret}', ''''))"
    docs.run(f"CREATE TABLE memo (id INT, org INT, body VARCHAR(40) DEFAULT {default})")
    query = f"(SELECT COUNT(*) FROM memo WHERE 'it''s' <> 'a' AND {condition})"
    promise = "" if docs.postgres else "DETERMINISTIC"
    docs.run(f"CREATE FUNCTION memos() RETURNS INT {promise} RETURN {query}")
    if docs.postgres:
        docs.run("ALTER TABLE memo ENABLE ROW LEVEL SECURITY")
        docs.run(f"CREATE POLICY hidden ON memo USING ({condition})")
    assert found(docs, "SELECT memos()") == {"memo:missing-predicate"}
    assert not any(secret.encode() in path.read_bytes() for path in server.journal_files())


def test_a_view_is_followed_through_changes_and_runs(docs):
    docs.run(f"CREATE VIEW inside AS {OF_TENANT}")
    docs.run("CREATE VIEW outside AS SELECT * FROM inside")
    joined = "SELECT 1 FROM outside, tag WHERE tag.org = 1"
    assert found(docs, joined) == set()
    docs.call("start_run", "under another key")
    assert found(docs, joined) == set()
    docs.connect().run(f"CREATE OR REPLACE VIEW inside AS {OF_ALL}")
    assert found(docs, joined) == {"doc:missing-predicate"}


@pytest.mark.engines("postgres")
def test_postgres_follows_functions_and_old_plans_and_takes_no_lock(docs):
    call = "SELECT id FROM docs_of(1)"
    assert found(docs, call) == set()
    replaced = "docs_of(wanted INT) RETURNS SETOF doc LANGUAGE sql STABLE AS 'TABLE doc'"
    docs.run(f"CREATE OR REPLACE FUNCTION {replaced}")
    assert found(docs, call) == {"doc:missing-predicate"}

    # These plans are made before the run, so no hook sees them planned in it.
    docs.run("PREPARE fenced AS SELECT big_docs(1) FROM big_doc WHERE org = 1")
    docs.run("PREPARE inlined AS SELECT id FROM through()")
    found(docs, "EXECUTE fenced", "EXECUTE inlined")
    docs.call("start_run", "next")
    assert found(docs, "EXECUTE fenced") == set()
    assert found(docs, "EXECUTE inlined") == {"doc:missing-predicate"}

    # The policy of folder reads seat, which a superuser's statement has no need of.
    with docs.connect() as other:
        other.run("BEGIN; LOCK seat")
        docs.run("SET lock_timeout = '10s'")
        assert found(docs, "SELECT id FROM folder") == {"folder:missing-predicate"}
        other.run("ROLLBACK")
    assert found(docs, "SET ROLE tenancy_user", "SELECT id FROM folder", "RESET ROLE") == set()
    docs.run("BEGIN; ANALYZE job; SELECT org FROM folder")
    assert docs.run("SELECT mode FROM pg_locks WHERE relation = 'seat'::regclass") == []
    docs.run("ROLLBACK")


@pytest.mark.engines("mysql", "mariadb")
def test_mysql_follows_routines_and_triggers(docs):
    update, call = "UPDATE job SET n = 1 WHERE id = 1", "SELECT later(), n FROM job"
    assert found(docs, update) == {"doc:missing-predicate"}
    docs.run("DROP TRIGGER sized")
    assert found(docs, update) == set()

    docs.run("CREATE FUNCTION later() RETURNS INT DETERMINISTIC RETURN 1")
    assert found(docs, call) == set()
    docs.run("DROP FUNCTION later")
    # In this mode, || joins strings, and the filter holds.
    docs.run("SET sql_mode = 'ANSI'")
    fenced = """SELECT COUNT(*) FROM "doc" WHERE org = 1 AND size = '1' || '2'"""
    body = f"RETURN ({fenced}) + (SELECT MAX(id) FROM tag)"
    docs.run(f"CREATE FUNCTION later() RETURNS INT DETERMINISTIC {body}")
    docs.run("SET sql_mode = DEFAULT")
    assert found(docs, call) == {"tag:missing-predicate"}
