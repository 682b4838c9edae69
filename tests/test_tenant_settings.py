"""`[[tenant]]` with `enforce` and `scope`, and names in it that match nothing."""

import pytest

from tests.test_enforce import refusal

pytestmark = pytest.mark.engines(once=True)

BLOCK = "[[tenant]]\ncolumn = 'tenant_id'\nvia = ['note.task_id -> task.id']\n"
OWN = "SELECT id FROM task WHERE tenant_id = %s"


@pytest.fixture
def tracker(db):
    db.run("CREATE TABLE task (id int PRIMARY KEY, tenant_id int NOT NULL, hours int)")
    db.run("CREATE INDEX task_tenant ON task (tenant_id)")
    db.run("CREATE TABLE note (id int PRIMARY KEY, task_id int NOT NULL)")
    db.run("INSERT INTO task VALUES (1, 1, 3), (2, 2, 5)")
    db.run("INSERT INTO note VALUES (1, 1), (2, 2)")
    return db


def enforce(db, keys=""):
    db.call("configure", f"enforce = ['tenant-filter']\n{BLOCK}{keys}")


def found(db, rule):
    return sorted(
        (row["severity"], row["code"], row["table_name"] or "")
        for row in db.view("findings", rule=rule)
    )


def test_a_refused_write_changes_no_row(tracker):
    enforce(tracker)
    assert '"task" is deleted from across tenants' in refusal(
        tracker, "DELETE FROM task WHERE hours > 1"
    )
    assert "TRUNCATE empties" in refusal(tracker, "TRUNCATE TABLE task")
    assert "can move to another tenant" in refusal(
        tracker, "UPDATE task SET tenant_id = 1 WHERE tenant_id = 2"
    )
    assert [tracker.run(OWN, [tenant]) for tenant in (1, 2)] == [[(1,)], [(2,)]]
    codes = ["missing-predicate", "tenant-reassigned", "truncate"]
    assert found(tracker, "tenant-filter") == [("error", code, "task") for code in codes]


def test_one_statement_is_refused_or_not_by_its_values(tracker):
    enforce(tracker)
    either = "SELECT id FROM task WHERE tenant_id = %s OR tenant_id = %s"
    assert tracker.run(either, [2, 2]) == [(2,)]
    assert "more than one tenant" in refusal(tracker, either, [2, 1])
    assert tracker.run(either, [1, 1]) == [(1,)]


def test_each_test_has_its_own_tenant_and_its_own_loaded_parents(tracker):
    enforce(tracker, "one_tenant_per = 'test'\ntrust_loaded_parents = true")
    notes = "SELECT id FROM note WHERE task_id = %s"
    for own, other in [(1, 2), (2, 1)]:
        with tracker.test(f"tenant {own}"):
            assert "key (task_id) alone" in refusal(tracker, notes, [own])
            tracker.run("SELECT hours FROM task WHERE tenant_id = %s AND id = %s", [own, own])
            assert tracker.run(notes, [own]) == [(own,)]
            refusal(tracker, notes, [other])
            assert "for another tenant" in refusal(tracker, OWN, [other])


def test_scope_applies_to_truncate(tracker):
    tracker.call("configure", BLOCK)
    tracker.run("TRUNCATE TABLE note")
    with tracker.test("clears"):
        tracker.run("TRUNCATE TABLE task")
    assert found(tracker, "tenant-filter") == [("error", "truncate", "task")]


def test_a_name_that_matches_nothing_is_a_finding_of_the_run(tracker):
    def unmatched(keys):
        tracker.call("configure", f"[[tenant]]\n{keys}")
        return found(tracker, "unmatched-tenant-name")

    assert unmatched("column = 'tenant_id'\ntables = ['task']") == []
    assert unmatched("column = 'tenant_id'\ntables = ['task', 'tsak']") == [
        ("warning", "tables", "")
    ]
    assert unmatched("column = 'tenant_id'\ntables = ['task', 'note']") == [
        ("error", "tables", "note")
    ]
    assert unmatched("column = 'tenantid'") == [("error", "column", "")]
    with tracker.test("reads") as outcome:
        tracker.run(OWN, [1])
    assert outcome["verdict"] == "clean"
    assert (
        'the nearest is "tenant_id"'
        in tracker.view("findings", rule="unmatched-tenant-name")[0]["fix"]
    )
    assert "protects nothing" in str(tracker.error("SELECT query_audit.assert_clean()"))


def test_the_rule_is_off_without_a_block(tracker):
    assert not tracker.view("rules", rule="tenant-filter")[0]["enabled"]
    tracker.call("configure", BLOCK)
    assert tracker.view("rules", rule="tenant-filter")[0]["enabled"]
