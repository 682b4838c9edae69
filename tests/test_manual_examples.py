"""The manual's SQL and configurations, run as they are printed."""

import subprocess

import pytest

from tests import manual
from tests.blog import CLEAN, UNINDEXED, problems
from tests.harness import wait_until
from tests.test_mysql_loading import INSTALL, UNINSTALL, is_unloaded

pytestmark = pytest.mark.engines(once=True)

REMOVAL = "docs/mysql.md"


def play(db, block, suite=CLEAN):
    """Returns each statement's rows. Two of the manual's comments say what else to do."""
    results = []
    for sql in manual.statements(block):
        if sql == "-- run the test suite":
            db.connect().run(suite)
        elif db.postgres or not sql.endswith("-- PostgreSQL only"):
            results.append(db.run(sql))
    return results


@pytest.fixture
def plain_blog(blog):
    """As a reader of the README finds it, with no extension yet."""
    if blog.postgres:
        blog.run("DROP EXTENSION query_audit")
    return blog


@pytest.mark.parametrize("block", [b for b in manual.blocks("sql") if b.page != REMOVAL], ids=str)
def test_the_sql_runs(request, installation, block):
    db = request.getfixturevalue("plain_blog" if "CREATE EXTENSION" in block.text else "blog")
    assert play(db, block)


def test_the_readmes_sql_shows_a_finding_and_clears_it(plain_blog):
    [block] = manual.blocks("sql", page="README.md")
    assert "missing-where-index" in str(play(plain_blog, block, suite=UNINDEXED))
    assert problems(plain_blog) == []


@pytest.mark.engines("mysql", "mariadb")
def test_the_sql_that_removes_it_leaves_nothing(private_server):
    private_server.restart(private_server.option_to_unload)
    with private_server.connect() as db:
        db.run(INSTALL)
    with private_server.connect() as db:
        db.call("save_run")
        db.run(UNINSTALL)
    wait_until(lambda: is_unloaded(private_server), "it to be unloaded")
    with private_server.connect() as db:
        [block] = manual.blocks("sql", page=REMOVAL)
        play(db, block)
        for table in "db", "func", "plugin", "procs_priv", "tables_priv", "user":
            assert "_audit" not in str(db.run(f"SELECT * FROM mysql.{table}")), table
        assert "_audit" not in str(db.run("SHOW DATABASES"))


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("block", manual.blocks("toml"), ids=str)
def test_the_configuration_is_accepted(db, block):
    db.call("configure", block.text)
    assert db.database in db.status()["config_source"]


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize("block", manual.blocks("ini"), ids=str)
def test_mariadb_takes_the_options(installation, tmp_path, block):
    (tmp_path / "my.cnf").write_text(f"[mariadbd]\n{block.text}")
    options = [f"--defaults-file={tmp_path}/my.cnf", f"--datadir={tmp_path}", "--help", "--verbose"]
    done = subprocess.run([installation.program, *options], capture_output=True, text=True)
    assert (done.returncode, "unknown variable" in done.stderr) == (0, False), done.stderr
