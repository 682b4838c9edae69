"""A user's own preloaded libraries, and volumes from an older release."""

import pytest

from tests import blog
from tests.harness import ROOT

pytestmark = pytest.mark.engines("postgres")

OWN_FILE = "listen_addresses = '*'\nshared_preload_libraries = 'pg_stat_statements'\n"
# How the READMEs of pg_cron and the like have it.
RESTARTING_SCRIPT = """
echo "shared_preload_libraries = 'pg_stat_statements'" >>"$PGDATA/postgresql.conf"
pg_ctl restart
psql -v ON_ERROR_STOP=1 -U "$POSTGRES_USER" "$POSTGRES_DB" \\
  -c 'CREATE EXTENSION pg_stat_statements' -c 'SELECT count(*) FROM pg_stat_statements'
"""


@pytest.mark.parametrize(
    ("command", "mounts"),
    [
        (
            [
                "-c",
                "shared_preload_libraries=none",
                "-cshared_preload_libraries=pg_stat_statements",
            ],
            {},
        ),
        (["postgres", "--shared-preload-libraries=pg_stat_statements,query_audit"], {}),
        (["postgres", "-c", "config_file=/etc/own.conf"], {"/etc/own.conf": OWN_FILE}),
        ([], {"/docker-entrypoint-initdb.d": {"preload.sh": RESTARTING_SCRIPT}}),
    ],
    ids=["last option", "long option", "own file", "init script"],
)
def test_the_users_preloaded_libraries_stay(start, mount, command, mounts):
    options = [mount(*each) for each in mounts.items()]
    with start(*command, options=options).connect() as db:
        assert db.value("SHOW shared_preload_libraries") == "pg_stat_statements,query_audit"


def test_a_configuration_file_that_the_user_names_wins(start, mount):
    options = [mount("/etc/query_audit.toml", ""), mount("/etc/own.toml", "")]
    with start("-c", "query_audit.config_file=/etc/own.toml", options=options).connect() as db:
        db.create_extension()
        assert db.status()["config_source"] == "/etc/own.toml"


def test_an_older_releases_objects_are_updated_in_every_database(start):
    names = ["shop", "-it's a \\ name"]
    container = start()
    with container.connect() as db:
        db.run(f"CREATE DATABASE {db.quote(names[1])}")
        for name in names:
            db.connect(name).run("CREATE EXTENSION query_audit VERSION '0.1.0'")
        blog.load(db).run(blog.UNINDEXED)
    forgotten = container.execute("sh", "-c", 'echo older >"$PGDATA/query_audit_version"')
    assert forgotten.returncode == 0
    container.restart()

    control = (ROOT / "sql/postgres/query_audit.control").read_text()
    with container.connect() as db:
        for name in names:
            installed = "SELECT extversion FROM pg_extension WHERE extname = 'query_audit'"
            assert f"default_version = '{db.connect(name).value(installed)}'" in control
        assert blog.problems(db) == ["missing-where-index"]
        assert db.status()["complete"]
    assert container.logs().count("ready to accept connections") == 3


def test_a_bad_setting_gets_the_servers_own_error(start):
    container = start("-c", "no_such_setting=1")
    assert container.wait() != 0
    assert 'unrecognized configuration parameter "no_such_setting"' in container.logs()
