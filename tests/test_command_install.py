"""`query-audit install` and `make install`.

A throwaway server's folders for libraries and extensions are its own, so no system folder changes.
"""

import subprocess
from pathlib import Path

import pytest

from tests import blog as sql
from tests.command import server_options, suite
from tests.harness import ROOT, Client, Server


def library_of(server: Server) -> Path:
    [library] = server.folder.rglob("query_audit.so")
    return library


@pytest.fixture
def plain_server(private_server):
    """A running server that has never had query_audit, and preloads a library of the user's."""
    with private_server.connect() as db:
        db.run("DROP DATABASE query_audit")
        if db.postgres:
            db.run("ALTER SYSTEM SET shared_preload_libraries = '$libdir/auto_explain'")
        else:
            for (function,) in db.run("SELECT name FROM mysql.func"):
                db.run(f"DROP FUNCTION {function}")
    private_server.stop()
    library = library_of(private_server)
    for path in [library, *private_server.folder.glob("installation/**/extension/query_audit*")]:
        path.unlink()
    restart(private_server)
    return private_server


def restart(server: Server, *options: str) -> None:
    """With none of the options by which `run` loads the plugin."""
    server.restart(*([] if server.engine == "postgres" else ["--plugin-load="]), *options)


def finds_a_missing_index(server: Server) -> bool:
    with server.connect() as admin:
        db = admin.create_database(extension=False)
        for statement in [*sql.SCHEMA, sql.UNINDEXED]:
            db.run(statement)
        return "missing-where-index" in sql.problems(admin.connect("query_audit"))


def test_installing_into_a_plain_server(shell, plain_server):
    refused = shell.run("report", "--url", plain_server.url)
    assert refused.returncode == 2
    assert "query-audit install" in refused.stderr

    done = shell.run("install", "--url", plain_server.url)
    assert done.returncode == 0, done.stderr
    if plain_server.engine == "postgres":
        assert "Restart the server" in done.stdout
        warned = shell.run("run", "--url", plain_server.url, "true")
        assert "not in shared_preload_libraries" in warned.stderr
    else:
        assert "Nothing is left to do" in done.stdout
        assert finds_a_missing_index(plain_server)

    restart(plain_server)
    assert finds_a_missing_index(plain_server)
    assert "Nothing is left to do" in shell.run("install", "--url", plain_server.url).stdout
    if plain_server.engine == "postgres":
        with plain_server.connect() as db:
            preloaded = db.value("SHOW shared_preload_libraries")
        assert preloaded == '"$libdir/auto_explain", query_audit'


def test_a_loaded_library_is_replaced_and_not_written_over(shell, private_server):
    library = library_of(private_server)
    with library.open("ab") as older:
        older.write(b"an older build")
    with library.open("rb") as loaded:
        done = shell.run("install", "--url", private_server.url)
        assert loaded.read().endswith(b"an older build")
    assert not library.read_bytes().endswith(b"an older build")
    assert "Restart the server: it still runs the library" in done.stdout
    assert finds_a_missing_index(private_server)


@pytest.mark.engines("postgres")
def test_a_preload_list_on_the_command_line_is_left_to_the_user(shell, plain_server):
    restart(plain_server, "--shared_preload_libraries=pg_stat_statements")
    done = shell.run("install", "--url", plain_server.url)
    assert "-c shared_preload_libraries=pg_stat_statements,query_audit" in done.stdout


@pytest.mark.engines("mariadb")
def test_mariadb_gets_a_silent_log_only_if_it_keeps_none(shell, plain_server):
    def logs_after_installing(*options):
        restart(plain_server, "--skip-slow-query-log", "--log-output=FILE", *options)
        done = shell.run("install", "--url", plain_server.url)
        assert done.returncode == 0, done.stderr
        with Client(plain_server.url) as db:
            [settings] = db.run("SELECT @@general_log, @@slow_query_log, @@log_output")
        return settings, "my.cnf" in done.stdout

    assert logs_after_installing() == ((0, 1, "NONE"), True)
    assert logs_after_installing("--general-log") == ((1, 0, "FILE"), False)


@pytest.mark.engines("postgres")
def test_make_install_honours_its_variables_and_what_it_installs_runs(shell, installation):
    pg_config = installation.bindir / "pg_config"
    variables = [f"PG_CONFIG={pg_config}", f"DESTDIR={shell.home}", "PREFIX=/opt/audit"]
    subprocess.run(["make", "--old-file=build", "install", *variables], cwd=ROOT, check=True)

    folders = subprocess.check_output([pg_config, "--pkglibdir", "--sharedir"], text=True)
    pkglibdir, sharedir = (shell.home / folder[1:] for folder in folders.splitlines())
    built = ROOT / f"dist/lib/postgresql-{installation.major}/query_audit.so"
    assert (pkglibdir / "query_audit.so").read_bytes() == built.read_bytes()
    scripts = {path.name for path in ROOT.glob("sql/postgres/query_audit*")}
    assert {path.name for path in (sharedir / "extension").iterdir()} == scripts

    shell.command = shell.home / "opt/audit/bin/query-audit"
    done = shell.run("run", *server_options(installation), "--", *suite(*sql.SCHEMA, sql.CLEAN))
    assert done.returncode == 0, done.stderr
