"""No value is kept unless `samples` asks for it, and no password ever."""

import stat
from uuid import uuid4

import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, counts
from tests.harness import unique


@pytest.fixture
def secret():
    return f"s{uuid4().hex}"


def places_that_hold(text, server, db):
    views = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'query_audit'"
    places = {view: str(db.view(view)).encode() for (view,) in db.run(views)}
    places |= {"journal": b"".join(path.read_bytes() for path in server.journal_files())}
    return {name for name, content in places.items() if text.encode() in content.lower()}


def test_the_search_finds_what_is_kept(server, blog, secret):
    blog.run(f"SELECT id AS {secret} FROM authors")
    assert {"journal", "statements"} <= places_that_hold(secret, server, blog)


def test_no_value_is_kept(server, blog, secret):
    number = str(uuid4().int)[:18]
    with blog.test("t") as result:
        blog.run(f"SELECT id FROM authors WHERE name = 'it''s {secret}' OR id = {number}")
        blog.run("SELECT id FROM authors WHERE name LIKE %s AND country = NULL", [f"%{secret}"])
        blog.run(f"SELECT id FROM authors WHERE name IN ('a', '{secret}') /* {secret} */")
        blog.run(f"{CLEAN} /*user='{secret}',file='a.py'*/ -- {secret}")
        blog.run(f"INSERT INTO authors (id, name) VALUES (6, '{secret}')")
        blog.error(f"INSERT INTO authors (id) VALUES ('{secret}')")  # The error quotes the value.
        blog.error(f"SELECT id FROM authors WHERE name = '{secret}")
        blog.error(f"SELECT id FROM authors WHERE name = 'it's {secret}'")
        blog.run(f"SET {'application_name' if blog.postgres else '@name'} = '{secret}'")
        blog.run(f"CREATE TABLE tags (a varchar(40) DEFAULT '{secret}' CHECK (a <> '{secret}'))")
        blog.run(f"CREATE VIEW named AS SELECT id FROM authors WHERE name = '{secret}'")
        blog.run("SELECT a FROM tags JOIN named ON id = 1 WHERE a = 'x'")
    for value in (secret, number):
        assert value not in str(result)
        assert places_that_hold(value, server, blog) == set()


@pytest.mark.engines("postgres")
def test_no_value_is_kept_from_bodies_copy_or_index_definitions(server, blog, secret):
    blog.run(f"DO $$ BEGIN PERFORM id FROM authors WHERE name = '{secret}'; END $$")
    blog.run(f"SELECT $a${secret}$a$, E'\\'{secret}', U&'{secret}'")
    blog.run(f"SELECT E'a' -- goes on\n'it\\'s {secret}, isn\\'t it'")
    with blog.raw.cursor() as cursor, cursor.copy("COPY authors (id, name) FROM STDIN") as copy:
        copy.write_row([6, secret])
    blog.run(f"CREATE INDEX ON authors (country) WHERE name = '{secret}'")
    blog.run(f"CREATE INDEX ON authors (coalesce(name, '{secret}'))")
    blog.run("SELECT id FROM authors WHERE country = 'C1'")
    blog.run("SET standard_conforming_strings = off")
    blog.run(f"SELECT 'it\\'s {secret}, isn\\'t it'")
    assert places_that_hold(secret, server, blog) == set()


@pytest.mark.engines("mysql", "mariadb")
def test_no_value_is_kept_from_names_that_the_server_makes(server, blog, secret):
    blog.run(f"CREATE VIEW marked AS SELECT name = '{secret}', id FROM authors")
    blog.run(f"CREATE VIEW nested AS SELECT * FROM marked UNION SELECT '{secret}', 1")
    blog.run(f"CREATE TABLE copied AS SELECT concat(name, '{secret}') FROM authors")
    blog.run("SELECT * FROM nested, copied")
    assert places_that_hold(secret, server, blog) == set()


@pytest.mark.engines("mysql", since={"mysql": 9})
def test_no_value_is_kept_from_a_dollar_quoted_body(server, blog, secret):
    blog.run(f"CREATE FUNCTION js() RETURNS text NO SQL LANGUAGE JAVASCRIPT AS $$ `{secret}`; $$")
    assert any("js" in row["statement"] for row in blog.view("schema_changes"))
    assert places_that_hold(secret, server, blog) == set()


