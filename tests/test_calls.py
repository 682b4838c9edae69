"""What is and is not a call, and the schema against which one is judged."""

import pytest
from pymysql.constants import CLIENT

from tests.blog import (
    CLEAN,
    CLEAN_SHAPE,
    UNINDEXED,
    UNINDEXED_SHAPE,
    counts,
    load,
    problems,
)


def test_transaction_control_set_ddl_and_our_own_objects_are_not_calls(blog):
    for sql in (
        "START TRANSACTION",
        "SAVEPOINT a",
        "ROLLBACK TO SAVEPOINT a",
        "RELEASE SAVEPOINT a",
        "COMMIT",
        "BEGIN",
        "ROLLBACK",
        "SET NAMES 'utf8'",
        "CREATE TABLE tags (id int)",
        "TRUNCATE TABLE tags",
        "SELECT * FROM query_audit.findings",
        f"SELECT rule FROM {blog.quote('query_audit')}.{blog.quote('rules')}",
        "SELECT query_audit.configure('')",
    ):
        blog.run(sql)
    assert (counts(blog), blog.status()["calls"]) == ({}, 0)


def test_our_objects_are_not_calls_when_named_without_their_schema(blog):
    blog.run("SET search_path = query_audit" if blog.postgres else "USE query_audit")
    blog.run("SELECT rule FROM findings")
    assert counts(blog) == {}


def test_naming_us_in_a_string_a_comment_or_an_alias_hides_nothing(blog):
    blog.run("SELECT id FROM authors WHERE country = 'query_audit.findings'")
    blog.run(f"{UNINDEXED} /* query_audit.findings */")
    blog.run("SELECT query_audit.id FROM posts query_audit WHERE query_audit.title = NULL")
    assert problems(blog) == ["missing-where-index", "null-comparison"]
    assert blog.status()["calls"] == 3


def test_each_statement_of_a_batch_is_a_call(blog):
    app = blog.connect(**({} if blog.postgres else {"client_flag": CLIENT.MULTI_STATEMENTS}))
    app.run(f"{CLEAN}; /*file='b.py'*/ SELECT id FROM authors WHERE country = ';'; {CLEAN};")
    assert counts(blog) == {CLEAN_SHAPE: (2, 0, 2), UNINDEXED_SHAPE: (1, 0, 0)}
    assert blog.view("findings", rule="missing-where-index")[0]["origin"] == "b.py"


def test_a_batch_is_counted_as_far_as_it_ran(blog):
    app = blog.connect(**({} if blog.postgres else {"client_flag": CLIENT.MULTI_STATEMENTS}))
    app.error(f"{CLEAN}; SELECT absent FROM posts; {UNINDEXED}")
    assert counts(blog) == {CLEAN_SHAPE: (1, 0, 1), "SELECT absent FROM posts": (1, 1, 0)}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM authors WHERE AND",
        "SELEKT id",
        "SELECT absent FROM authors",
        "SELECT id FROM absent",
        "INSERT INTO authors (id) VALUES (1)",
        "INSERT INTO authors (id) VALUES ('x')",
        "DELETE FROM authors WHERE id = 1",
    ],
)
def test_a_failed_statement_is_one_call_with_an_error(blog, sql):
    blog.error(sql)
    blog.run(CLEAN)
    found = counts(blog)
    assert found.pop(CLEAN_SHAPE) == (1, 0, 1)
    assert list(found.values()) == [(1, 1, 0)]
    assert problems(blog) == []


def test_execute_counts_as_the_statement_that_was_prepared(blog):
    if blog.postgres:
        blog.run("PREPARE p AS SELECT id FROM authors WHERE country = $1")
    else:
        blog.run("PREPARE p FROM 'SELECT id FROM authors WHERE country = ?'")
        blog.run("SET @country = 'C1'")
    for _ in range(2):
        blog.run("EXECUTE p('C1')" if blog.postgres else "EXECUTE p USING @country")
    blog.run("DEALLOCATE PREPARE p")
    found = counts(blog)
    assert found[UNINDEXED_SHAPE] == (2, 0, 2)
    assert sorted(
        text.split()[0].upper() for text in found if "PREPARE" not in text[:7].upper()
    ) == [
        "DEALLOCATE",
        "SELECT",
    ]
    assert problems(blog) == ["missing-where-index"]


