"""The ways in which a statement reaches MySQL and MariaDB."""

import struct
from contextlib import ExitStack
from urllib.parse import unquote, urlsplit

import mysql.connector
import pytest
from pymysql.constants import CLIENT, COMMAND

from tests.blog import CLEAN, CLEAN_SHAPE, UNINDEXED, UNINDEXED_SHAPE, counts, problems
from tests.harness import unique

pytestmark = pytest.mark.engines("mysql", "mariadb")


@pytest.fixture
def binary():
    """Connects to a client's database with a driver that sends COM_STMT_EXECUTE."""
    with ExitStack() as connections:

        def connect(db):
            url = urlsplit(db.url)
            connection = mysql.connector.connect(
                host=url.hostname,
                port=url.port,
                user=url.username,
                password=unquote(url.password),
                database=db.database,
                autocommit=True,
                use_pure=True,
                collation="utf8mb4_general_ci",
            )
            return connections.enter_context(connection)

        yield connect


def execute(cursor, sql, *values):
    cursor.execute(sql, values)
    return cursor.fetchall() if cursor.description else []


@pytest.mark.parametrize("command", [COMMAND.COM_PING, COMMAND.COM_STATISTICS])
def test_calls_go_on_counting_after_a_command_that_runs_no_statement(blog, command):
    """Pools ping a connection that has been idle."""
    for _ in range(2):
        blog.run(CLEAN)
        blog.raw._execute_command(command, "")
        blog.raw._read_packet()
    blog.run(CLEAN)
    assert counts(blog) == {CLEAN_SHAPE: (3, 0, 3)}


def test_a_prepared_statement_works_again_after_a_refusal(blog, binary):
    blog.call("configure", 'enforce = ["offset-pagination"]')
    cursor = binary(blog).cursor(prepared=True)
    page = "SELECT id FROM posts ORDER BY id LIMIT ? OFFSET ?"
    for _ in range(2):
        with pytest.raises(mysql.connector.Error, match=r"QA001.*offset-pagination"):
            execute(cursor, page, 10, 5000)
        assert execute(cursor, page, 10, 4) == [(5,)]
    assert counts(blog)[page] == (4, 2, 2)


def batch(db, sql):
    with db.connect(client_flag=CLIENT.MULTI_STATEMENTS).raw.cursor() as cursor:
        cursor.execute(sql)
        while cursor.nextset():
            pass


def test_a_prepared_loop_is_found_and_is_the_same_statement_as_its_text(blog, binary):
    cursor = binary(blog).cursor(prepared=True)
    for (author,) in execute(cursor, "SELECT author_id FROM posts ORDER BY id LIMIT ?", 10):
        execute(cursor, CLEAN_SHAPE, author)
    blog.run(CLEAN)
    assert counts(blog)[CLEAN_SHAPE] == (6, 0, 6)
    assert problems(blog) == ["n-plus-one"]
    assert int(execute(cursor, "SHOW SESSION STATUS LIKE 'Com_stmt_execute'")[0][1]) == 7


@pytest.mark.parametrize(
    ("sql", "harmless", "harmful", "rule"),
    [
        ("SELECT id FROM posts WHERE id = 1 AND title = ?", "it's", None, "null-comparison"),
        ("SELECT id FROM posts WHERE title LIKE ?", "T%", "%1", "like-leading-wildcard"),
        ("SELECT id FROM posts ORDER BY id LIMIT 5 OFFSET ?", 5, 5000, "offset-pagination"),
    ],
)
def test_bound_values_are_judged(blog, binary, sql, harmless, harmful, rule):
    blog.run("CREATE INDEX by_title ON posts (title)")
    cursor = binary(blog).cursor(prepared=True)
    execute(cursor, sql, harmless)
    assert problems(blog) == []
    execute(cursor, sql, harmful)
    assert problems(blog) == [rule]


def test_the_rows_of_a_server_side_cursor_are_unknown_and_its_loop_is_found(blog):
    app, parent = blog.connect(), "SELECT author_id FROM posts"

    def command(code, body):
        """Returns the answer's packets, up to the one that ends a list."""
        app.raw._execute_command(code, body)
        packets = [app.raw._read_packet()]
        while not packets[-1].is_eof_packet():
            packets.append(app.raw._read_packet())
        return packets[:-1]

    handle = command(COMMAND.COM_STMT_PREPARE, parent)[0].get_bytes(1, 4)
    read_only_cursor = 1
    command(COMMAND.COM_STMT_EXECUTE, handle + struct.pack("<BI", read_only_cursor, 1))
    assert len(command(COMMAND.COM_STMT_FETCH, handle + struct.pack("<I", 100))) == 5
    for author in range(1, 5):
        app.run(f"SELECT name FROM authors WHERE id = {author}")
    assert counts(blog) == {parent: (1, 0, None), CLEAN_SHAPE: (4, 0, 4)}
    assert problems(blog) == ["n-plus-one"]


