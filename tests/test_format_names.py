"""Whatever a test, a table or a file is called, the name stays text in every format."""

import json
import re
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests import blog as sql
from tests.browser import visit
from tests.formats import Comment, annotations, printed, sarif_run

SCRIPT = "</script><script>console.log(1)</script><!--"
LINK = "[a](http://x.invalid) @team #1"
TABLES = [SCRIPT, f"::error::x {LINK}|`", 'a\x1b[2J\x07\x01\x9b\n::error::y ##[error]z "<b>']
TESTS = [
    *TABLES,
    "```\n<img src=x>\r\n# big \\| \u202e\uffff %0A {0} ]]> www.x.invalid",
    "__proto__",
]
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
OUR_TAGS = {"h2", "h3", "p", "br", "strong", "em", "code", "pre", "details", "summary"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def _suite(db):
    for table in TABLES:
        db.run(f"CREATE TABLE {db.quote(table)} (id int PRIMARY KEY, note text)")
    for test, table in zip(TESTS, TABLES * 2, strict=False):
        with db.test(test):
            origin = f"/*file='{quote(test, safe='')}.py',line='3'*/"
            db.run(f"SELECT id FROM {db.quote(table)} WHERE note = NULL {origin}")
            db.run(f"INSERT INTO {db.quote(table)} VALUES ({len(test)}, 'x')")
            db.run(f"SELECT name AS {db.quote(table)} FROM authors WHERE id = 1")


@pytest.fixture
def commands(runs):
    def before():
        for test in TESTS:
            with runs.db.test(test):
                runs.db.run(sql.CLEAN)

    runs.record("old", before)
    run = runs.record(SCRIPT[9:17], lambda: _suite(runs.db))
    assert {finding["table_name"] for finding in run["findings"]} >= set(TABLES)
    return ("report", SCRIPT[9:17]), ("compare", "--baseline", "old", "--candidate", SCRIPT[9:17])


@pytest.mark.engines(once=True)
def test_names_stay_text_in_every_printed_format(shell, commands):
    report, _ = commands
    grouped = [(*report, "--group-by", key) for key in ("table", "origin", "test")]
    for command in *commands, *grouped:
        for form in "text", "markdown", "json", "html":
            text = printed(shell, form, *command, "--all")
            assert not UNSAFE.search(text), form
            assert annotations(text) == [], form
        assert SCRIPT in printed(shell, "text", *command)
        comment = Comment(printed(shell, "markdown", *command))
        assert set(comment.tags) <= OUR_TAGS
        assert SCRIPT in comment.text
        assert LINK in comment.text
        assert not re.search("[@#<]|invalid", comment.prose)

    for command in commands:
        texts = {form: printed(shell, form, *command) for form in ("sarif", "junit", "github")}
        assert not any(map(UNSAFE.search, texts.values()))
        assert annotations(texts["sarif"] + texts["junit"]) == []

        results = sarif_run(texts["sarif"])["results"]
        messages = "".join(result["message"]["text"] for result in results)
        assert SCRIPT in messages
        assert not re.search(r"[\[\]{}]", re.sub(r"\\.|\{\{|\}\}", "", messages))

        failures = ElementTree.fromstring(texts["junit"]).iter("failure")
        assert r"a\u{1b}[2J\u{7}\u{1}" in "".join(failure.text for failure in failures)

        found = annotations(texts["github"])
        assert [each.level for each in found].count("error") == len(TABLES)
        assert all(each.properties.keys() <= {"file", "line", "title"} for each in found)
        assert any(SCRIPT in each.message for each in found)
    names = [test["test"] for test in json.loads(printed(shell, "json", *report))["tests"]]
    assert sorted(names) == sorted(TESTS)


@pytest.mark.engines("postgres", once=True)
def test_names_stay_text_in_the_pages_and_their_links_work(shell, commands, browser):
    for command in commands:
        shell.run(*command, "--format", "html", "--output", "page.html")
        with visit(browser, shell.home / "page.html") as page:
            for tab, kind, count in ("tests", "Test", len(TESTS)), ("tables", "Table", 4):
                page.click(f"#tab-{tab}")
                expect(page.locator("tbody tr")).to_have_count(count)
                expect(page.locator("tbody")).to_contain_text(SCRIPT)
                expect(page.locator("tbody")).to_contain_text(r"a\u{1b}[2J")
                for name in page.locator("tbody .stop").all():
                    shown = name.text_content()
                    name.click()
                    expect(page.locator(".kind")).to_have_text(kind)
                    assert page.text_content(".subject h2") == shown
                    assert page.locator("img, script, a:not([href^='#'])").count() == 2
                    page.go_back()
                    expect(page.locator(".subject")).to_have_count(0)
