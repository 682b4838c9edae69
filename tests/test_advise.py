"""The advisor's inputs, its state file, and its reports."""

import json
import re

import pytest

from tests.advisor import RESCANS, STATE, advise, by_name, consent, workload
from tests.harness import unique

pytestmark = pytest.mark.engines(once=True)


def record_run(shell, db, samples):
    """A run with two missing indexes, of which only that on `wide.n` would help."""
    db.run("CREATE TABLE tag (id int PRIMARY KEY, kind int)")
    db.run("INSERT INTO tag VALUES (1, 1), (2, 1)")
    db.run("CREATE TABLE wide AS SELECT a.id, a.n FROM item a, tag b, tag c, tag d, tag e")
    db.run("ANALYZE wide, tag" if db.postgres else "ANALYZE TABLE wide, tag")
    db.call("start_run", "suite")
    db.call("configure", f"samples = {samples}")
    with db.connect() as app:
        for value in 4242, 1717:
            app.run("SELECT id FROM wide WHERE n = %s", [value])
        app.run("SELECT id FROM tag WHERE kind = %s", [1])
        app.run("SELECT id FROM item ORDER BY id LIMIT 3")
    assert shell.run("report", "--url", db.url, "--format=json", "--output=run.json").returncode < 2


def about(shapes, table):
    [shape] = [shape for shape in shapes if f"FROM {table} " in shape["statement"]]
    return shape


def test_a_runs_index_findings_are_confirmed_or_refuted(shell, items):
    record_run(shell, items, samples=5)
    shapes = advise(shell, items, *consent(items), "run.json")
    wide, tag = about(shapes, "wide"), about(shapes, "tag")
    assert [finding["verdict"] for finding in wide["findings"]] == ["confirmed"]
    assert [finding["verdict"] for finding in tag["findings"]] == ["refuted"]
    assert "wide (n)" in wide["advice"]["ddl"][0]
    assert [value["rows"] for value in wide["values"]] == [16, 16]
    assert not wide["synthetic_values"]
    assert not re.search(r"[ ']4242\b", (shell.home / STATE).read_text())


def test_the_servers_own_run_is_the_default_and_without_samples_values_are_made_up(shell, items):
    record_run(shell, items, samples=0)
    done = shell.run("advise", "--url", items.url, "--format=json")
    assert "no samples" in done.stderr
    shapes = json.loads(done.stdout)["shapes"]
    wide = about(shapes, "wide")
    assert wide["synthetic_values"]
    assert {value["rows"] for value in wide["values"]} == {16}
    assert [finding["verdict"] for finding in wide["findings"]] == ["untested"]
    assert about(shapes, "item")["outcome"] == "no-values"


@pytest.mark.engines("postgres")
def test_pg_stat_statements(shell, private_server):
    private_server.restart("--shared_preload_libraries=pg_stat_statements")
    with private_server.connect() as db:
        done = shell.run("advise", "--url", db.url, "--pg-stat-statements")
        assert "lacks the extension" in done.stderr
        done = shell.run("advise", "--url", db.url)
        assert "name a .sql file" in done.stderr

        db.run("CREATE EXTENSION pg_stat_statements")
        db.run(
            "CREATE TABLE visit AS SELECT i AS id, 'page ' || greatest(i, 100) AS page"
            " FROM generate_series(1, 150000) i; ANALYZE visit"
        )
        db.run("SELECT id FROM visit WHERE page IN ('page 500', 'page 600')")
        db.run("SELECT id + 1 FROM visit")
        shapes = advise(shell, db, "--pg-stat-statements", "--allow-ddl")
    lookup, other = sorted(shapes, key=lambda shape: shape["outcome"])
    assert (lookup["outcome"], other["outcome"]) == ("advised", "no-values")
    assert lookup["synthetic_values"]
    assert [value["rows"] for value in lookup["values"]] == [100, 1]
    assert "page 100" not in (shell.home / STATE).read_text()


def test_an_account_that_may_only_read_is_enough(shell, items):
    name = unique("reader")
    if items.postgres:
        items.run(f"CREATE USER {name} PASSWORD 'x'; GRANT SELECT ON item TO {name}")
    else:
        items.run(f"CREATE USER {name}@localhost IDENTIFIED BY 'x'")
        items.run(f"GRANT SELECT ON item TO {name}@localhost")
    with items.connect(login=(name, "x")) as reader:
        [shape] = advise(shell, reader, workload(shell, total="SELECT count(DISTINCT n) FROM item"))
    assert shape["values"][0]["rows"] == 1
    assert shape["outcome"] in ("kept", "already-fast", "advised")


def test_a_settled_shape_is_skipped_until_its_table_changes(shell, items):
    def is_reused(*options):
        [shape] = advise(
            shell, items, *options, workload(shell, one="SELECT n FROM item WHERE id = 1")
        )
        return shape["reused"]

    assert [is_reused(), is_reused(), is_reused("--fresh")] == [False, True, False]
    items.run("ALTER TABLE item ADD note text")
    assert [is_reused(), is_reused()] == [False, True]


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("content", ['{"format": 1, "interr', '{"format": 1, "verdict": "clean"}'])
def test_a_state_file_that_cannot_be_read_is_kept(shell, db, content):
    (shell.home / STATE).write_text(content)
    done = shell.run("advise", "--url", db.url, "--fresh", workload(shell, one="SELECT 1"))
    assert done.returncode == 2
    assert f"{STATE} is not a state file" in done.stderr
    assert (shell.home / STATE).read_text() == content


def test_a_slow_shape_with_no_advice_gets_plan_notes(shell, items):
    sql = "SELECT n % 5000 AS k, count(*) FROM item WHERE n + 0 = n GROUP BY k ORDER BY 2, 1"
    shapes = by_name(advise(shell, items, workload(shell, grouped=sql)))
    kinds = {note["kind"] for note in shapes["grouped"]["notes"]}
    assert kinds >= {
        "full-scan",
        "filesort",
        "misestimate" if items.postgres else "temporary-table",
    }


@pytest.mark.engines("postgres")
def test_each_format_shows_the_advice_and_both_plans(shell, items):
    path = workload(shell, **{"<b>rescans</b>": RESCANS})
    shown = {
        name: shell.run("advise", "--url", items.url, "--allow-ddl", "--format", name, path).stdout
        for name in ("text", "markdown", "html")
    }
    for text in shown.values():
        assert "CREATE INDEX IF NOT EXISTS item_n_idx ON item (n);" in text
        assert "Seq Scan on item b" in text
        assert "using item_n_idx" in text
    assert shown["text"].startswith("advised[<b>rescans</b>]")
    assert "<b>" not in shown["html"]


@pytest.mark.engines("postgres")
def test_two_indexes_that_a_query_needs_are_advised_together(shell, items):
    items.run("CREATE TABLE twin AS TABLE item; ANALYZE twin")
    both = RESCANS.replace(")) FROM", ") + (SELECT count(*) FROM twin c WHERE c.n = a.id)) FROM")
    [shape] = advise(shell, items, "--allow-ddl", workload(shell, both=both))
    assert sorted(sql.split(" ON ")[1] for sql in shape["advice"]["ddl"]) == [
        "item (n)",
        "twin (n)",
    ]
