"""What is particular to views that are made of a function's pages, which anybody can call."""

import json

import pytest
from pymysql.constants import CLIENT

from tests.blog import CLEAN, UNINDEXED, counts
from tests.harness import unique

pytestmark = pytest.mark.engines("mysql", "mariadb")


@pytest.fixture
def with_packet(db):
    """Connects with a small max_allowed_packet, which a connection takes over as it starts."""

    def connect(size):
        usual = db.value("SELECT @@global.max_allowed_packet")
        db.run(f"SET GLOBAL max_allowed_packet = {size}")
        try:
            return db.connect()
        finally:
            db.run(f"SET GLOBAL max_allowed_packet = {usual}")

    return connect


@pytest.fixture
def stranger(blog):
    """An account that may read the blog's authors, and has no grant of its own on our schema."""
    blog.run(f"CREATE USER {(name := unique('user'))} IDENTIFIED BY '{name}'")
    blog.run(f"GRANT SELECT ON authors TO {name}")
    yield blog.connect(login=(name, name))
    blog.run(f"DROP USER {name}")


def wide(number, columns):
    names = ", ".join(f'id AS `c{number}_{i}_"é{"x" * 40}`' for i in range(columns))
    return f"SELECT {names} FROM authors WHERE country = 'C1'"


def test_every_row_arrives_whole_through_packets_of_one_megabyte(blog, with_packet):
    reader = with_packet(1 << 20)
    blog.call("start_run", "wide")
    sent = [wide(number, 50) for number in range(400)] + [wide(400, 2400)]
    for sql in sent:
        blog.run(sql)
    assert set(counts(reader)) == {sql.replace("'C1'", "?") for sql in sent}
    assert reader.run("SHOW WARNINGS") == []
    assert reader.view("findings") == blog.view("findings")


def test_a_row_that_no_packet_holds_is_an_error(blog, with_packet):
    blog.run(wide(0, 1000))
    error = with_packet(16 << 10).error("SELECT COUNT(*) FROM query_audit.statements")
    assert "max_allowed_packet" in str(error)


def test_names_that_a_collation_would_take_as_equal_are_not(db):
    names = ["a", "A", "á", "a ", "🙂", "🙃"]
    for name in names:
        with db.test(name):
            pass
    assert [[row["test"] for row in db.view("tests", test=name)] for name in names] == [
        [name] for name in names
    ]


def test_a_procedure_that_reads_a_view_twice_sees_what_happened_between(blog):
    count = "(SELECT COUNT(*) FROM query_audit.tests)"
    blog.run(
        f"CREATE PROCEDURE twice() BEGIN SET @before = {count};"
        f" DO query_audit.begin_test('t'); SET @after = {count}; END"
    )
    blog.run("CALL twice()")
    assert blog.run("SELECT @before, @after") == [(0, 1)]


def test_the_raw_function_shows_an_account_only_its_own_calls(blog, stranger):
    blog.run(UNINDEXED)
    stranger.run(CLEAN)
    page = stranger.value("SELECT query_audit_call('page', 'statements', 0)")
    assert (len(json.loads(page)), b"country" in page) == (1, False)
    assert blog.status()["calls"] == 2


@pytest.mark.parametrize(
    "arguments",
    [
        "'start_run', 'mine'",
        "'reset'",
        "'begin_test', 't'",
        "'configure_in', '*', ''",
        "'pages', 'samples'",
        "'page', 'samples', 0",
    ],
)
def test_the_raw_function_keeps_the_access_rules(stranger, arguments):
    assert "denied" in str(stranger.error(f"SELECT query_audit_call({arguments})"))


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "NULL",
        "'absent'",
        "'pages'",
        "'pages', 'absent'",
        "'page', 'rules', -1",
        "'page', 'rules', 99",
        "'start_run'",
        "'start_run', x'ff'",
        "'reset', 'a', 'b', 'c'",
    ],
)
def test_the_raw_function_refuses_bad_arguments(db, arguments):
    assert db.error(f"SELECT query_audit_call({arguments})").args[0] == 1644
    assert db.status()["run"] == "test"


def test_a_marker_needs_a_database(db):
    assert "database" in str(db.connect("").error("SELECT query_audit.begin_test('t')"))


def test_the_views_are_open_to_all_with_no_anonymous_account(blog, stranger):
    assert stranger.view("rules") == blog.view("rules")
    assert blog.run("SELECT host FROM mysql.user WHERE user = ''") == []


def test_no_form_of_password_reaches_the_journal(blog, server):
    blog.call("configure", "samples = 5")
    user, secret = unique("user"), unique("secret")
    app = blog.connect(client_flag=CLIENT.MULTI_STATEMENTS)
    app.run(
        f"CREATE USER {user} IDENTIFIED BY '{secret}'; ALTER USER {user} IDENTIFIED BY '{secret}'"
    )
    app.run(f"PREPARE p FROM \"ALTER USER {user} IDENTIFIED BY '{secret}'\"")
    app.run("EXECUTE p")
    app.run(f"CREATE PROCEDURE renew() ALTER USER {user} IDENTIFIED BY '{secret}'")
    app.run("CALL renew()")
    if blog.engine == "mariadb":
        app.run(f"SET PASSWORD FOR {user} = PASSWORD('{secret}')")
        app.run(f"GRANT USAGE ON *.* TO {user} IDENTIFIED BY '{secret}'")
        app.run(
            f"ALTER USER {user} IDENTIFIED VIA mysql_native_password USING PASSWORD('{secret}')"
        )
        app.run(f"EXECUTE IMMEDIATE \"ALTER USER {user} IDENTIFIED BY '{secret}'\"")
    for mistake in (secret, f"`{secret}`", f"'{secret}", f"'a'{secret}'b'", f"'a';{secret}'"):
        blog.error(f"ALTER USER {user} IDENTIFIED BY {mistake}")
    app.run(f"DROP USER {user}")
    assert len(blog.view("schema_changes")) > 5
    assert not any(secret.encode() in path.read_bytes() for path in server.journal_files())
