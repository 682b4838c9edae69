"""Installs each adapter from its folder, and runs a suite of tests/adapters with its framework."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from .client import Client, Record
from .installation import ROOT

ADAPTERS = ROOT / "adapters"
SUITES = ROOT / "tests/adapters"
INSTALLED = ROOT / "target/adapters"
FRAMEWORKS = ("pytest", "junit", "node", "vitest", "jest")
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
MAVEN = ["mvn", "--batch-mode", "--quiet"]

Command = Sequence[str | Path]


def _build(command: Command, folder: Path) -> None:
    env = os.environ | {"MAVEN_OPTS": " ".join(QUICK_JVM)}
    subprocess.run(command, cwd=folder, env=env, check=True)


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@cache
def install_pytest() -> Path:
    target = _emptied(INSTALLED / "site-packages")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    _build(
        [*pip, "--no-deps", "--no-build-isolation", "--target", target, "."], ADAPTERS / "pytest"
    )
    return target


@cache
def install_junit() -> str:
    """Into the local Maven repository. Returns the suite's class path."""
    _build([*MAVEN, "install"], SUITES)
    return f"{SUITES}/junit/target/classes:{(SUITES / 'junit/target/classpath').read_text()}"


@cache
def install_node() -> Path:
    """The example has the runners and a link to the adapter. Returns the adapter, packed."""
    example = ADAPTERS / "node/example"
    lock, installed = example / "package-lock.json", example / "node_modules/.installed-lock"
    if not installed.exists() or installed.read_bytes() != lock.read_bytes():
        _build(["npm", "ci", "--silent", "--prefer-offline", "--ignore-scripts"], example)
        shutil.copy(lock, installed)
    packed = _emptied(INSTALLED / "npm")
    _build(["npm", "pack", "--silent", ADAPTERS / "node"], packed)
    _build(["tar", "-xf", next(packed.glob("*.tgz"))], packed)
    return packed / "package"


@dataclass
class Result:
    status: int
    output: str
    # By each test's own name. Empty for one that passed.
    failures: dict[str, str]
    run_file: Path

    @property
    def run(self) -> Record:
        assert self.run_file.exists(), self.output
        return dict(json.loads(self.run_file.read_text()))

    def calls(self, name: str) -> list[int]:
        """Those of each test of that name, as the run file has them."""
        names = ((test["test"].partition("[")[0], test) for test in self.run["tests"])
        return [test["calls"] for whole, test in names if whole.endswith(name)]


class Project:
    """A copy of a suite or an example, with the adapter installed."""

    def __init__(
        self, framework: str, parent: Path, db: Client, source: Path | None = None
    ) -> None:
        self.framework, self.folder = framework, parent / "my project"
        language = framework if framework in ("pytest", "junit") else "node"
        built = shutil.ignore_patterns("target", "node_modules", "__pycache__", "*.run.json")
        for folder in [source] if source else [SUITES / language, SUITES / "common"]:
            shutil.copytree(folder, self.folder, ignore=built, dirs_exist_ok=True)
        self.env = _environment(db)
        if language == "pytest":
            self.env["PYTHONPATH"] = str(install_pytest())
        elif language == "junit":
            install_junit()
        else:
            packed = install_node()
            (parent / "node_modules").symlink_to(ADAPTERS / "node/example/node_modules")
            if not source:
                shutil.copytree(packed, self.folder / "node_modules/query-audit")

    def command(self, suite: str, only: str = "") -> list[str]:
        """Runs `scenarios` or `timed`, or one test of it."""
        tools = self.folder.parent / "node_modules/.bin"
        by_name = ["-t", only] if only else []
        match self.framework:
            case "pytest":
                selected = f"{suite}.py" + (f"::test_{only}" if only else "")
                return pytest_command(selected, "-p", "no:django")
            case "junit":
                return java_command(f"suite.plain.{suite.title()}" + (f"#{only}" if only else ""))
            case "node":
                options = ["--test-reporter=junit", "--test-reporter-destination=results.xml"]
                options += [f"--test-name-pattern=^{only}$"] if only else []
                preload = ["--require", "query-audit/node-test"]
                return ["node", *preload, "--test", *options, f"{suite}.node.js"]
            case "vitest":
                options = ["--reporter=junit", "--outputFile=results.xml"]
                return [f"{tools}/vitest", "run", suite, *by_name, *options]
            case _:
                return [f"{tools}/jest", suite, *by_name, "--json", "--outputFile=jest.json"]

    def run(self, command: Command, **env: str) -> Result:
        for name in "results.xml", "results.json", "jest.json":
            (self.folder / name).unlink(missing_ok=True)
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        failures = _failures(self.folder)
        output = "\n".join([done.stdout, *failures.values()])
        return Result(done.returncode, output, failures, self.folder / "query_audit.run.json")

    def send(self, sql: str, wrapper: Command = (), **env: str) -> Result:
        """Runs one test, which sends that statement."""
        return self.run([*wrapper, *self.command("scenarios", "sends")], SQL=sql, **env)

    def place(self, file: str, text: str) -> str:
        """The file and line, as an origin has them, of the one line with that text."""
        lines = (self.folder / file).read_text().splitlines()
        [number] = [number for number, line in enumerate(lines, 1) if text in line]
        return f"{file}:{number} "

    def edit(self, file: str, old: str, new: str) -> None:
        self.place(file, old)
        (self.folder / file).write_text((self.folder / file).read_text().replace(old, new))


def pytest_command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "pytest", "--junitxml=results.xml", *arguments]


def java_command(*arguments: str, options: Sequence[str] = QUICK_JVM) -> list[str]:
    return ["java", *options, "-cp", install_junit(), "suite.Main", *arguments]


def _environment(db: Client) -> dict[str, str]:
    """It has no QUERY_AUDIT_URL, so an adapter must find the server as the application does."""
    parts = urlsplit(db.url)
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    scheme = "postgresql" if db.postgres else db.engine
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name != "CI" and not name.startswith(("QUERY_AUDIT_", "PYTEST_"))
    }
    return inherited | {
        "DATABASE_URL": db.url,
        "SPRING_DATASOURCE_URL": f"jdbc:{scheme}://{parts.hostname}:{parts.port}/{db.database}",
        "SPRING_DATASOURCE_USERNAME": user,
        "SPRING_DATASOURCE_PASSWORD": password,
        "MAVEN_OPTS": " ".join(QUICK_JVM),
        "NO_COLOR": "1",
    }


def _failures(folder: Path) -> dict[str, str]:
    if (path := folder / "results.json").exists():
        return dict(json.loads(path.read_text()))
    if (path := folder / "jest.json").exists():
        files = json.loads(path.read_text())["testResults"]
        tests = (test for file in files for test in file["assertionResults"])
        ran = (test for test in tests if test["status"] != "pending")
        return {test["title"]: "".join(test["failureMessages"]) for test in ran}
    failures = {}
    if (path := folder / "results.xml").exists() and path.read_text():
        for case in ElementTree.parse(path).iter("testcase"):
            name = case.attrib["name"].rpartition(" > ")[2].removeprefix("test_")
            faults = [*case.findall("failure"), *case.findall("error")]
            if case.find("skipped") is None:
                failures[name] = "".join(f"{fault.get('message')} {fault.text}" for fault in faults)
    return failures
