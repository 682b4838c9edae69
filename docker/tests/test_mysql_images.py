"""A user's own options, where the image has options of the same kind."""

import pytest

from tests import blog

pytestmark = pytest.mark.engines("mysql", "mariadb")

NO_TIME_ZONES = "--env=MYSQL_INITDB_SKIP_TZINFO=1"


def test_the_users_init_file_plugin_list_log_and_configuration_stay(start, mount):
    own = "[mysqld]\ngeneral_log = ON\nloose-query_audit_config_file = /etc/own.toml\n"
    options = [
        NO_TIME_ZONES,
        mount("/etc/mysql/conf.d", {"own.cnf": own}),
        mount("/etc/query_audit.toml", ""),
        mount("/etc/own.toml", ""),
        mount("/etc/own.sql", "SET GLOBAL max_connections = 77;"),
    ]
    with start("--init-file=/etc/own.sql", "--plugin-load=", options=options).connect() as db:
        db.call("start_run", "as an administrator")
        assert db.status()["config_source"] == "/etc/own.toml"
        settings = db.run("SELECT @@max_connections, @@general_log, @@log_output")
        assert settings == [(77, 1, "FILE")]


@pytest.mark.engines("mariadb")
def test_mariadb_shows_bound_values(start):
    with start(options=[NO_TIME_ZONES]).connect() as db:
        assert db.run("SELECT @@slow_query_log, @@log_output") == [(1, "NONE")]
        blog.load(db).run("EXECUTE IMMEDIATE 'SELECT name FROM authors WHERE id = ?' USING 1")
        assert db.status()["complete"]


def test_a_server_that_cannot_load_the_plugin_does_not_start(start):
    container = start("--plugin-dir=/tmp", options=[NO_TIME_ZONES])
    assert container.wait() != 0
    assert "query_audit.so" in container.logs()
