"""query_audit.toml: its sections, which configuration applies, and mistakes in one."""

import pytest

from tests.blog import (
    CLEAN,
    DEEP_PAGE,
    NULL_COMPARISON,
    SELECT_ALL,
    UNINDEXED,
    feed,
    load,
    problems,
    verdicts,
)
from tests.harness import unique


def severity(level, rule="missing-where-index"):
    return f'[rules.{rule}]\nseverity = "{level}"\n'


def suppress(**keys):
    lines = [f'{key} = "{value}"\n' for key, value in keys.items()]
    return "".join(["[[suppress]]\n", *lines, 'reason = "250 rows, für immer"\n'])


def severities(db, **equal):
    rows = db.view("test_findings", rule="missing-where-index", **equal)
    return [row["severity"] for row in rows]


def test_the_configuration_in_force_when_reading_judges_earlier_calls(blog):
    with blog.test("t"):
        blog.run(UNINDEXED)
    for config, wanted, verdict in (
        (severity("warning"), ["warning"], "clean"),
        (severity("off"), [], "clean"),
        ("", ["error"], "failed"),
    ):
        blog.call("configure", config)
        assert (severities(blog), verdicts(blog)) == (wanted, [("t", verdict, 1)])


def test_the_rules_view_shows_the_configuration(db):
    db.call("configure", severity("off") + severity("error", "select-all"))
    assert not db.view("rules", rule="missing-where-index")[0]["enabled"]
    assert db.view("rules", rule="select-all")[0]["severity"] == "error"


def test_thresholds_apply_to_earlier_calls(blog):
    feed(blog)
    blog.run(DEEP_PAGE)
    for more, wanted in ((0, ["n-plus-one", "offset-pagination"]), (1, [])):
        blog.call(
            "configure",
            f"[rules.n-plus-one]\nthreshold = {5 + more}\n"
            f"[rules.offset-pagination]\nthreshold = {5000 + more}",
        )
        assert problems(blog) == wanted


def test_a_configuration_outlives_runs_reset_rollback_and_its_database(admin):
    db = admin.create_database()
    db.run("BEGIN")
    db.call("configure", severity("warning"))
    db.run("ROLLBACK")
    db.call("reset")
    db.close()
    admin.drop_database(db.database)
    admin.call("start_run", "next")
    again = load(admin.create_database(db.database))
    with again.test("t"):
        again.run(UNINDEXED)
    assert severities(admin) == ["warning"]


def test_the_most_specific_configuration_wins_whatever_the_order(admin):
    prefix = unique("app")
    admin.call("configure_in", f"{prefix}_a1", severity("off"))
    admin.call("configure_in", f"{prefix}_a*", severity("info"))
    admin.call("configure_in", f"{prefix}_*", severity("warning"))
    names = [f"{prefix}_a1", f"{prefix}_a2", f"{prefix}_b", f"{prefix}x"]
    for db in [load(admin.create_database(name)) for name in names]:
        with db.test("t"):
            db.run(UNINDEXED)
    found = [severities(admin, database_name=name) for name in names]
    assert found == [[], ["info"], ["warning"], ["error"]]
    admin.call("configure_in", f"{prefix}_a1", "")
    assert severities(admin, database_name=names[0]) == ["info"]


@pytest.mark.parametrize(
    "keys",
    [
        {"rule": "missing-*"},
        {"table": "auth?rs"},
        {"column": "country"},
        {"origin": "admin/*"},
        {"test": "*report*"},
        {"rule": "missing-where-index", "table": "authors", "column": "c*"},
    ],
    ids=" ".join,
)
def test_a_suppression_hides_what_it_matches_and_nothing_else(blog, keys):
    with blog.test("test_report_page"):
        blog.run(f"{UNINDEXED} /*file='admin/reports/views.py'*/")
    with blog.test("test_feed"):
        blog.run(NULL_COMPARISON)
    blog.call("configure", suppress(**keys))
    assert problems(blog) == problems(blog, "test_findings") == ["null-comparison"]
    assert verdicts(blog) == [("test_feed", "failed", 1), ("test_report_page", "clean", 1)]
    rows = blog.view("all_findings", severity="error")
    assert {row["rule"]: (row["state"], row["reason"]) for row in rows} == {
        "missing-where-index": ("suppressed", "250 rows, für immer"),
        "null-comparison": ("open", None),
    }


def test_a_suppression_can_name_a_fingerprint(blog):
    blog.run(UNINDEXED)
    blog.call("configure", suppress(fingerprint=blog.view("statements")[0]["fingerprint"]))
    blog.run(NULL_COMPARISON)
    assert problems(blog) == ["null-comparison"]


def test_a_suppression_applies_to_occurrences_before_they_merge(blog):
    blog.call("configure", suppress(test="legacy*"))
    for name in ("legacy_1", "modern", "legacy_2"):
        with blog.test(name):
            blog.run(NULL_COMPARISON)
    [finding] = blog.view("findings", rule="null-comparison")
    assert (finding["first_test"], finding["occurrences"]) == ("modern", 1)
    assert [row["state"] for row in blog.view("all_findings", id=finding["id"])] == ["open"]


def test_suppressions_show_whether_they_matched(blog):
    rule = "missing-where-index"
    blog.call("configure", suppress(rule=rule, table="authors") + suppress(rule=rule, table="x"))
    blog.run(UNINDEXED)
    assert {row["table"]: row["matches"] for row in blog.view("suppressions")} == {
        "authors": 1,
        "x": 0,
    }


@pytest.mark.parametrize("config", [severity("off", "n-plus-one"), suppress(rule="n-plus-one")])
def test_silencing_a_cause_does_not_bring_out_its_echo(blog, config):
    blog.call("configure", config)
    feed(blog)
    assert blog.view("findings", table_name="authors") == []