def test_no_password_is_kept_even_with_samples(server, blog, secret):
    blog.call("configure", "samples = 5")
    user = unique("user")
    password = "PASSWORD" if blog.postgres else "IDENTIFIED BY"
    blog.run(f"CREATE USER {user} {password} '{secret}'")
    blog.run(f"ALTER USER {user} {password} '{secret}'")
    blog.error(f"ALTER USER {user} {password} {secret}")
    blog.error(f"ALTR USER {user} {password} '{secret}'")
    if blog.postgres:
        blog.run(f"DO $$ BEGIN ALTER USER {user} PASSWORD '{secret}'; END $$")
    else:
        blog.run(f"PREPARE p FROM \"ALTER USER {user} IDENTIFIED BY '{secret}'\"")
        blog.run("EXECUTE p")
    blog.run(f"DROP USER {user}")
    blog.run("ALTER TABLE authors ADD password varchar(80)")
    blog.run("UPDATE authors SET password = %s WHERE id = 1", [secret])
    assert any(user in row["statement"] for row in blog.view("schema_changes"))
    assert places_that_hold(secret, server, blog) == set()


def test_samples_keep_that_many_calls_with_their_values(server, blog, secret):
    blog.run(CLEAN)
    assert blog.view("samples") == []
    blog.call("configure", "samples = 2")
    for i in range(5):
        blog.connect().run("SELECT id FROM authors WHERE name = %s", [f"{secret}-{i}"])
    samples = blog.view("samples")
    assert [secret in str(sample) for sample in samples] == [True, True]
    [statement] = [row for row in blog.view("statements") if row["statement"] != CLEAN_SHAPE]
    assert {sample["fingerprint"] for sample in samples} == {statement["fingerprint"]}
    assert places_that_hold(secret, server, blog) == {"journal", "samples", "run_file"}


def test_samples_of_one_database_keep_nothing_of_another(server, blog, admin, secret):
    admin.create_database().call("configure", "samples = 2")
    blog.run(f"SELECT id FROM authors WHERE name = '{secret}'")
    assert len(counts(blog)) == 1
    assert places_that_hold(secret, server, blog) == set()


def test_only_the_servers_account_can_read_the_journal(server, blog):
    blog.run(CLEAN)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in server.journal_files()}
    assert modes == {0o600}


def test_no_value_of_a_view_policy_or_routine_is_kept(server, blog, secret):
    """Their definitions come from the catalog, not from a statement that was normalised."""
    match = f"name <> '{secret}' AND country NOT IN ('{secret}', 'a')"
    blog.run(f"CREATE VIEW inner_view AS SELECT id, '{secret}' AS label FROM authors WHERE {match}")
    blog.run("CREATE VIEW outer_view AS SELECT id FROM inner_view")
    count = f"(SELECT count(*) FROM authors WHERE {match})"
    if blog.postgres:
        blog.run(f"CREATE FUNCTION named() RETURNS bigint LANGUAGE sql STABLE RETURN {count}")
        blog.run(f"CREATE POLICY own ON posts USING (title <> '{secret}')")
        blog.run(f"CREATE POLICY few ON posts AS RESTRICTIVE USING (id < {count})")
        blog.run("ALTER TABLE posts ENABLE ROW LEVEL SECURITY")
        blog.run("SET ROLE pg_read_all_data")
    else:
        blog.run(f"CREATE FUNCTION named() RETURNS int READS SQL DATA RETURN {count}")
    with blog.connect().test("t") as result:
        blog.run("SELECT id FROM outer_view")
        blog.run("SELECT named() FROM posts")
    assert result["calls"] == 2
    assert places_that_hold(secret, server, blog.connect()) == set()


@pytest.mark.engines(once=True)
def test_no_value_is_in_a_report_a_refusal_or_our_lines_of_the_log(server, borrowed, shell, secret):
    borrowed.call("configure", 'enforce = ["null-comparison"]')
    with borrowed.test("t"):
        borrowed.run(f"SELECT id FROM authors WHERE name LIKE '%{secret}' OR country = '{secret}'")
        refusal = borrowed.error(f"SELECT id FROM posts WHERE title IN ('{secret}') AND id = NULL")
    assert "null-comparison" in str(refusal)
    # PostgreSQL itself logs the text of every statement that fails.
    log = [line for line in server.log().splitlines() if "STATEMENT:" not in line]
    outputs = {"refusal": str(refusal), "log": "\n".join(log)}
    for kind in ("text", "json", "markdown", "sarif", "junit", "github"):
        outputs[kind] = shell.run("report", "--url", borrowed.url, "--format", kind).stdout
        assert "null-comparison" in outputs[kind]
    shell.run("baseline", "--url", borrowed.url)
    outputs["baseline"] = (shell.home / "query_audit.baseline.json").read_text()
    assert [kind for kind, text in outputs.items() if secret in text] == []
