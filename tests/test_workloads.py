"""Programs written with real ORMs get the findings that their scenarios name, and no others."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.harness import ROOT, Client, judge_findings

WORKLOADS = ROOT / "tests" / "workloads"


def django() -> list[str | Path]:
    return [sys.executable, WORKLOADS / "django_blog.py"]


def sqlalchemy() -> list[str | Path]:
    return [sys.executable, WORKLOADS / "sqlalchemy_shop.py"]


@cache
def hibernate() -> list[str | Path]:
    project = WORKLOADS / "hibernate_clinic"
    subprocess.run(["mvn", "--batch-mode", "--quiet", "compile"], cwd=project, check=True)
    return ["java", "-cp", f"{project}/target/classes:{project}/target/dependency/*", "clinic.Main"]


@cache
def sequelize() -> list[str | Path]:
    project = WORKLOADS / "sequelize_tracker"
    subprocess.run(["npm", "ci", "--prefer-offline", "--ignore-scripts"], cwd=project, check=True)
    return ["node", project / "main.js"]


@pytest.mark.parametrize("build", [django, sqlalchemy, hibernate, sequelize])
def test_every_scenario_gets_its_verdict(db: Client, build):
    printed = subprocess.run([*build(), db.url], stdout=subprocess.PIPE, check=True, timeout=300)
    scenarios = json.loads(printed.stdout)
    assert {test["test"] for test in db.view("tests")} == scenarios.keys()
    faults = {name: judge_findings(wanted, db, name) for name, wanted in scenarios.items()}
    assert {name: wrong for name, wrong in faults.items() if wrong} == {}
    assert db.view("findings", rule="unparsed-statement") == []
