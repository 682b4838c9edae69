"""Applies the fix that each index rule prints, and asks the server whether it worked."""

import re

import pytest

ROWS = 10_000
INNODB = ("mysql", "mariadb")
POSTGRES = ("postgres",)
EXPRESSIONS = ("postgres", "mysql")

# `order` and `Rank` need quotes. The padding makes a scan cost more than an index.
COLUMNS = """id int PRIMARY KEY, owner_id int NOT NULL, code varchar(40) NOT NULL,
    name varchar(40) NOT NULL, note text NOT NULL, total int NOT NULL, first int NOT NULL,
    second int NOT NULL, {rank} int NOT NULL, padding char(250) NOT NULL"""
ROW = """n, n % 10, concat('code', n), concat('Name', n), concat('note', n), n * 7919 % 10007,
    n, n, n, repeat('x', 250)"""


def scenario(rule, sql, engines=(), symptom="scan", name=None):
    marks = pytest.mark.engines(*engines)
    return pytest.param(rule, sql, symptom, marks=marks, id=f"{rule}/{name}" if name else rule)


SCENARIOS = [
    scenario("missing-where-index", "SELECT * FROM {order} WHERE total > 5 AND code = 'code7'"),
    scenario("missing-where-index", "SELECT * FROM {order} WHERE {rank} = 7", name="quoted"),
    scenario("missing-where-index", "SELECT * FROM {order} WHERE note = 'note7'", name="text"),
    scenario("missing-where-index", "SELECT * FROM {order} WHERE code LIKE 'code77%'", name="like"),
    scenario(
        "missing-where-index", "SELECT * FROM {order} WHERE code = 'a' OR total = 7", name="or"
    ),
    scenario("composite-index-leading-column", "SELECT * FROM {order} WHERE second = 7"),
    scenario("dml-without-index", "UPDATE {order} SET name = 'a' WHERE code = 'code7'"),
    scenario("dml-without-index", "DELETE FROM {order} WHERE total < 0", name="delete"),
    scenario(
        "for-update-without-index", "SELECT * FROM {order} WHERE total = 7 FOR UPDATE", INNODB
    ),
    scenario(
        "missing-join-index",
        "SELECT b.* FROM {order} a JOIN {order} b ON b.total = a.first WHERE a.id = 7",
    ),
    scenario(
        "or-abuse", "SELECT * FROM {order} WHERE id = 1 OR code = 'a' OR name = 'a' OR total = 7"
    ),
    scenario("where-function", "SELECT * FROM {order} WHERE lower(name) = 'name7'", EXPRESSIONS),
    scenario(
        "where-function",
        "SELECT b.* FROM {order} a JOIN {order} b ON lower(b.name) = a.code WHERE a.id = 7",
        POSTGRES,
        name="join",
    ),
    scenario(
        "where-function",
        "SELECT * FROM {order} WHERE UPPER(name::text) LIKE UPPER('name77%')",
        POSTGRES,
        name="prefix",
    ),
    scenario("where-function", "SELECT * FROM {order} WHERE id::text = '7'", POSTGRES, name="cast"),
    scenario(
        "where-function",
        "SELECT * FROM {order} WHERE name ILIKE 'name777%'",
        POSTGRES,
        name="ilike",
    ),
    scenario(
        "like-leading-wildcard",
        "SELECT * FROM {order} WHERE UPPER(name::text) LIKE UPPER('%e777%') OR code LIKE '%e777'",
        POSTGRES,
    ),
    scenario("regexp-instead-of-like", "SELECT * FROM {order} WHERE name ~* 'e777$'", POSTGRES),
    scenario(
        "order-by-limit-without-index", "SELECT * FROM {order} ORDER BY total DESC, id LIMIT 3"
    ),
    scenario("missing-order-by-index", "SELECT total FROM {order} ORDER BY total"),
    scenario("missing-group-by-index", "SELECT total, count(*) FROM {order} GROUP BY total"),
    scenario(
        "filesort",
        "SELECT * FROM {order} WHERE owner_id = 7 ORDER BY total DESC LIMIT 3",
        symptom="sort",
    ),
    scenario(
        "covering-index-opportunity",
        "SELECT total FROM {order} WHERE owner_id = 7",
        symptom="table read",
    ),
]