def test_what_a_procedure_runs_is_judged_and_not_counted(blog):
    body = "UPDATE posts SET title = 'x'"
    body = f"LANGUAGE plpgsql AS $$ BEGIN {body}; END $$" if blog.postgres else body
    blog.run(f"CREATE PROCEDURE retitle() {body}")
    with blog.test("t") as result:
        blog.run("CALL retitle()")
    assert (result["calls"], result["updates"]) == (1, 0)
    assert problems(blog) == ["update-without-where"]
    assert [text.upper() for text in counts(blog)] == ["CALL RETITLE()"]


def test_what_a_trigger_runs_is_judged_and_not_counted(blog):
    action = "UPDATE authors SET name = 'x'"
    if blog.postgres:
        body = f"$$ BEGIN {action}; RETURN NEW; END $$"
        blog.run(f"CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS {body}")
        action = "EXECUTE FUNCTION touch()"
    blog.run(f"CREATE TRIGGER touch AFTER INSERT ON posts FOR EACH ROW {action}")
    blog.run("INSERT INTO posts (id, author_id) VALUES (6, 1)")
    assert list(counts(blog).values()) == [(1, 0, 1)]
    assert problems(blog, table_name="authors") == ["update-without-where"]


def test_a_query_inside_ddl_is_judged_and_not_counted(blog):
    blog.run(f"CREATE TABLE locals AS {UNINDEXED}")
    assert (counts(blog), problems(blog)) == ({}, ["missing-where-index"])
    assert [row["table_name"] for row in blog.view("schema_changes")] == ["locals"]


@pytest.mark.engines("mysql", "mariadb")
def test_a_query_inside_set_is_judged_and_not_counted(blog):
    blog.run(f"SET @id = ({UNINDEXED})")
    assert (counts(blog), problems(blog)) == ({}, ["missing-where-index"])


@pytest.mark.engines("mariadb")
def test_the_statement_after_set_statement_is_a_call(blog):
    blog.run(f"SET STATEMENT max_statement_time = 60 FOR {CLEAN}")
    assert counts(blog) == {CLEAN_SHAPE: (1, 0, 1)}


def test_a_call_is_judged_against_the_schema_as_it_was(blog):
    app = blog.connect()
    for name, change in (
        ("before", "CREATE INDEX by_country ON authors (country)"),
        ("indexed", "DROP INDEX by_country" + ("" if blog.postgres else " ON authors")),
        ("after", "DROP TABLE posts, authors"),
    ):
        with blog.test(name):
            app.run(UNINDEXED)
        blog.run(change)
    rows = blog.view("test_findings", rule="missing-where-index")
    assert sorted(row["test"] for row in rows) == ["after", "before"]


def test_a_table_made_again_under_its_name_is_judged_anew(db):
    for name, key in (("keyed", "PRIMARY KEY"), ("plain", "")):
        db.run(f"CREATE TABLE tags (id int {key})")
        with db.test(name):
            db.run("SELECT id FROM tags WHERE id = 1")
        db.run("DROP TABLE tags")
    assert [row["test"] for row in db.view("test_findings", severity="error")] == ["plain"]


def test_each_database_is_judged_by_its_own_indexes(admin):
    plain, indexed = load(admin.create_database()), load(admin.create_database())
    indexed.run("CREATE INDEX by_country ON authors (country)")
    for db in (indexed, plain, indexed):
        with db.test("t"):
            db.run(UNINDEXED)
    rows = admin.view("test_findings", rule="missing-where-index")
    assert [row["database_name"] for row in rows] == [plain.database]


def test_an_unqualified_name_follows_the_session(blog):
    """One connection and one text, which names an indexed table and then a plain one."""
    if blog.postgres:
        blog.run(f"CREATE SCHEMA {(schema := 'archive')}")
    else:
        schema = blog.create_database().database
    blog.run(f"CREATE TABLE {schema}.authors (id int, name varchar(80))")
    blog.run(CLEAN)
    assert problems(blog) == []
    blog.run(f"SET search_path = {schema}" if blog.postgres else f"USE {schema}")
    blog.run(CLEAN)
    [finding] = blog.view("findings", severity="error")
    assert (finding["rule"], finding["schema_name"]) == ("missing-where-index", schema)


def test_a_temporary_table_is_not_judged_as_the_table_that_it_hides(blog):
    blog.run("CREATE TEMPORARY TABLE authors (id int, country varchar(80))")
    blog.run(UNINDEXED)
    assert problems(blog) == []
