"""A bug in one rule: the server and the other rules go on, and no run passes."""

import pytest

from tests.blog import CLEAN, CLEAN_SHAPE, NULL_COMPARISON, UNINDEXED, counts, feed, problems
from tests.traffic import traffic

pytestmark = pytest.mark.engines(once=True)

# Each is run in a way of its own: once for a statement, over a test's calls, and ahead of a call.
STATEMENT, SEQUENCE, FORESEEN = "null-comparison", "duplicate-query", "n-plus-one"


@pytest.fixture
def broken(private_server, private_blog, rule):
    """`blog` on a server where `rule` panics, which must be the same process at the end."""
    private_server.stop()
    private_server.start(wrapper=f"env QUERY_AUDIT_TEST_PANIC={rule}")
    with private_server.connect() as db:
        db.call("start_run", "broken")
        yield db
        assert db.run(CLEAN) == [("A1",)]
    assert not any(word in private_server.log() for word in ("got signal", "by signal"))


def use_application(db, _):
    assert db.run(NULL_COMPARISON) == []


@pytest.mark.parametrize("rule", [STATEMENT, SEQUENCE])
def test_a_panic_while_reading_spares_the_other_rules_and_is_no_pass(broken, rule):
    cause = f"the rule {rule} met an internal error"
    with broken.test("clean") as result:
        broken.run(CLEAN)
    assert result["verdict"] == "incomplete"
    assert cause in result["report"]
    assert cause in str(broken.error("SELECT query_audit.assert_clean()"))

    with broken.test("problems"):
        broken.run(UNINDEXED)
        feed(broken)
    with traffic(broken.url, application=use_application):
        for _ in range(10):
            assert problems(broken) == ["missing-where-index", "n-plus-one"]
            assert cause in broken.status()["problem"]

    broken.call("configure", f"[rules.{rule}]\nseverity = 'off'")
    assert broken.status()["problem"] is None


@pytest.mark.parametrize("rule", [STATEMENT, FORESEEN])
def test_a_panic_inside_the_applications_statement_does_not_reach_it(broken, rule):
    broken.call("configure", f"enforce = {[rule, 'missing-where-index']}")
    application = broken.connect()
    application.run("BEGIN")
    application.run("UPDATE authors SET country = 'kept' WHERE id = 2")
    for _ in range(3):
        assert application.run(CLEAN) == [("A1",)]
    application.run("COMMIT")
    assert broken.value("SELECT country FROM authors WHERE id = 2") == "kept"
    assert application.error(UNINDEXED).sqlstate == "QA001"
    assert counts(broken)[CLEAN_SHAPE] == (3, 0, 3)
    assert "met an internal error" in broken.status()["problem"]
