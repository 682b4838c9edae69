"""The table facts that the plugin reads, and how they follow DDL."""

import pytest

from tests.blog import UNINDEXED, problems
from tests.harness import unique

pytestmark = pytest.mark.engines("mysql", "mariadb")


def is_unindexed(db, sql, through=None):
    with db.test(name := unique("test")):
        (through or db).run(sql)
    return "missing-where-index" in problems(db, "test_findings", test=name)


def test_a_prefix_index_serves_a_filter(blog):
    blog.run("CREATE INDEX by_country ON authors (country(2))")
    assert not is_unindexed(blog, UNINDEXED)


def test_an_index_that_the_planner_may_not_use_serves_nothing(blog):
    hide, show = (
        ("IGNORED", "NOT IGNORED") if blog.engine == "mariadb" else ("INVISIBLE", "VISIBLE")
    )
    blog.run("CREATE INDEX by_country ON authors (country)")
    for state in (hide, show):
        blog.run(f"ALTER TABLE authors ALTER INDEX by_country {state}")
        assert is_unindexed(blog, UNINDEXED) == (state == hide)


def test_only_the_first_column_of_an_index_serves_alone(blog):
    blog.run("CREATE INDEX by_both ON authors (name DESC, country)")
    blog.run("SELECT id FROM authors WHERE name = 'A1'")
    assert problems(blog) == []
    blog.run(UNINDEXED)
    assert problems(blog) == ["composite-index-leading-column"]


@pytest.mark.engines("mysql")
@pytest.mark.parametrize(
    "index",
    ["ADD INDEX (({}))", "ADD folded varchar(80) AS ({}), ADD INDEX (folded)"],
)
@pytest.mark.parametrize("expression", ["LOWER(country)", "REPLACE(country, '\\'', '\\\\')"])
def test_an_index_on_an_expression_serves_it(blog, index, expression):
    blog.run("ALTER TABLE authors " + index.format(expression))
    blog.run(f"SELECT id FROM authors WHERE {expression} = 'c1'")
    assert problems(blog) == []


def test_no_value_of_a_definition_reaches_the_journal(db, server):
    secret = unique("secret")
    db.run(f"CREATE TABLE t (a enum('{secret}'), b text AS (CONCAT(a, 'it\\'s {secret}')))")
    db.run(f"CREATE VIEW v AS SELECT a FROM t WHERE b = '{secret}'")
    db.run("SELECT a FROM v")
    assert not any(secret.encode() in path.read_bytes() for path in server.journal_files())


@pytest.mark.parametrize(
    "changes",
    [
        ["ALTER TABLE {db}.authors ADD INDEX (country)"],
        ["RENAME TABLE authors TO old, indexed TO authors"],
        ["ALTER TABLE authors RENAME old", "ALTER TABLE indexed RENAME TO authors"],
        ["DROP DATABASE {db}", "CREATE DATABASE {db}", "CREATE TABLE {db}.authors {columns}"],
        ["PREPARE p FROM 'CREATE INDEX i ON authors (country)'", "EXECUTE p"],
        ["CALL add_index()"],
        ["CALL add_index_dynamically()"],
    ],
)
def test_facts_follow_ddl_of_another_connection(db, changes):
    columns = "(id int, country varchar(80), INDEX (country))"
    index = "CREATE INDEX i ON authors (country)"
    db.run("CREATE TABLE authors (id int, country varchar(80))")
    db.run(f"CREATE TABLE indexed {columns}")
    db.run(f"CREATE PROCEDURE add_index() {index}")
    db.run(
        f"CREATE PROCEDURE add_index_dynamically() BEGIN PREPARE p FROM '{index}'; EXECUTE p; END"
    )
    assert is_unindexed(db, UNINDEXED)
    migrations = db.connect()
    for change in changes:
        migrations.run(change.format(db=db.database, columns=columns))
    assert not is_unindexed(db, UNINDEXED)


def test_a_call_right_after_ddl_on_another_connection_sees_it(blog):
    app, migrations = blog.connect(), blog.connect()
    for _ in range(50):
        migrations.run("CREATE INDEX i ON authors (country)")
        app.run(UNINDEXED)
        migrations.run("DROP INDEX i ON authors")
        app.run(UNINDEXED.replace("SELECT id", "SELECT name"))
    [finding] = blog.view("findings", rule="missing-where-index")
    assert (finding["statement"].split()[1], finding["occurrences"]) == ("name", 50)


def test_a_table_that_was_missing_is_judged_once_it_exists(db):
    db.error(UNINDEXED)
    db.run("CREATE TABLE authors (id int, country varchar(80))")
    assert is_unindexed(db, UNINDEXED)


def test_a_temporary_table_hides_a_table_only_from_its_connection_and_while_it_lasts(blog):
    blog.run("CREATE TEMPORARY TABLE authors (id int, country varchar(80))")
    assert not is_unindexed(blog, UNINDEXED)
    assert is_unindexed(blog, UNINDEXED, through=blog.connect())
    blog.run("DROP TEMPORARY TABLE authors")
    assert is_unindexed(blog, UNINDEXED)


def test_a_table_is_judged_under_lock_tables(blog):
    blog.run("LOCK TABLES authors WRITE")
    blog.run(UNINDEXED)
    blog.run("UNLOCK TABLES")
    assert problems(blog) == ["missing-where-index"]


def test_a_statement_on_a_view_uses_the_tables_under_it(blog):
    blog.run("CREATE VIEW names AS SELECT id, name FROM authors")
    blog.run("CREATE VIEW short_names AS SELECT id FROM names")
    blog.run("SELECT id FROM short_names WHERE id = 1")
    assert "authors" in blog.view("statements")[0]["tables"]
    assert problems(blog) == []


def test_tables_whose_names_differ_in_case_or_are_keywords_have_their_own_facts(db):
    for name, key in (("Tags", "PRIMARY KEY"), ("tags", ""), ("first", ""), ("Session", "")):
        db.run(f"CREATE TABLE {name} (id int {key})")
        assert is_unindexed(db, f"SELECT id FROM {name} WHERE id = 1") == (not key), name


def test_the_catalog_is_not_judged_in_any_letter_case(db):
    db.run("SELECT 1 FROM INFORMATION_SCHEMA.TABLES WHERE table_comment = NULL")
    assert problems(db) == []


def test_a_statement_that_is_denied_tells_nothing_of_its_table(blog):
    blog.run(f"CREATE USER {(name := unique('user'))} IDENTIFIED BY '{name}'")
    stranger = blog.connect("", login=(name, name))
    stranger.error(f"SELECT id FROM {blog.database}.authors WHERE country = 'C1'")
    assert [row["errors"] for row in stranger.view("statements")] == [1]
    assert problems(stranger) == []
    blog.run(f"DROP USER {name}")
