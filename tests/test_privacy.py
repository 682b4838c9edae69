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
    with blog.raw.cursor() as cursor, cursor.copy("COPY authors (id, name) FROM STDIN") as copy:
        copy.write_row([6, secret])
    blog.run(f"CREATE INDEX ON authors (country) WHERE name = '{secret}'")
    blog.run(f"CREATE INDEX ON authors (coalesce(name, '{secret}'))")
    blog.run("SELECT id FROM authors WHERE country = 'C1'")
    blog.run("SET standard_conforming_strings = off")
    blog.run(f"SELECT 'it\\'s {secret}, isn\\'t it'")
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
