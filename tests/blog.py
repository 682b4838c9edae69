"""The small application that most tests send: its schema, and statements with known findings."""

from tests.harness import Client

SCHEMA = [
    "CREATE TABLE authors (id int PRIMARY KEY, name varchar(80), country varchar(80))",
    "CREATE TABLE posts (id int PRIMARY KEY, author_id int NOT NULL, title varchar(80),"
    " FOREIGN KEY (author_id) REFERENCES authors (id))",
    "CREATE INDEX posts_author_id ON posts (author_id)",
    "INSERT INTO authors VALUES " + ", ".join(f"({i}, 'A{i}', 'C{i}')" for i in range(1, 6)),
    "INSERT INTO posts VALUES " + ", ".join(f"({i}, {i}, 'T{i}')" for i in range(1, 6)),
]

CLEAN = "SELECT name FROM authors WHERE id = 1"
CLEAN_SHAPE = "SELECT name FROM authors WHERE id = ?"
# An error: missing-where-index.
UNINDEXED = "SELECT id FROM authors WHERE country = 'C1'"
UNINDEXED_SHAPE = "SELECT id FROM authors WHERE country = ?"
# An error: null-comparison.
NULL_COMPARISON = "SELECT id FROM posts WHERE title = NULL"
# A warning: offset-pagination.
DEEP_PAGE = "SELECT id FROM posts ORDER BY id LIMIT 10 OFFSET 5000"
# An info finding: select-all.
SELECT_ALL = "SELECT * FROM authors WHERE id = 1"


def load(db: Client) -> Client:
    """Creates the blog, and then starts a run that holds nothing of that."""
    for sql in SCHEMA:
        db.run(sql)
    db.call("start_run", "blog")
    return db


def feed(db: Client, comment: str = "") -> None:
    """An N+1 loop: five posts, then each one's author."""
    for (author,) in db.run("SELECT author_id FROM posts ORDER BY id LIMIT 10"):
        db.run(f"SELECT name FROM authors WHERE id = {author} {comment}")


def problems(db: Client, view: str = "findings", **equal: object) -> list[str]:
    """The rule of each error and warning."""
    return sorted(row["rule"] for row in db.view(view, **equal) if row["severity"] != "info")


def counts(db: Client) -> dict[str, tuple[int, int, int]]:
    """Each statement's calls, errors and rows."""
    rows = db.view("statements")
    return {row["statement"]: (row["calls"], row["errors"], row["row_count"]) for row in rows}


def verdicts(db: Client) -> list[tuple[str, str, int]]:
    """Each test's name, verdict and calls."""
    return sorted((row["test"], row["verdict"], row["calls"]) for row in db.view("tests"))
