"""What every adapter does with the run as a whole. None of it may end in a silent pass."""

import subprocess
from urllib.parse import urlsplit

import pytest

from tests.blog import CLEAN, NULL_COMPARISON, SCHEMA, load
from tests.harness import ServerError
from tests.harness.adapters import FRAMEWORKS, Project, java_command
from tests.harness.server import COMMAND
from tests.test_command_install import plain_server  # noqa: F401

on_postgres = pytest.mark.engines("postgres", once=True)

# Node's three runners share their run's code, and differ in how they end.
LANGUAGES = ["pytest", "junit", "node"]


@pytest.fixture(params=LANGUAGES)
def project(request, borrowed, tmp_path):
    return Project(request.param, tmp_path, borrowed)


def report(result):
    return subprocess.run([COMMAND, "report", result.run_file], capture_output=True, text=True)


@pytest.mark.parametrize("project", FRAMEWORKS, indirect=True)
@on_postgres
def test_a_run_that_judged_nothing_fails_though_its_test_passed(project):
    result = project.send("SELECT 1")
    assert (result.status, result.failures) == (1, {"sends": ""}), result.output
    assert result.run["verdict"] == "incomplete"
    assert "incomplete: no call on a table of the application" in result.output


@on_postgres
def test_a_displaced_run_is_noticed(project):
    result = project.send("SELECT query_audit.start_run('intruder')")
    assert "a new run was started during the test" in result.failures["sends"]
    assert 'another client started the run "intruder"' in result.output
    printed = report(result)
    assert (printed.returncode, "intruder" in printed.stdout) == (2, True), printed.stderr


@on_postgres
def test_a_baseline_is_loaded_and_does_not_linger(project):
    assert project.send(NULL_COMPARISON).status == 1
    subprocess.run([COMMAND, "baseline", "query_audit.run.json"], cwd=project.folder, check=True)
    acknowledged = project.send(NULL_COMPARISON)
    assert (acknowledged.status, len(acknowledged.run["acknowledged"])) == (0, 1)
    (project.folder / "query_audit.baseline.json").unlink()
    assert project.send(NULL_COMPARISON).status == 1


@on_postgres
def test_a_bad_configuration_is_named_with_its_line(project):
    (project.folder / "other.toml").write_bytes(b"\xef\xbb\xbf\r\nfail_onn = 'never'\r\n")
    result = project.send(CLEAN, QUERY_AUDIT_CONFIG="other.toml")
    assert result.status != 0
    assert "other.toml: " in result.output
    assert 'line 2: unknown key "fail_onn"' in result.output


@on_postgres
def test_under_the_command_its_run_and_configuration_stay(project, borrowed):
    (project.folder / "other.toml").write_text("rules.null-comparison.severity = 'warning'")
    wrapper = [COMMAND, "run", "--url", borrowed.url, "--config", "other.toml", "--"]
    result = project.send(NULL_COMPARISON, wrapper)
    assert result.status == 0, result.output
    assert result.output.count("0 errors, 1 warning in 1 test") == 1
    assert result.run["verdict"] == "clean"


@on_postgres
def test_switching_off_is_loud_and_needs_leave_in_ci(project):
    off = {"QUERY_AUDIT_ENABLED": "false", "CI": "true"}
    refused = project.send(NULL_COMPARISON, **off)
    assert refused.status != 0
    assert "QUERY_AUDIT_ALLOW_OFF_IN_CI=true" in refused.output
    result = project.send(NULL_COMPARISON, **off, QUERY_AUDIT_ALLOW_OFF_IN_CI="true")
    assert (result.status, result.failures) == (0, {"sends": ""}), result.output
    assert "WARNING: the " in result.output
    printed = report(result)
    assert (printed.returncode, "adapter was switched off" in printed.stdout) == (2, True)


@on_postgres
def test_the_packages_setting_chooses_the_frame(project):
    packages, origin = {
        "pytest": ("concurrent", "concurrent/futures/thread.py:"),
        "junit": ("java.util.concurrent", "java/util/concurrent/CompletableFuture.java:"),
        "node": ("scenarios.js", "scenarios.js:"),
    }[project.framework]
    [finding] = project.send(NULL_COMPARISON, QUERY_AUDIT_PACKAGES=packages).run["findings"]
    assert origin in finding["origin"]


@on_postgres
def test_a_run_is_read_before_a_container_stops(private_server, tmp_path):
    stop = str(private_server.folder / "stop")
    for framework in "pytest", "junit":
        if framework == "junit":
            private_server.start()
        with private_server.connect() as admin:
            admin.create_extension()
            admin.run("DROP TABLE IF EXISTS posts, authors")
            project = Project(framework, tmp_path / framework, load(admin))
        if framework == "junit":
            result = project.run(java_command("suite.plain.InContainer"), STOP=stop)
        else:
            result = project.send(CLEAN, STOP=stop)
        assert (result.status, result.run["verdict"]) == (0, "clean"), result.output
        with pytest.raises(ServerError):
            private_server.connect()


@pytest.mark.engines("postgres", "mariadb", once=True)
def test_a_server_without_query_audit_is_a_clear_failure(plain_server, tmp_path):  # noqa: F811
    with plain_server.connect() as db:
        db.run(SCHEMA[0])
        for framework in LANGUAGES:
            result = Project(framework, tmp_path / framework, db).send(CLEAN)
            assert result.status == 1
            assert "the server does not have query_audit" in result.output
            assert urlsplit(db.url).password not in result.output


@on_postgres
def test_the_database_query_audit_is_made_on_demand(borrowed, tmp_path):
    for framework in LANGUAGES:
        borrowed.drop_database("query_audit")
        project = Project(framework, tmp_path / framework, borrowed)
        result = project.send(CLEAN, QUERY_AUDIT_URL=borrowed.url)
        assert (result.status, result.calls("sends")) == (0, [1]), result.output
