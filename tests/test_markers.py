"""Which calls belong to which test: begin_test, end_test, their `_in` forms, and comment tags."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.blog import (
    CLEAN,
    CLEAN_SHAPE,
    DEEP_PAGE,
    NULL_COMPARISON,
    UNINDEXED,
    UNINDEXED_SHAPE,
    feed,
    load,
    problems,
    verdicts,
)
from tests.harness import unique, wait_until

COUNTS = ("calls", "selects", "inserts", "updates", "deletes")


def test_end_test_answers_with_counts_findings_and_a_report(blog):
    blog.run(NULL_COMPARISON)
    with blog.test("checkout") as result:
        blog.run(UNINDEXED)
        blog.run(CLEAN)
        blog.run("INSERT INTO authors (id) VALUES (6)")
        blog.run("UPDATE authors SET name = 'x' WHERE id = 6")
        blog.run("DELETE FROM posts WHERE id = 1")
    blog.run(CLEAN)
    [row] = blog.view("tests")
    assert (row["test"], row["database_name"]) == ("checkout", blog.database)
    for source in (result, row):
        assert [source[key] for key in ("verdict", *COUNTS)] == ["failed", 5, 2, 1, 1, 1]
    assert [f["rule"] for f in result["findings"] if f["severity"] != "info"] == [
        "missing-where-index"
    ]
    assert {f["id"] for f in result["findings"]} == {f["id"] for f in blog.view("test_findings")}
    for part in ("error[missing-where-index]", UNINDEXED_SHAPE, "CREATE INDEX"):
        assert part in result["report"]


def test_a_warning_does_not_fail_a_test_by_default(blog):
    with blog.test("t") as result:
        blog.run(DEEP_PAGE)
    assert (result["verdict"], problems(blog)) == ("clean", ["offset-pagination"])


def test_a_test_that_sends_nothing_is_clean(db):
    with db.test("idle") as result:
        pass
    assert (result["verdict"], result["calls"], result["findings"]) == ("clean", 0, [])
    assert verdicts(db) == [("idle", "clean", 0)]


def test_a_test_holds_every_connection_to_its_database_and_no_other(admin):
    db, elsewhere = load(admin.create_database()), load(admin.create_database())
    opened_before = db.connect()
    with db.test("t") as result:
        opened_before.run(CLEAN)
        with db.connect() as closed_within:
            closed_within.run(CLEAN)
        elsewhere.run(UNINDEXED)
    assert (result["verdict"], result["calls"]) == ("clean", 2)


def test_a_loop_dealt_out_to_a_pool_is_found(blog):
    pool = [blog.connect() for _ in range(3)]
    with blog.test("t"):
        for (author,) in pool[0].run("SELECT author_id FROM posts ORDER BY id LIMIT 10"):
            pool[author % 3].run("SELECT name FROM authors WHERE id = %s", [author])
    assert problems(blog) == ["n-plus-one"]


def test_lookups_in_separate_tests_are_no_loop(blog):
    for author in range(1, 6):
        with blog.test("lookup"):
            blog.run("SELECT name FROM authors WHERE id = %s", [author])
    assert problems(blog) == []


def test_a_name_begun_twice_is_two_tests(blog):
    for sql in (UNINDEXED, CLEAN):
        with blog.test("retried"):
            blog.run(sql)
    assert verdicts(blog) == [("retried", "clean", 1), ("retried", "failed", 1)]


def test_begin_test_ends_the_one_that_this_connection_left_open(blog):
    blog.call("begin_test", "first")
    blog.run(UNINDEXED)
    with blog.test("second"):
        blog.run(CLEAN)
    assert verdicts(blog) == [("first", "failed", 1), ("second", "clean", 1)]


def test_a_test_whose_runner_died_does_not_spoil_the_next(blog):
    with blog.connect() as runner:
        runner.call("begin_test", "abandoned")
        session = runner.session_id()
    blog.wait_for_end_of(session)
    with blog.test("next") as result:
        blog.run(CLEAN)
    assert (result["verdict"], result["calls"]) == ("clean", 1)


def test_end_test_with_no_test_open_is_an_error(db):
    assert "begin_test" in str(db.error("SELECT query_audit.end_test()"))


@pytest.mark.parametrize("call", ["begin_test(NULL)", "configure(NULL)", "start_run(NULL)"])
def test_a_null_argument_is_an_error_and_not_ignored(db, call):
    assert "null" in str(db.error(f"SELECT query_audit.{call}")).lower()


def test_markers_outlive_a_rollback(blog):
    blog.run("BEGIN")
    blog.call("begin_test", "t")
    blog.run("ROLLBACK")
    blog.run(CLEAN)
    blog.run("BEGIN")
    blog.end_test()
    blog.run("ROLLBACK")
    blog.run(CLEAN)
    assert verdicts(blog) == [("t", "clean", 1)]


def test_a_call_belongs_to_the_test_in_which_it_started(blog):
    holder, waiter = blog.connect(), blog.connect()
    update = "UPDATE authors SET name = 'x' WHERE id = 1"
    holder.run("BEGIN")
    holder.run(update)
    with ThreadPoolExecutor(1) as pool, holder:
        with blog.test("started") as result:
            blocked = pool.submit(waiter.run, update)
            wait_until(lambda: blog.status()["calls"] == 2, "the call to start")
        with blog.test("ended"):
            holder.run("ROLLBACK")
            blocked.result()
    assert (result["verdict"], result["calls"]) == ("clean", 1)
    assert [(r["test"], r["row_count"]) for r in blog.view("test_statements")] == [("started", 1)]


def test_a_databases_own_name_is_no_glob(admin):
    prefix = unique("app")
    starred, other = (load(admin.create_database(f"{prefix}{end}")) for end in ("*", "_2"))
    starred.call("configure", 'fail_on = "never"')
    with starred.test("one"), other.test("two"):
        other.run(UNINDEXED)
    starred.call("reset")
    assert verdicts(admin) == [("two", "failed", 1)]


def test_two_tests_open_on_one_database_are_both_incomplete(blog):
    other = blog.connect()
    with blog.test("one") as one, other.test("two") as two:
        blog.run(CLEAN)
    for result in (one, two):
        assert result["verdict"] == "incomplete"
        assert "tag" in result["report"]
    assert [verdict for _, verdict, _ in verdicts(blog)] == ["incomplete"] * 2
    assert "tag" in str(blog.error("SELECT query_audit.assert_clean()"))


def test_tests_open_on_two_databases_do_not_overlap(admin):
    first, second = load(admin.create_database()), load(admin.create_database())
    with first.test("one"), second.test("two"):
        first.run(CLEAN)
        second.run(UNINDEXED)
    assert verdicts(admin) == [("one", "clean", 1), ("two", "failed", 1)]


def test_a_glob_covers_present_and_future_databases(admin):
    prefix = unique("app")
    present, unrelated = load(admin.create_database(f"{prefix}_1")), load(admin.create_database())
    admin.call("begin_test_in", f"{prefix}_*", "spread")
    present.run(UNINDEXED)
    unrelated.run(NULL_COMPARISON)
    future = admin.create_database(f"{prefix}_2", extension=False)
    future.run("CREATE TABLE tags (id int PRIMARY KEY)")
    future.run("SELECT id FROM tags WHERE id = 1")
    result = admin.end_test(f"{prefix}_*")
    assert (result["verdict"], result["calls"]) == ("failed", 2)
    assert problems(admin) == ["missing-where-index"]
    rows = admin.view("test_statements", test="spread")
    assert sorted(row["database_name"] for row in rows) == [present.database, future.database]


def test_an_underscore_in_a_glob_is_no_wildcard(admin):
    prefix = unique("app")
    db = load(admin.create_database(f"{prefix}x1"))
    admin.call("begin_test_in", f"{prefix}_1", "t")
    db.run(CLEAN)
    assert admin.end_test(f"{prefix}_1")["calls"] == 0


@pytest.mark.parametrize("rounds", [200, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_call_just_before_end_test_on_another_connection_is_in_that_test(blog, rounds):
    app = blog.connect()
    for _ in range(rounds):
        with blog.test("race") as result:
            app.run(CLEAN)
        assert (result["verdict"], result["calls"]) == ("clean", 1)
    assert blog.value("SELECT sum(row_count) FROM query_audit.test_statements") == rounds


def test_the_test_tag_separates_parallel_tests_on_one_database(blog):
    other = blog.connect()
    for _ in range(2):
        blog.run(f"{CLEAN} /*test='one'*/")
        other.run(f"/*test='shop%3A%3Atwo'*/ {UNINDEXED}")
    assert verdicts(blog) == [("one", "clean", 2), ("shop::two", "failed", 2)]


def test_tagged_tests_may_overlap_their_markers(blog):
    other = blog.connect()
    with blog.test("one") as one, other.test("two") as two:
        blog.run(f"{CLEAN} /*test='one'*/")
        other.run(f"{UNINDEXED} /*test='two'*/")
    assert [(r["verdict"], r["calls"]) for r in (one, two)] == [("clean", 1), ("failed", 1)]


@pytest.mark.parametrize(
    ("comment", "parts"),
    [
        ("/*file='blog%2Fviews.py',function='feed',line='31'*/", ["blog/views.py:31", "feed"]),
        ("/*source_location='app%2Fmodels%2Fpost.rb%3A7'*/", ["app/models/post.rb:7"]),
        ("/*application:Blog,controller:posts,action:index*/", ["posts", "index"]),
        ("/*route='%2Ffeed%2F%3Cid%3E',traceparent='00-5bd66ef5-01'*/", ["/feed/<id>"]),
    ],
)
def test_a_comment_gives_the_origin_and_leaves_the_fingerprint(blog, comment, parts):
    feed(blog, comment)
    blog.run(CLEAN)
    [finding] = blog.view("findings", rule="n-plus-one")
    assert [part for part in parts if part not in finding["origin"]] == []
    [statement] = blog.view("statements", statement=CLEAN_SHAPE)
    assert statement["calls"] == 6


def test_a_tag_inside_a_string_is_a_value(blog):
    blog.run("SELECT id FROM authors WHERE country = '/*file:a.py,test:t*/'")
    assert blog.view("tests") == []
    assert {finding["origin"] for finding in blog.view("findings")} == {None}


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize(
    ("opening", "expected"), [("BEGIN", ["implicit-commit"]), ("SET autocommit = 0", [])]
)
def test_ddl_commits_a_transaction_that_began_before_the_test(blog, opening, expected):
    app = blog.connect()
    app.run(opening)
    with blog.test("wrapped"):
        app.run("UPDATE authors SET name = 'x' WHERE id = 1")
        app.run("CREATE TABLE scratch (id int)")
    assert problems(blog) == expected