def test_a_function_or_trigger_does_not_change_the_count_of_rows(blog):
    blog.run("CREATE FUNCTION same(n int) RETURNS int DETERMINISTIC RETURN n")
    blog.run("CREATE VIEW through AS SELECT same(id) AS id FROM authors")
    blog.run("CREATE PROCEDURE listing() SELECT same(id) FROM authors")
    blog.run("CREATE TRIGGER named BEFORE INSERT ON authors FOR EACH ROW SET NEW.name = 'new'")
    many = "INSERT INTO authors (id) VALUES " + ", ".join(f"({i})" for i in range(6, 101))
    blog.run(many)
    assert [rows for _, _, rows in counts(blog).values()] == [95]
    exact = ["SELECT same(id) FROM authors", "SELECT id FROM authors WHERE same(id) < 3"]
    exact += ["SELECT id FROM through", "SELECT same(1)", "SELECT same(id) FROM posts LIMIT 2, 1"]
    # MariaDB 10.11 has no right count of these.
    others = ["SELECT same(id) FROM authors LIMIT 2, 5", "CALL listing()"]
    if blog.engine == "mariadb":
        others.append("INSERT INTO authors (id) VALUES (101), (102), (103) RETURNING id")
    for sql in [*exact, *others, "SELECT id FROM authors LIMIT 2, 5"]:
        blog.call("start_run", "next")
        sent = len(blog.run(sql))
        [(_, _, counted)] = counts(blog).values()
        assert counted == sent or (counted is None and sql in others), sql


def test_opening_a_routines_cursor_does_not_repeat_its_caller(blog):
    """MySQL tells of the OPEN, but with the caller's text."""
    blog.run(
        "CREATE FUNCTION first_post() RETURNS int READS SQL DATA BEGIN DECLARE found int;"
        " DECLARE c CURSOR FOR SELECT min(id) FROM posts; OPEN c; FETCH c INTO found;"
        " RETURN found; END"
    )
    with blog.test("cursor") as result:
        blog.run("SELECT id, first_post() FROM authors WHERE country > 'C0'")
    found = [(row["rule"], row["occurrences"]) for row in blog.view("findings", severity="error")]
    assert (result["calls"], found) == (1, [("missing-where-index", 1)])
    assert problems(blog) == ["missing-where-index"]
    assert list(counts(blog).values()) == [(1, 0, 5)]


def test_a_statement_that_is_prepared_again_after_ddl_is_still_one_call(blog, binary):
    cursor = binary(blog).cursor(prepared=True)
    for name in ("before", "after"):
        with blog.test(name):
            execute(cursor, UNINDEXED_SHAPE, "C1")
        blog.run(f"ALTER TABLE authors ADD {name}_ int, ADD INDEX (country)")
    assert counts(blog) == {UNINDEXED_SHAPE: (2, 0, 2)}
    assert [row["test"] for row in blog.view("test_findings", severity="error")] == ["before"]


def test_a_prepared_statement_that_fails_at_any_stage_is_one_call(blog, binary):
    connection = binary(blog)
    doomed, cursor = connection.cursor(prepared=True), connection.cursor(prepared=True)
    execute(doomed, lookup := "SELECT title FROM posts WHERE id = ?", 1)
    blog.run("DROP TABLE posts")
    for through, sql in (
        (doomed, lookup),
        (cursor, "SELECT absent FROM authors WHERE id = ?"),
        (cursor, "INSERT INTO authors (id) VALUES (?)"),
    ):
        with pytest.raises(mysql.connector.Error):
            execute(through, sql, 1)
    execute(cursor, CLEAN_SHAPE, 1)
    assert sorted(counts(blog).values()) == [(1, 0, 1), (1, 1, 0), (1, 1, 0), (2, 1, 1)]


def test_the_views_can_be_read_with_a_prepared_statement(blog, binary):
    cursor = binary(blog).cursor(prepared=True)
    for calls in (1, 2):
        blog.run(CLEAN)
        sql = "SELECT calls FROM query_audit.statements WHERE statement = ?"
        assert execute(cursor, sql, CLEAN_SHAPE) == [(calls,)]


