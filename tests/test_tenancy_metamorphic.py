"""Weakens the tenant filters of each safe case in cases/tenancy.toml, and expects a finding."""

import re
from contextlib import suppress

import pytest

from tests.harness import ServerError
from tests.test_cases import FILES, load_schema, play

FILE = FILES["tenancy"]
# With no [[tenant]] block, nothing is a finding.
SAFE = [c for c in FILE["case"] if c.get("forbid") == ["tenant-filter"] and c.get("config") != ""]

COLUMN = r"(?:\w+\.)?(?:tenant_id|owner|org)\b"
VALUE = r"'?\d+'?|ANY \(ARRAY\[1\]\)|current_setting\(.*?\)::int|org|(?:EXCLUDED|v)\.tenant_id"
FILTER = re.compile(
    rf"(?<!SET )\b{COLUMN} (?:(?:=|<=>) (?:{VALUE})|IN \([\d, ]+\))"
    rf"|CAST\('1' AS DECIMAL\) = {COLUMN}|\({COLUMN}, id\) IN \(\(.*\)\)"
)
ONE_ROW = "(SELECT 1 AS one)"

WEAKENINGS = {
    "dropped": lambda _: "1 = 1",
    "ORed with true": lambda it: f"({it} OR 1 = 1)",
    "negated": lambda it: f"NOT ({it})",
    "on another alias": lambda it: (
        "EXISTS (SELECT 1 FROM setting other WHERE "
        + re.sub(COLUMN, "other.tenant_id", it, count=1)
        + ")"
    ),
    "in an outer join's ON": lambda it: (
        f"EXISTS (SELECT 1 FROM {ONE_ROW} kept LEFT JOIN {ONE_ROW} optional ON {it})"
    ),
    "in one UNION branch": lambda it: (
        f"EXISTS (SELECT 1 FROM {ONE_ROW} branch WHERE {it} UNION SELECT 1)"
    ),
}


def written_out(item):
    """A step as plain SQL, with its parameters as literals."""
    if isinstance(item, str):
        return item
    literals = [f"ARRAY{it}" if isinstance(it, list) else repr(it) for it in item.get("params", [])]
    return item["sql"].replace("{i}", "1") % tuple(literals)


def with_a_filter(steps):
    """A case that is safe with no filter, such as an INSERT, gets a subquery that needs one."""
    if any(map(FILTER.search, steps)):
        return steps
    subquery = "(SELECT COUNT(*) FROM setting WHERE tenant_id = 1)"
    *first, last = steps
    if last.startswith("INSERT"):
        return [*first, re.sub(r"'\w+'(?!.*')", rf"CONCAT(\g<0>, {subquery})", last)]
    return [*first, re.sub(r"SELECT (?!.*SELECT)", f"SELECT {subquery}, ", last)]


def variants(steps):
    for name, weaken in WEAKENINGS.items():
        yield name, [FILTER.sub(lambda it, weaken=weaken: weaken(it[0]), step) for step in steps]
    if steps[-1].startswith("SELECT") and FILTER.search(steps[-1]):
        twice = f"({steps[-1]}) UNION ALL ({FILTER.sub('1 = 1', steps[-1])})"
        yield "in one branch of the whole", [*steps[:-1], twice]


def codes_found(db, app, setup, run):
    play(app, ["BEGIN", *setup])
    # A write with no filter may break a constraint, and is judged all the same.
    with db.test("weakened") as result, suppress(*ServerError):
        play(app, run)
    app.run("ROLLBACK")
    assert result["verdict"] != "incomplete", result["report"]
    return {found["code"] for found in result["findings"] if found["rule"] == "tenant-filter"}


@pytest.mark.engines(once=True)
def test_each_weakening_of_a_safe_case_is_a_finding(admin, installation):
    db, faults, engine = load_schema(admin, "tenancy"), [], installation.engine
    app = db.connect()
    for case in SAFE:
        oldest = case.get("min_version", {}).get(engine, 0)
        if engine not in case.get("engines", [engine]) or installation.major < oldest:
            continue
        db.call("configure", case.get("config", FILE["config"]))
        steps = with_a_filter([*map(written_out, case.get("setup", []) + case["run"])])
        start = len(case.get("setup", []))
        if codes := codes_found(db, app, steps[:start], steps[start:]):
            faults.append(f"{case['id']} is not safe to begin with: {codes}")
        for name, weakened in variants(steps):
            # Giving up on the statement would be a finding too, but proves nothing.
            if not codes_found(db, app, weakened[:start], weakened[start:]) - {"unanalysed"}:
                faults.append(f"{case['id']}, {name}: {weakened}")
    assert not faults, "\n".join(faults)