@pytest.mark.parametrize(
    ("limit", "sql"),
    [
        ("max_calls", CLEAN),
        ("max_selects", CLEAN),
        ("max_inserts", "INSERT INTO authors (id) SELECT max(id) + 1 FROM authors"),
        ("max_updates", "UPDATE authors SET name = 'x' WHERE id = 1"),
        ("max_deletes", "DELETE FROM posts WHERE id = 1"),
    ],
)
def test_a_budget_fails_a_matching_test_that_goes_over_it(blog, limit, sql):
    blog.call("configure", f'[[budget]]\ntest = "*feed*"\n{limit} = 2')
    for name, calls, verdict in (
        ("feed_a", 2, "clean"),
        ("feed_b", 3, "failed"),
        ("c", 3, "clean"),
    ):
        with blog.test(name) as result:
            for _ in range(calls):
                blog.run(sql)
        assert result["verdict"] == verdict
    [finding] = blog.view("test_findings", rule="query-budget")
    assert (finding["test"], finding["severity"]) == ("feed_b", "error")
    assert all(number in finding["detail"] for number in "23")


@pytest.mark.parametrize(
    "keys",
    [
        'operation = "delete"',
        'operation = "delete"\ntable = "posts"',
        'column = "author_id"',
        "pattern = '^DELETE .* posts'",
    ],
)
def test_a_custom_rule_finds_what_it_describes(blog, keys):
    message = "Posts aren't deleted."
    blog.call(
        "configure",
        f'[[custom]]\nid = "keep-posts"\nseverity = "warning"\nmessage = "{message}"\n{keys}',
    )
    blog.run(SELECT_ALL)
    blog.run("UPDATE posts SET title = 'DELETE FROM posts' WHERE id = 1")
    blog.run("DELETE FROM posts WHERE author_id = 1")
    [finding] = blog.view("findings", rule="keep-posts")
    assert (finding["severity"], finding["table_name"]) == ("warning", "posts")
    assert message in finding["detail"]
    assert finding["statement"].startswith("DELETE")
    assert blog.view("rules", rule="keep-posts")


MISTAKES = {
    "key": ('fial_on = "never"', 1, "fail_on"),
    "value": ('scope = "test"', 1, "tests"),
    "rule": ("[rules.n-plus-1]\nthreshold = 5", 1, "n-plus-one"),
    "option": ("[rules.n-plus-one]\ntreshold = 5", 2, "threshold"),
    "option of another rule": ("[rules.select-all]\nthreshold = 5", 2, "threshold"),
    "severity": ('[rules.select-all]\nseverity = "warn"', 2, "warning"),
    "type": ('[rules.n-plus-one]\nthreshold = "five"', 2, "threshold must be a whole number"),
    "negative": ("samples = -1", 1, "0 or more"),
    "section": ('[[supress]]\nrule = "select-all"', 1, "suppress"),
    "no reason": ('[[suppress]]\nrule = "select-all"', 1, "reason"),
    "suppressed rule": ('[[suppress]]\nrule = "select-al"\nreason = "r"', 2, "select-all"),
    "budget key": ('[[budget]]\ntest = "*"\nmax_call = 1', 3, "max_calls"),
    "budget with no limit": ('[[budget]]\ntest = "*"', 1, "max_calls"),
    "regex": ('[[custom]]\nid = "a"\nmessage = "m"\npattern = "("', 4, "unclosed"),
    "taken id": ('[[custom]]\nid = "select-all"\nmessage = "m"\ntable = "t"', 2, "select-all"),
    "toml": ("fail_on = never", 1, ""),
}


@pytest.mark.parametrize(("text", "line", "word"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_with_its_line_and_the_old_configuration_stays(
    admin, text, line, word
):
    admin.call("configure", severity("off"))
    try:
        message = str(admin.error("SELECT query_audit.configure(%s)", [f"# Ours.\r\n\r\n{text}"]))
        assert f"line {line + 2}" in message
        assert word in message
        assert not admin.view("rules", rule="missing-where-index")[0]["enabled"]
    finally:
        admin.call("configure", "")


def as_saved_on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def test_a_bom_and_crlf_change_nothing(blog):
    blog.run(UNINDEXED)
    blog.run(NULL_COMPARISON)
    config = severity("warning") + '[[suppress]]\ntable = "posts"\nreason = """two\nlines"""\n'
    blog.call("configure", config)
    plain = blog.view("all_findings")
    blog.call("configure", as_saved_on_windows(config))
    assert blog.view("all_findings") == plain
    assert problems(blog) == ["missing-where-index"]


def test_the_servers_file_applies_until_a_database_has_its_own(private_server):
    file = private_server.folder / "query_audit.toml"
    file.write_bytes(as_saved_on_windows(severity("warning")).encode())
    private_server.restart(private_server.option("config_file", file))
    with private_server.connect() as db:
        db.create_extension()
        with load(db).test("t"):
            db.run(UNINDEXED)
        assert (severities(db), db.status()["config_source"]) == (["warning"], str(file))

        db.call("configure", severity("info"))
        assert severities(db) == ["info"]
        db.call("configure", "")

        file.write_text(severity("off"))
        assert severities(db) == []

        file.write_text('\nfial_on = "never"')
        with db.test("with a bad file") as result:
            assert db.run(CLEAN) == [("A1",)]
        assert (result["verdict"], db.status()["complete"]) == ("incomplete", False)
        assert all(part in db.status()["problem"] for part in (str(file), "line 2", "fail_on"))

        file.unlink()
        assert str(file) in str(db.error("SELECT query_audit.assert_clean()"))