@pytest.mark.engines("mariadb")
def test_without_bound_values_the_run_is_incomplete_and_names_the_setting(blog, binary):
    cursor = binary(blog).cursor(prepared=True)
    execute(cursor, "SET SESSION slow_query_log = OFF")
    with blog.test("text") as text:
        blog.run(CLEAN)
    with blog.test("prepared") as prepared:
        for (author,) in execute(cursor, "SELECT author_id FROM posts ORDER BY id LIMIT 10"):
            execute(cursor, CLEAN_SHAPE, author)
    assert (text["verdict"], prepared["verdict"]) == ("clean", "incomplete")
    assert "slow_query_log" in prepared["report"]
    assert "slow_query_log" in blog.status()["problem"]


def test_an_execute_that_fails_by_itself_hides_no_later_call(blog):
    blog.error("EXECUTE absent")
    blog.run(CLEAN)
    assert sorted(counts(blog).values()) == [(1, 0, 1), (1, 1, 0)]


@pytest.mark.engines("mariadb")
def test_execute_immediate_is_the_statement_that_it_runs(blog):
    blog.run(f"EXECUTE IMMEDIATE '{CLEAN_SHAPE}' USING 1")
    assert counts(blog) == {CLEAN_SHAPE: (1, 0, 1)}


def test_a_batch_may_hold_ddl_compound_statements_and_calls(blog):
    batch(
        blog,
        f"""BEGIN; {CLEAN}; ROLLBACK;
        CREATE TABLE tags (id int);
        CREATE PROCEDURE wipe() BEGIN SELECT 1; DELETE FROM tags; END;
        CALL wipe();
        PREPARE p FROM '{CLEAN}'; EXECUTE p;
        CREATE INDEX by_country ON authors (country); {UNINDEXED} -- done""",
    )
    found = counts(blog)
    assert (found[CLEAN_SHAPE], found[UNINDEXED_SHAPE], len(found)) == ((2, 0, 2), (1, 0, 1), 4)
    assert [row["table_name"] for row in blog.view("schema_changes")] == ["tags", None, "authors"]
    assert {row["table_name"] for row in blog.view("findings", severity="error")} == {"tags"}


def test_a_batch_may_change_the_quoting_of_its_own_rest(blog):
    batch(
        blog,
        r"SET sql_mode = 'NO_BACKSLASH_ESCAPES'; SELECT id FROM authors WHERE country = '\';"
        + CLEAN,
    )
    assert counts(blog) == {UNINDEXED_SHAPE: (1, 0, 0), CLEAN_SHAPE: (1, 0, 1)}


@pytest.mark.parametrize(("charset", "value"), [("latin1", b"\xe9\xe9\xe9"), ("gbk", b"\x81\\")])
def test_a_batch_may_change_the_character_set_of_its_own_rest(blog, charset, value):
    lookup = b"SELECT id FROM posts WHERE id = 1 AND ';' <> '%s';" % value
    change = f"DO ';\xe9'; SET character_set_client = {charset};".encode()
    batch(blog, change + lookup * 2 + CLEAN.encode())
    found = counts(blog)
    assert (found[CLEAN_SHAPE], sorted(found.values())[-1], len(found)) == ((1, 0, 1), (2, 0, 2), 3)


def test_the_last_statement_of_a_batch_is_in_the_test_that_ends_next(blog):
    app = blog.connect(client_flag=CLIENT.MULTI_STATEMENTS)
    for _ in range(200):
        with blog.test("t"):
            app.run(f"{CLEAN}; {CLEAN}")
    rows = blog.view("tests")
    assert ({row["calls"] for row in rows}, counts(blog)) == ({2}, {CLEAN_SHAPE: (400, 0, 400)})


def test_stored_programs_of_every_kind_leave_the_clients_calls_as_they_are(blog):
    for sql in (
        "CREATE TABLE log (n int)",
        "CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM log; RETURN 1; END",
        "CREATE PROCEDURE inner_() SELECT id FROM posts WHERE id = 1 AND title = NULL",
        f"""CREATE PROCEDURE outer_() BEGIN
            DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
            INSERT INTO authors (id) VALUES (1);
            CALL inner_();
            PREPARE p FROM "{UNINDEXED}"; EXECUTE p; EXECUTE absent;
        END""",
    ):
        blog.run(sql)
    blog.run("SELECT wipe()")
    blog.run("CALL outer_()")
    blog.run(CLEAN)
    assert [(calls, errors) for calls, errors, _ in counts(blog).values()] == [(1, 0)] * 3
    tables = {row["table_name"] for row in blog.view("findings", severity="error")}
    assert tables == {"authors", "log", "posts"}


