"""Plays the cases in cases/, whose README describes their format."""

import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

from tests.harness import ServerError, judge_findings

FILES = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("cases").glob("*.toml"))
}
KEYS = {"id", "why", "engines", "min_version", "config", "setup", "may_fail"}
KEYS |= {"run", "expect", "forbid", "quiet", "same", "different"}


def every_case():
    for name, file in FILES.items():
        for case in file["case"]:
            assert case.keys() <= KEYS, f"{case['id']} has unknown keys: {case.keys() - KEYS}"
            mark = pytest.mark.engines(*case.get("engines", []), since=case.get("min_version", {}))
            yield pytest.param(name, case, id=f"{name}:{case['id']}", marks=mark)


def play(db, items, may_fail=False):
    for item in items:
        step = {"sql": item} if isinstance(item, str) else item
        for i in range(1, step.get("repeat", 1) + 1):
            sql = step["sql"].replace("{i}", str(i)) if "repeat" in step else step["sql"]
            params = [i if value == "{i}" else value for value in step.get("params", [])]
            with suppress(*ServerError if may_fail else ()):
                db.run(sql, params or None)


def load_schema(admin, file):
    db = admin.create_database()
    play(db, FILES[file]["schema"][db.dialect])
    return db


@pytest.fixture(scope="module")
def shared_database(server):
    with server.connect() as admin:
        yield cache(lambda file: load_schema(admin, file).database)


@pytest.mark.parametrize(("file", "case"), list(every_case()))
def test_case(admin, shared_database, file, case):
    db = load_schema(admin, file) if "setup" in case else admin.connect(shared_database(file))
    db.call("configure", case.get("config", FILES[file].get("config", "")))
    app = db.connect()
    play(app, case.get("setup", ["BEGIN"]))
    with db.test(case["id"]) as result:
        play(app, case.get("run") or case.get("same") or case["different"], case.get("may_fail"))
    app.run("ROLLBACK")

    assert result["verdict"] != "incomplete", result["report"]
    if "run" in case:
        assert not (faults := judge_findings(case, db, case["id"])), "\n".join(
            [case["why"], *faults]
        )
    else:
        shapes = {
            row["fingerprint"]: row["statement"]
            for row in db.view("test_statements", test=case["id"])
        }
        assert len(shapes) == (1 if "same" in case else len(case["different"])), case["why"]
