"""Badly planned queries get advice that works when it is followed, and the controls get none."""

import json
import re

import pytest

from tests.advisor import advise, by_name, consent, demo_folder, dump, fastest, load, statements
from tests.command import server_options
from tests.harness import ROOT

TRAPS = ROOT / "tests/workloads/traps"
LITERAL = r"'[^']*'|\b\d+\b"


def expectations(folder):
    """Each query's name, its SQL, and how many times as fast it must get, or None."""
    for text in statements(folder / "queries.sql"):
        name, gain = re.search(r"-- name: (\w+)\n-- expect: (?:faster (\d+)|none)", text).groups()
        yield name, re.sub(r"(?m)^--.*$", "", text).strip(), gain and int(gain)


def gain_of(db, sql, advice):
    """Follows the advice as a user would, in a connection of its own, and takes it back."""
    with db.connect() as user:
        default, rows = fastest(user, sql, 3)
        if user.postgres:
            user.run("BEGIN")
            for name, value in advice["settings"].items():
                user.run(f"SET LOCAL {name} = '{value}'")
        for ddl in advice["ddl"]:
            user.run(ddl)
        if advice["hinted_statement"]:
            values = iter(re.findall(LITERAL, sql))
            sql = re.sub(r"\?", lambda _: next(values), advice["hinted_statement"])
        advised, advised_rows = fastest(user, sql, 20)
        for ddl in [] if user.postgres else advice["ddl"]:
            user.run(
                re.sub(r"CREATE INDEX (?:IF NOT EXISTS )?(\S+ ON \S+).*", r"DROP INDEX \1", ddl)
            )
    assert advised_rows == rows
    return default / advised


def check(shell, db, installation, folder):
    load(db, folder / "schema.sql")
    before = dump(db, installation)
    shapes = by_name(advise(shell, db, *consent(db), folder / "queries.sql"))
    assert dump(db, installation) == before
    for name, sql, gain in expectations(folder):
        shape = shapes[name]
        assert (shape["outcome"] == "advised") == bool(shape["advice"]) == bool(gain), str(shape)
        if gain:
            assert gain_of(db, sql, shape["advice"]) >= gain, shape
            assert shape["plan_before"]
            assert shape["plan_after"]
    return {name: shape["outcome"] for name, shape in shapes.items()}


def test_the_help_desk(shell, db, installation):
    outcomes = check(shell, db, installation, demo_folder(db))
    assert outcomes["some_calls" if db.postgres else "some_tickets"] == "plan-dependent"
    assert (outcomes["prize_draw"], outcomes["close_ticket"]) == ("volatile", "not-a-read")


@pytest.mark.slow
@pytest.mark.engines("postgres")
def test_the_parcel_carrier(shell, db, installation):
    outcomes = check(shell, db, installation, TRAPS)
    assert outcomes["two_values_large"] == "kept"
    assert outcomes["limit_without_order"] == "plan-dependent"


@pytest.mark.engines("postgres", once=True)
def test_the_parcel_carriers_controls_are_skipped_with_their_reasons(shell, db, installation):
    """On its schema with almost no rows, as none of these is run."""
    for sql in statements(TRAPS / "schema.sql"):
        db.run(re.sub(r"generate_series\(1, \w+\)", "generate_series(1, 300)", sql))
    expected = {
        "not-a-read": "update insert delete delete_in_with select_into truncate for_update",
        "volatile": "random_value set_config advisory_lock writing_function"
        " writing_function_declared_stable",
    }
    expected = {name: outcome for outcome, names in expected.items() for name in names.split()}
    controls = [
        f"-- name: {name}\n{sql};\n" for name, sql, _ in expectations(TRAPS) if name in expected
    ]
    (shell.home / "controls.sql").write_text("".join(controls))
    before = dump(db, installation)
    shapes = by_name(advise(shell, db, "--allow-ddl", "controls.sql"))
    assert {name: shape["outcome"] for name, shape in shapes.items()} == expected
    assert dump(db, installation) == before


@pytest.mark.slow
@pytest.mark.engines(once=True)
def test_ten_runs_over_the_controls_give_no_advice(shell, db):
    folder = TRAPS if db.postgres else demo_folder(db)
    load(db, folder / "schema.sql")
    controls = [f"{sql};\n" for _, sql, gain in expectations(folder) if not gain]
    (shell.home / "controls.sql").write_text("".join(controls))
    for _ in range(10):
        shapes = advise(shell, db, *consent(db), "--fresh", "controls.sql")
        assert [shape for shape in shapes if shape["advice"]] == []


@pytest.mark.engines("postgres", once=True)
def test_the_demo_advises_and_leaves_nothing(shell, installation):
    done = shell.run("advise", "--demo", *server_options(installation), "--format", "json")
    assert done.returncode == 0, done.stderr
    assert [shape["outcome"] for shape in json.loads(done.stdout)["shapes"]].count("advised") == 3
    assert re.search(r"\[1/5\] \w+, about \d.* left", done.stderr)
    assert shell.leftovers() == []
    assert list(shell.home.iterdir()) == []
