"""Walks every view and function that the server has, so that a new one is covered too."""

import pytest

from tests.blog import CLEAN, UNINDEXED, counts
from tests.test_access import assert_denied, login  # noqa: F401

pytestmark = pytest.mark.engines(once=True)

# In all that another account did or configured.
MARK = "confidential"
CONFIGURATION = f"""samples = 3
[[suppress]]
rule = "select-all"
table = "{MARK}"
reason = "{MARK}"
"""
OWNERS = {"begin_test", "end_test", "configure", "configure_test", "reset"}


def views(db):
    found = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'query_audit'"
    return [name for (name,) in db.run(found)]


def functions(db):
    """Each with its parameters' names."""
    rows = db.run(
        "SELECT r.routine_name, p.parameter_name FROM information_schema.routines r"
        " LEFT JOIN information_schema.parameters p ON p.specific_name = r.specific_name"
        " AND p.specific_schema = r.routine_schema AND p.parameter_mode = 'IN'"
        " WHERE r.routine_schema = 'query_audit' AND r.routine_name <> 'view_rows'"
        " ORDER BY p.ordinal_position"
    )
    return {name: [p for other, p in rows if other == name and p] for name, _ in rows}


def readable(db, view):
    if view == "samples" or view.startswith("saved_"):
        assert_denied(db, f"SELECT * FROM query_audit.{view}")
        return ""
    return str(db.view(view))


@pytest.fixture
def others(blog, admin, shell):
    """Another database, with two runs, a baseline, samples and an open test."""
    db = admin.create_database(f"{MARK}_{blog.database}")
    db.run(f"CREATE TABLE {MARK} (id int PRIMARY KEY, n int)")
    db.call("configure", CONFIGURATION)
    db.run(f"SELECT id AS gone FROM {MARK} WHERE n = NULL")
    made = shell.run("baseline", "--url", db.url)
    assert made.returncode == 0, made.stderr
    db.call("set_baseline", (shell.home / "query_audit.baseline.json").read_text())
    db.call("start_run", "second")
    db.call("begin_test", MARK)
    db.run(f"ALTER TABLE {MARK} ADD m int")
    db.run(f"SELECT * FROM {MARK} WHERE n = 1 /*file='{MARK}.py'*/")
    blog.call("save_run")
    yield db
    db.call("set_baseline", "")
    db.call("configure", "")


def test_no_view_shows_an_owner_anything_of_another_database(blog, login, others):  # noqa: F811
    owner = login(owner=True)
    owner.run(UNINDEXED)
    shown = {view for view in views(blog) if MARK in str(blog.view(view))}
    assert shown == set(views(blog)) - {"rules", "status"}
    assert [view for view in views(blog) if MARK in readable(owner, view)] == []


def test_no_function_lets_an_owner_act_beyond_their_database(blog, login, others):  # noqa: F811
    owner = login(owner=True)
    before = others.status()["run"], counts(others).keys()
    for name, parameters in functions(blog).items():
        for databases in (others.database, "*") if name not in OWNERS else ():
            arguments = [f"'{databases if p == 'databases' else 'x'}'" for p in parameters]
            assert_denied(owner, f"SELECT query_audit.{name}({', '.join(arguments)})")
            if not owner.postgres and name != "save_run":
                assert_denied(
                    owner, f"SELECT query_audit_call({', '.join([repr(name), *arguments])})"
                )
    assert (others.status()["run"], counts(others).keys() >= before[1]) == (before[0], True)
    assert (others.end_test()["calls"], len(others.view("samples")) > 0) == (1, True)


def test_an_account_that_owns_nothing_can_call_no_function(blog, login):  # noqa: F811
    user = login()
    blog.call("begin_test", "open")
    for name, parameters in functions(blog).items():
        arguments = [f"'{blog.database if p == 'databases' else 'x'}'" for p in parameters]
        assert_denied(user, f"SELECT query_audit.{name}({', '.join(arguments)})")


def test_a_tests_own_configuration_cannot_switch_samples_on(blog, login):  # noqa: F811
    owner = login(owner=True)
    with owner.test("t"):
        assert "samples" in str(owner.error("SELECT query_audit.configure_test('samples = 1')"))
        owner.run(CLEAN)
    assert blog.view("samples") == []


@pytest.mark.engines("mysql", "mariadb")
def test_what_a_definer_read_is_not_left_for_its_caller(blog, login):  # noqa: F811
    blog.run(f"SELECT id AS {MARK} FROM authors")
    blog.run(
        "CREATE FUNCTION how_many() RETURNS int READS SQL DATA"
        " RETURN (SELECT count(*) FROM query_audit.statements)"
    )
    both = "SELECT how_many(), query_audit_call('page', 'statements', 0)"
    owner = login(owner=True)
    owner.run(CLEAN)
    [(how_many, page)] = owner.run(both)
    assert (how_many > 0, MARK.encode() in page) == (True, False)


@pytest.mark.engines("postgres")
def test_functions_pin_their_search_path_and_none_runs_as_its_owner(db):
    found = db.run(
        "SELECT proname, lanname, prosecdef, proconfig FROM pg_proc JOIN pg_language l"
        " ON l.oid = prolang WHERE pronamespace = 'query_audit'::regnamespace"
    )
    assert "save_run" in [name for name, *_ in found]
    for name, language, is_definer, settings in found:
        assert not is_definer, name
        assert language == "c" or "search_path=pg_catalog, pg_temp" in settings, name