def with_names(db, sql):
    return sql.format(order=db.quote("order"), rank=db.quote("Rank"))


def analyse(db):
    db.run(with_names(db, "VACUUM ANALYZE {order}" if db.postgres else "ANALYZE TABLE {order}"))


@pytest.fixture
def shop(db):
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    numbers = "SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n FROM " + " CROSS JOIN ".join(
        f"({digits}) {alias}" for alias in "abce"
    )
    for sql in (
        f"CREATE TABLE {{order}} ({COLUMNS})",
        "CREATE INDEX by_owner ON {order} (owner_id)",
        "CREATE INDEX by_pair ON {order} (first, second)",
        f"INSERT INTO {{order}} SELECT {ROW} FROM ({numbers}) numbers",
    ):
        db.run(with_names(db, sql))
    assert db.value(with_names(db, "SELECT count(*) FROM {order}")) == ROWS
    analyse(db)
    return db


def symptoms(db, sql):
    """What the server's plan does that an index can spare it."""
    if db.postgres:
        plan = "\n".join(line for (line,) in db.run(f"EXPLAIN {sql}"))
        seen = {
            # Reading all of an index for its second column is a scan too.
            "scan": re.search("Seq Scan|(using|on) by_pair", plan),
            "sort": "Sort" in plan,
            "table read": "Index Only Scan" not in plan,
        }
    else:
        steps = db.records(f"EXPLAIN FORMAT=TRADITIONAL {sql}")
        extras = {extra for step in steps for extra in (step["Extra"] or "").split("; ")}
        seen = {
            # MySQL's UPDATE walks the primary key, and MariaDB's too.
            "scan": any(
                step["type"] == "ALL" or (step["type"], step["key"]) == ("index", "PRIMARY")
                for step in steps
            ),
            "sort": "Using filesort" in extras,
            "table read": "Using index" not in extras,
        }
    return {symptom for symptom, shown in seen.items() if shown}


def findings(db, test, sql):
    db.run("BEGIN")
    with db.test(test):
        db.run(sql)
    db.run("ROLLBACK")
    return db.view("test_findings", test=test, database_name=db.database)


def apply(db, fix):
    statements = [statement.strip() for statement in fix.split(";")[:-1]]
    assert statements, fix
    for statement in statements:
        db.run(statement)
    analyse(db)


@pytest.mark.parametrize(("rule", "sql", "symptom"), SCENARIOS)
def test_the_fix_ends_both_the_finding_and_its_cause(shop, rule, sql, symptom):
    sql = with_names(shop, sql)
    [fix] = [found["fix"] for found in findings(shop, "before", sql) if found["rule"] == rule]
    assert symptom in symptoms(shop, sql)

    apply(shop, fix)

    after = findings(shop, "after", sql)
    assert [f["rule"] for f in after if f["rule"] == rule or f["severity"] != "info"] == [], fix
    assert symptom not in symptoms(shop, sql), fix


def test_one_index_serves_the_findings_that_it_can(shop):
    filters = ["code = 'a'", "name = 'a' AND code = 'a'", "code = 'a' AND name = 'a' AND total > 1"]
    reads = [with_names(shop, f"SELECT * FROM {{order}} WHERE {where}") for where in filters]
    for sql in reads:
        findings(shop, "before", sql)
    fixes = [found["fix"] for found in shop.view("findings", rule="missing-where-index")]
    assert len(fixes) == len(reads)
    [fix] = set(fixes)

    apply(shop, fix)

    for sql in reads:
        assert "scan" not in symptoms(shop, sql)
        assert "missing-where-index" not in {
            found["rule"] for found in findings(shop, "after", sql)
        }


@pytest.mark.engines("postgres")
def test_the_fix_names_a_schema_that_is_not_on_the_search_path(db):
    db.run('CREATE SCHEMA "Billing"')
    db.run('CREATE TABLE "Billing".invoices (id int PRIMARY KEY, total int)')
    sql = 'SELECT id FROM "Billing".invoices WHERE total = 1'
    [fix] = [found["fix"] for found in findings(db, "before", sql) if found["severity"] == "error"]

    db.run(fix)

    assert {found["severity"] for found in findings(db, "after", sql)} <= {"info"}
