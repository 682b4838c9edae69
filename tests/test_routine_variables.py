"""A routine's variable that is named like a column is judged as the server reads it."""

import pytest

from tests.blog import problems

TENANT, EVERY_ROW = "tenant-filter", "update-without-where"
FENCED = "UPDATE doc SET size = 3 WHERE doc.org = org AND doc.id = id"
ON_THE_VARIABLE = "UPDATE doc SET size = 1 WHERE org = 1 AND doc.id = 1"


@pytest.fixture
def docs(db):
    db.run("CREATE TABLE doc (id int PRIMARY KEY, org int NOT NULL, size int)")
    db.run("CREATE TABLE job (n int PRIMARY KEY)")
    db.run("INSERT INTO doc VALUES (1, 1, 1), (2, 2, 2)")
    db.call("configure", '[[tenant]]\ncolumn = "org"')
    db.call("start_run", "routines")
    return db


def create_procedure(db, parameters, statement):
    db.run("DROP PROCEDURE IF EXISTS resize")
    body = f"BEGIN {statement}; END"
    if db.postgres:
        body = f"LANGUAGE plpgsql AS $$ #variable_conflict use_variable\n{body} $$"
    db.run(f"CREATE PROCEDURE resize({parameters}) {body}")


def found(db, sql):
    db.call("start_run", "next")
    db.run(sql)
    return [rule for rule in problems(db) if rule in (TENANT, EVERY_ROW)]


@pytest.mark.parametrize(
    ("statement", "wanted"),
    [
        (FENCED, []),
        (ON_THE_VARIABLE, [TENANT]),
        ("UPDATE doc SET size = 0 WHERE id = id AND org = org", [TENANT, EVERY_ROW]),
        ("INSERT INTO doc (id, org) VALUES (id + 10, org)", []),
    ],
)
def test_a_parameter_hides_its_column(docs, statement, wanted):
    create_procedure(docs, "ORG int, id int", statement)
    assert found(docs, "CALL resize(1, 1)") == wanted


def test_the_same_text_means_the_column_elsewhere(docs):
    create_procedure(docs, "org int", ON_THE_VARIABLE)
    assert found(docs, "CALL resize(1)") == [TENANT]
    assert found(docs, ON_THE_VARIABLE) == []
    create_procedure(docs, "other int", ON_THE_VARIABLE)
    assert found(docs, "CALL resize(1)") == []


@pytest.mark.engines("mysql", "mariadb")
def test_a_triggers_own_variable_hides_its_column(docs):
    body = f"BEGIN DECLARE id, org int DEFAULT NEW.n; IF org > 0 THEN {FENCED}; END IF; END"
    docs.run(f"CREATE TRIGGER resize AFTER INSERT ON job FOR EACH ROW {body}")
    assert found(docs, "INSERT INTO job VALUES (1)") == []
    assert docs.value("SELECT count(*) FROM doc WHERE org = 1 AND size = 3") == 1


@pytest.mark.engines("postgres")
def test_in_a_sql_function_the_column_hides_the_parameter(docs):
    docs.run(f"CREATE FUNCTION resize(org int, id int) RETURNS void LANGUAGE sql AS '{FENCED}'")
    assert found(docs, "SELECT resize(1, 1)") == [TENANT, EVERY_ROW]
