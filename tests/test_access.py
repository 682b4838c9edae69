"""Who may read what, and who may call which function."""

import pytest

from tests.blog import (
    CLEAN,
    CLEAN_SHAPE,
    NULL_COMPARISON,
    UNINDEXED,
    UNINDEXED_SHAPE,
    counts,
    problems,
)
from tests.harness import unique

FOR_OWNERS = ["begin_test('t')", "end_test()", "configure('')", "reset()"]
FOR_ADMINISTRATORS = ["start_run('r')", "save_run()", "assert_clean()", "set_baseline('')"]


@pytest.fixture
def login(blog, admin):
    """Makes an account that may use the blog's tables, and connects as it."""
    names = []

    def login(*, owner=False, role=None):
        names.append(name := unique("user"))
        if blog.postgres:
            blog.run(f"CREATE USER {name} PASSWORD '{name}'")
            blog.run(f"GRANT ALL ON authors, posts TO {name}")
            if owner:
                blog.run(f"ALTER DATABASE {blog.database} OWNER TO {name}")
        else:
            blog.run(f"CREATE USER {name} IDENTIFIED BY '{name}'")
            blog.run(f"GRANT {'ALL' if owner else 'SELECT, INSERT'} ON {blog.database}.* TO {name}")
        if role:
            blog.run(f"GRANT {role} TO {name}")
        client = blog.connect(login=(name, name))
        if role and not blog.postgres:
            client.run(f"SET ROLE {role}")
        return client

    yield login
    blog.close()
    admin.drop_database(blog.database)
    for name in names:
        admin.run(f"DROP USER {name}")


def assert_denied(db, sql):
    error = db.error(sql)
    if db.postgres:
        assert error.sqlstate == "42501", error
    else:
        assert any(
            word in str(error) for word in ("permission denied", "1142", "1227", "lack rights")
        ), error


def test_a_reader_sees_the_calls_of_their_own_account(blog, login):
    alice, bob = login(), login()
    blog.call("start_run", "accounts")
    with blog.test("t"):
        alice.run(UNINDEXED)
        bob.run(UNINDEXED)
        bob.run(NULL_COMPARISON)
        blog.run(CLEAN)
        blog.run("CREATE TABLE tags (id int)")
    assert counts(alice) == counts(alice.connect()) == {UNINDEXED_SHAPE: (1, 0, 1)}
    assert [row["calls"] for row in alice.view("test_statements")] == [1]
    for view in ("findings", "test_findings", "all_findings"):
        assert problems(alice, view) == ["missing-where-index"]
    assert alice.view("findings", severity="error")[0]["occurrences"] == 1
    assert alice.view("schema_changes") == []
    assert problems(bob) == problems(blog) == ["missing-where-index", "null-comparison"]


def test_a_finding_never_quotes_another_accounts_statement(blog, login):
    alice = login()
    blog.run("SELECT author_id, title AS confidential FROM posts ORDER BY id LIMIT 10")
    for author in range(1, 6):
        alice.run("SELECT name FROM authors WHERE id = %s", [author])
    assert counts(alice) == {CLEAN_SHAPE: (5, 0, 5)}
    assert "confidential" not in str(alice.view("all_findings"))


@pytest.mark.parametrize("role", ["query_audit_reader", "query_audit_admin"])
def test_either_role_sees_all_calls(blog, login, role):
    blog.run(UNINDEXED)
    assert problems(login(role=role)) == ["missing-where-index"]


@pytest.mark.parametrize("role", [None, "query_audit_reader"])
def test_a_reader_may_change_nothing(blog, login, role):
    reader = login(role=role)
    blog.call("begin_test", "open")
    blog.run(CLEAN)
    for call in (*FOR_OWNERS, *FOR_ADMINISTRATORS, f"reset_in('{blog.database}')"):
        assert_denied(reader, f"SELECT query_audit.{call}")
    assert_denied(reader, "SELECT * FROM query_audit.samples")
    assert (blog.end_test()["calls"], blog.status()["run"]) == (1, "blog")


def test_an_owner_may_mark_configure_and_reset_their_database_and_no_more(login):
    owner = login(owner=True)
    owner.call("configure", 'fail_on = "warning"')
    with owner.test("t") as result:
        owner.run(UNINDEXED)
    assert result["verdict"] == "failed"
    owner.call("reset")
    assert counts(owner) == {}
    everywhere = ["begin_test_in('*', 't')", "configure_in('*', '')", "reset_in('*')"]
    for call in FOR_ADMINISTRATORS + everywhere:
        assert_denied(owner, f"SELECT query_audit.{call}")
    assert_denied(owner, "SELECT * FROM query_audit.samples")


def test_the_run_file_shows_an_account_no_more_than_the_views_do(blog, login):
    blog.call("configure", "samples = 1")
    alice = login()
    alice.run("SELECT id FROM authors WHERE name = 'sampled'")
    blog.run("SELECT id AS confidential FROM authors")
    for db, visible in (
        (blog, ["sampled", "confidential"]),
        (login(role="query_audit_reader"), ["confidential"]),
        (alice, []),
    ):
        text = str(db.view("run_file"))
        assert [word for word in ("sampled", "confidential") if word in text] == visible


def test_an_owner_may_not_switch_samples_on(login):
    assert_denied(login(owner=True), "SELECT query_audit.configure('samples = 1')")


def test_an_owners_test_never_passes_on_calls_that_they_cannot_see(login):
    owner, app = login(owner=True), login()
    with owner.test("t") as result:
        app.run(UNINDEXED)
    assert result["verdict"] != "clean"


def test_the_admin_role_may_do_everything(blog, login):
    member = login(role="query_audit_admin")
    member.call("start_run", "theirs")
    member.call("configure_in", blog.database, "samples = 1")
    with member.test("t"):
        blog.run(CLEAN)
    member.call("assert_clean")
    member.call("save_run")
    assert (blog.status()["run"], len(member.view("samples"))) == ("theirs", 1)


@pytest.mark.engines("postgres")
def test_the_raw_function_shows_no_more(blog, login):
    blog.run(UNINDEXED)
    user = login(owner=True)
    definition = blog.value("SELECT pg_get_viewdef('query_audit.statements')")
    assert [UNINDEXED_SHAPE in row for row in blog.run(definition)].count(True) == 1
    assert user.run(definition) == []
    user.error("SELECT * FROM query_audit.view_rows('rules') AS t (a int)")
    assert user.run(CLEAN) == [("A1",)]


def test_an_ordinary_account_cannot_switch_recording_off(login):
    user = login(owner=True)
    assert_denied(user, user.set_statement("enabled", "off"))


def test_saved_runs_are_not_open_to_other_accounts(blog, login):
    blog.run(UNINDEXED)
    blog.call("save_run")
    assert_denied(login(), "SELECT * FROM query_audit.saved_statements")