def test_a_procedure_of_another_database_is_in_the_callers_test(blog):
    other = blog.create_database()
    other.run("CREATE TABLE authors (id int)")
    other.run("CREATE PROCEDURE look() SELECT id FROM authors WHERE id = 1")
    with blog.test("t") as result:
        blog.run(f"CALL {other.database}.look()")
        blog.run(CLEAN)
    [finding] = blog.view("test_findings", severity="error")
    assert (finding["schema_name"], result["calls"]) == (other.database, 2)


@pytest.mark.parametrize(
    ("mode", "sql"),
    [
        ("", r'SELECT id FROM authors WHERE country = "a\" OR id = 1"'),
        ("ANSI_QUOTES", """SELECT "id" FROM "authors" WHERE "country" = 'a'"""),
        ("ANSI", """SELECT "id" FROM "authors" WHERE "country" = 'a'"""),
        ("NO_BACKSLASH_ESCAPES", r"SELECT id FROM authors WHERE country = 'a\'"),
    ],
)
def test_each_sql_mode_reads_its_own_quoting(blog, mode, sql):
    app = blog.connect()
    app.run(UNINDEXED)
    app.run(f"SET sql_mode = '{mode}'")
    app.run(sql)
    assert [row["calls"] for row in blog.view("statements")] == [2]
    assert problems(app) == ["missing-where-index"]


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize(
    ("mode", "sql"),
    [
        ("MSSQL", "SELECT [id] FROM [authors] WHERE [country] = '[a]'"),
        ("ORACLE", """SELECT "id" FROM "authors" WHERE "country" = 'a'"""),
    ],
)
def test_mariadbs_own_modes_read_their_own_quoting(blog, mode, sql):
    test_each_sql_mode_reads_its_own_quoting(blog, mode, sql)


@pytest.mark.parametrize(
    ("first", "then", "condition"),
    [
        ("", "ANSI_QUOTES", 'country = "{}"'),
        ("ANSI_QUOTES", "", "\"country\" = '{}'"),
        ("", "NO_BACKSLASH_ESCAPES", r"country = 'a\' {} \''"),
    ],
)
def test_a_prepared_statement_keeps_its_quoting(blog, binary, server, first, then, condition):
    sql = "SELECT id FROM authors WHERE " + condition.format(secret := unique("secret"))
    app, connection = blog.connect(), binary(blog)
    app.run(f"SET sql_mode = '{first}'")
    app.run("PREPARE p FROM %s", [sql])
    app.run(f"SET sql_mode = '{then}'")
    app.run("EXECUTE p")
    cursor = connection.cursor(prepared=True)
    for mode in (first, then):
        connection.cmd_query(f"SET sql_mode = '{mode}'")
        execute(cursor, sql)
    assert sorted(row["calls"] for row in blog.view("statements")) == [1, 3]
    assert not any(secret.encode() in path.read_bytes() for path in server.journal_files())


def test_a_routines_execute_is_judged_if_it_fires_a_trigger_and_can_be_refused(blog):
    for sql in (
        "CREATE TRIGGER noted AFTER UPDATE ON authors FOR EACH ROW DO 0",
        """CREATE PROCEDURE sweep(name text) BEGIN
            SET @name = name; PREPARE p FROM 'UPDATE authors SET name = ?'; EXECUTE p USING @name;
        END""",
        "CALL sweep('first')",
    ):
        blog.run(sql)
    assert problems(blog) == ["update-without-where"]
    blog.call("configure", 'enforce = ["update-without-where"]')
    assert blog.error("CALL sweep('second')").sqlstate == "QA001"
    assert blog.run("SELECT DISTINCT name FROM authors") == [("first",)]


def test_a_handler_can_catch_a_refusal_but_the_statement_has_not_run(blog):
    blog.run(
        "CREATE PROCEDURE sweep() BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;"
        " DELETE FROM posts; SELECT count(*) FROM posts; END"
    )
    blog.call("configure", 'enforce = ["update-without-where"]')
    assert blog.run("CALL sweep()") == [(5,)]
    assert problems(blog) == ["update-without-where"]


