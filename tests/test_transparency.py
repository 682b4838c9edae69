"""The application cannot tell: a server gives the same answers with query_audit and without."""

import psycopg
import pytest

from tests.blog import SCHEMA, UNINDEXED
from tests.harness import ServerError

COMMON = [
    *SCHEMA,
    UNINDEXED,
    "INSERT INTO authors (id) VALUES (1)",
    "INSERT INTO posts (id, author_id) VALUES (6, 99)",
    "INSERT INTO posts (id) VALUES (6)",
    "INSERT INTO authors (id) VALUES ('x')",
    "SELECT absent FROM authors",
    "SELECT id FROM authors WHERE AND",
    "DROP TABLE IF EXISTS absent",
    "UPDATE authors SET name = name WHERE id < 3",
    "/* only a comment */",
]
POSTGRES = [
    "CREATE DOMAIN positive AS int CHECK (VALUE > 0)",
    "SELECT (-id)::positive FROM authors",
    "CREATE FUNCTION refuse() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'about to';"
    " RAISE 'no' USING ERRCODE = 'ZZ123', DETAIL = 'd', HINT = 'h', COLUMN = 'c',"
    " CONSTRAINT = 'k', DATATYPE = 't', TABLE = 'r', SCHEMA = 's'; END $$",
    "SELECT refuse() FROM authors",
    "DO $$ BEGIN PERFORM refuse(); END $$",
    "DO $$ BEGIN EXECUTE 'SELECT absent'; END $$",
    "CREATE UNIQUE INDEX ON authors ((id / 10))",
    "CREATE TABLE tags (post_id int REFERENCES posts DEFERRABLE INITIALLY DEFERRED)",
    "INSERT INTO tags VALUES (99)",
    # Planning twice would call this twice.
    "CREATE FUNCTION loud() RETURNS int IMMUTABLE LANGUAGE plpgsql"
    " AS $$ BEGIN RAISE NOTICE 'called'; RETURN 1; END $$",
    "SELECT name FROM authors WHERE id = loud()",
    "ALTER FUNCTION loud STABLE",
    "SELECT id FROM posts WHERE author_id > loud() AND id < loud()",
    "EXPLAIN SELECT a.name FROM posts p JOIN authors a ON a.id = p.author_id WHERE p.id IN (1, 2)",
    "BEGIN",
    UNINDEXED.replace("id", "name"),
    "SELECT txid_current_if_assigned()",
    "SELECT relation::regclass::text, mode FROM pg_locks WHERE pid = pg_backend_pid()"
    " AND relation > 16383 ORDER BY 1, 2",
    "SELECT 1 / 0",
    "SELECT 1",
    "COMMIT",
]
MYSQL = [
    "CREATE TABLE tags (id int AUTO_INCREMENT PRIMARY KEY, n int)",
    "INSERT INTO tags (n) VALUES (1), (2), (3)",
    "SELECT ROW_COUNT(), LAST_INSERT_ID()",
    "SELECT SQL_CALC_FOUND_ROWS id FROM tags ORDER BY id LIMIT 1",
    "SELECT FOUND_ROWS(), ROW_COUNT()",
    "SELECT id FROM posts",
    "SELECT FOUND_ROWS(), LAST_INSERT_ID()",
    "INSERT IGNORE INTO tags (id, n) VALUES (1, 1), (9, 'x')",
    "SHOW WARNINGS",
    "SELECT id / 0 FROM tags",
    "SELECT @@warning_count",
    "SIGNAL SQLSTATE 'ZZ123' SET MESSAGE_TEXT = 'no', MYSQL_ERRNO = 4321, TABLE_NAME = 'r'",
    "GET DIAGNOSTICS CONDITION 1 @state = RETURNED_SQLSTATE, @name = TABLE_NAME",
    "SELECT @state, @name",
    "SHOW SESSION STATUS WHERE Variable_name IN ('Questions', 'Com_select', 'Rows_sent')",
]


def fields(diagnostic):
    return {name: getattr(diagnostic, name) for name in dir(diagnostic) if name[0] != "_"}


def transcript(server):
    """Everything that the driver learns from each statement."""
    seen = []
    with server.connect() as admin:
        db = admin.create_database("app_under_test", extension=False)
        if db.postgres:
            db.raw.add_notice_handler(lambda notice: seen.append(fields(notice)))
        for sql in COMMON + (POSTGRES if db.postgres else MYSQL):
            with db.raw.cursor() as cursor:
                try:
                    cursor.execute(sql)
                except ServerError as error:
                    postgres = isinstance(error, psycopg.Error)
                    seen.append((sql, fields(error.diag) if postgres else error.args))
                    continue
                rows = cursor.fetchall() if cursor.description else None
                more = (
                    cursor.statusmessage
                    if db.postgres
                    else (cursor.lastrowid, cursor.warning_count)
                )
                seen.append((sql, rows, cursor.rowcount, more))
    return seen


def test_results_errors_and_warnings_are_those_of_a_plain_server(server, private_server):
    private_server.restart(private_server.option_to_unload)
    with private_server.connect() as plain:
        if plain.postgres:
            assert plain.run("SELECT name FROM pg_settings WHERE name LIKE 'query_audit%'") == []
        else:
            assert plain.run("SHOW VARIABLES LIKE 'query_audit%'") == []
    assert transcript(server) == transcript(private_server)


@pytest.mark.engines("mysql", "mariadb")
def test_markers_leave_last_insert_id_alone(db):
    db.run("CREATE TABLE tags (id int AUTO_INCREMENT PRIMARY KEY)")
    with db.test("t"):
        db.run("INSERT INTO tags VALUES (), ()")
    assert db.value("SELECT LAST_INSERT_ID()") == 1