def test_one_text_is_two_statements_under_two_modes(blog):
    for mode in ("", "PIPES_AS_CONCAT"):
        blog.run(f"SET sql_mode = '{mode}'")
        blog.run("SELECT name || country FROM authors WHERE id = 1")
    assert sorted(text.split()[2] for text in counts(blog)) == ["OR", "||"]


@pytest.mark.parametrize(
    ("charset", "codec", "name"),
    [
        ("latin1", "cp1252", "café"),
        ("cp850", "cp850", "café"),
        ("koi8r", "koi8_r", "книги"),
        # Their second bytes are a backslash and a backtick.
        ("sjis", "shift_jis", "チ表"),
        ("gbk", "gbk", "乣乗"),
        ("big5", "big5", "亡功"),
    ],
)
def test_names_and_strings_in_the_clients_character_set(db, charset, codec, name):
    db.run(f"CREATE TABLE `{name}` (note varchar(9)) CHARACTER SET utf8mb4")
    app = db.connect()
    app.run(f"SET character_set_client = {charset}")
    app.run(f"SELECT note FROM {name} WHERE note = '{name}' LIMIT 1".encode(codec))
    assert list(counts(db)) == [f"SELECT note FROM {name} WHERE note = ? LIMIT ?"]
    assert [row["table_name"] for row in db.view("findings", rule="missing-where-index")] == [name]


def test_a_byte_that_starts_no_character_does_not_change_the_quoting(blog, server):
    app, secret = blog.connect(), unique("secret").encode()
    values = {
        "gbk": [b"\xbf", b"\\\xbf\\'"],
        "big5": [b"\xa5", b"\x81\\'"],
        "euckr": [b"\xbf", b"\xbf\\'"],
        "sjis": [b"\x95", b"\x81\x5f"],
        "ujis": [b"\x8f", b"\xa1\xc0"],
    }
    for charset, both in values.items():
        app.run(f"SET character_set_client = {charset}")
        for value in both:
            app.run(b"DO _binary'%s', '%s', _binary'%s'" % (value, secret, value))
    assert counts(blog) == {"DO ?, ?, ?": (10, 0, 0)}
    assert not any(secret in path.read_bytes() for path in server.journal_files())


def test_a_test_name_in_the_clients_character_set(db):
    app = db.connect(charset="latin1")
    with app.test("café"):
        pass
    assert [row["test"] for row in db.view("tests")] == ["café"]


def test_the_database_follows_com_init_db(blog):
    app = blog.connect("")
    app.run("SELECT 1")
    app.raw.select_db(blog.database)
    with blog.test("t") as result:
        app.run(UNINDEXED)
    assert (result["calls"], result["verdict"]) == (1, "failed")


def test_a_reset_connection_has_lost_its_temporary_tables(blog, binary):
    connection = binary(blog)
    execute(connection.cursor(), "CREATE TEMPORARY TABLE authors (id int, country text)")
    execute(connection.cursor(), UNINDEXED)
    assert problems(blog) == []
    connection.cmd_reset_connection()
    execute(connection.cursor(), UNINDEXED)
    assert problems(blog) == ["missing-where-index"]


def test_rows_are_those_sent_or_else_those_changed(blog):
    sent = {
        "SELECT id FROM posts ORDER BY id LIMIT 2 OFFSET 1": 2,
        "SELECT COUNT(*) FROM posts": 1,
        "SELECT id FROM posts WHERE id = 0": 0,
        "SELECT id INTO @id FROM posts WHERE id = 1": 1,
        "SELECT id FROM posts UNION ALL SELECT id FROM authors": 10,
        "UPDATE posts SET title = 'x' WHERE id < 4": 3,
        "INSERT INTO authors (id) SELECT id + 5 FROM posts": 5,
        "DELETE FROM posts WHERE id > 3": 2,
    }
    for sql in sent:
        with blog.test(sql):
            blog.run(sql)
    assert {row["test"]: row["row_count"] for row in blog.view("test_statements")} == sent


@pytest.mark.parametrize(
    ("closing", "found"),
    [
        ("DO 0", ["implicit-commit"]),
        ("COMMIT", []),
        ("SET autocommit = 1", []),
    ],
)
def test_ddl_commits_only_a_transaction_that_is_still_open(blog, closing, found):
    app = blog.connect()
    app.run("SET autocommit = 0")
    with blog.test("t"):
        for sql in ("BEGIN", "UPDATE posts SET title = 'x' WHERE id = 1", closing):
            app.run(sql)
        app.run("CREATE TABLE tags (id int PRIMARY KEY)")
        app.run("ROLLBACK")
    assert problems(blog) == found
