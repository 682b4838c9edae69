"""A run and a comparison in the formats that CI systems read."""

import json
from xml.etree import ElementTree

import pytest

from tests import blog as sql
from tests.formats import NEW, OLD, Comment, annotations, once, printed, sarif_run

COMPARE = ("compare", "--baseline", OLD, "--candidate", NEW)
REPORT = ("report", "run")


@pytest.fixture
def recorded(runs, shell):
    """Two errors and a warning in tests, from a suite in a folder of its repository."""
    (shell.home.parent / ".git").mkdir()
    (shell.home / "my views.py").touch()
    db = runs.db
    with db.test("test_feed"):
        sql.feed(db, "/*file='my%20views.py',line='31'*/")
    with db.test("tests/test_posts.py::test_untitled"):
        db.run(sql.NULL_COMPARISON)
    with db.test("test_page"):
        db.run(sql.DEEP_PAGE)
    with db.test("test_author"):
        db.run(sql.CLEAN)
    return runs.save("run")


def edited(shell, each=0, **fields):
    """Saves the example's second release as `run`, with long findings of `each` severity."""
    run = json.loads(NEW.read_text())
    model = run["findings"][0] | {"detail": "é" * 5000, "fix": "x " * 900, "first_test": None}
    if each:
        run["findings"] = [
            model | {"severity": level, "id": f"{level}{n}", "table_name": f"t{n}"}
            for level in ("error", "warning", "info")
            for n in range(each)
        ]
    (shell.home / "run").write_text(json.dumps(run | fields))


@once
def test_sarif_pins_each_finding_to_the_best_place_known(shell, recorded):
    run = sarif_run(printed(shell, "sarif", *REPORT))
    places = {}
    for result in run["results"]:
        place = result["locations"][0]["physicalLocation"]
        where = place["artifactLocation"]["uri"], place["region"]["startLine"]
        places[result["ruleId"]] = result["level"], *where
    assert places["n-plus-one"] == ("error", "home/my%20views.py", 31)
    assert places["null-comparison"] == ("error", "tests/test_posts.py", 1)
    assert places["offset-pagination"] == ("warning", "query_audit.toml", 1)
    hashes = [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]
    assert hashes == [finding["id"] for finding in recorded["findings"]]
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == places.keys()
    assert run["invocations"][0]["executionSuccessful"]


def test_sarif_describes_every_rule_within_githubs_limits(shell):
    names = [line.split()[0] for line in shell.run("rules").stdout.splitlines()] + ["a-custom-rule"]
    model = json.loads(NEW.read_text())["findings"][0]
    edited(shell, findings=[model | {"rule": name, "id": name} for name in names])
    rules = sarif_run(printed(shell, "sarif", *REPORT))["tool"]["driver"]["rules"]
    assert sorted(rule["id"] for rule in rules) == sorted(names)
    for rule in rules:
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert rule["help"]["text"]


def outcomes(xml):
    cases = ElementTree.fromstring(xml).iter("testcase")
    return {case.get("name"): [child.tag for child in case] for case in cases}


@once
def test_junit_has_a_case_for_each_test_and_follows_fail_on(shell, recorded):
    xml = printed(shell, "junit", *REPORT)
    assert ElementTree.fromstring(xml).get("failures") == "2"
    cases = outcomes(xml)
    assert cases["test_feed"][0] == cases["tests/test_posts.py::test_untitled"][0] == "failure"
    assert (cases["test_page"], cases["test_author"]) == (["system-out"], [])
    stricter = outcomes(printed(shell, "junit", *REPORT, "--fail-on", "warning"))
    assert stricter["test_page"][0] == "failure"


def test_junit_fails_a_finding_that_belongs_to_no_test(shell):
    edited(shell, each=2, tests=[], test_findings=[])
    cases = list(outcomes(printed(shell, "junit", *REPORT)).values())
    assert (cases.count(["failure"]), cases.count(["system-out"])) == (2, 4)


@once
def test_github_gets_annotations_and_a_summary(shell, recorded):
    summary = shell.home / "summary.md"
    summary.write_text("Earlier words")
    log = printed(shell, "github", *REPORT, GITHUB_STEP_SUMMARY=str(summary))
    loop = annotations(log)[0]
    assert loop.level == "error"
    assert loop.properties == {"file": "home/my views.py", "line": "31", "title": "n-plus-one"}
    assert loop.message.splitlines()[0] == recorded["findings"][0]["detail"]
    assert len(annotations(log)) == len(recorded["findings"])
    comment = Comment(summary.read_text())
    assert comment.tags[:2] == ["p", "h2"]
    assert "2 errors, 1 warning in 4 tests" in comment.text


def test_a_large_run_keeps_to_githubs_limits_and_says_what_is_missing(shell):
    edited(shell, each=40)
    summary = shell.home / "summary.md"
    summary.write_text("x" * 900_000)
    log = printed(shell, "github", *REPORT, GITHUB_STEP_SUMMARY=str(summary))
    levels = [annotation.level for annotation in annotations(log)]
    assert levels == ["error"] * 10 + ["warning"] * 10 + ["notice"] * 10
    assert all(len(annotation.message) <= 4096 for annotation in annotations(log))
    assert "90 annotations left out" in log
    assert 950_000 < summary.stat().st_size <= 1024 * 1024

    for grouping in [], ["--group-by", "table"]:
        markdown = printed(shell, "markdown", *REPORT, *grouping)
        assert len(markdown) <= 65_536
        assert "40 errors, 40 warnings" in markdown
        assert " more, which --format html shows" in Comment(markdown).text
    assert Comment(printed(shell, "markdown", *REPORT, "--all")).tags.count("pre") == 80


def test_no_format_lets_an_incomplete_run_pass(shell):
    problem = "3 records were dropped"
    edited(shell, verdict="incomplete", problem=problem, findings=[], test_findings=[])
    for command in REPORT, ("compare", "--baseline", OLD, "--candidate", "run"):
        for form in "text", "json", "html", "markdown", "sarif", "junit", "github":
            assert problem in printed(shell, form, *command), form
        [invocation] = sarif_run(printed(shell, "sarif", *command))["invocations"]
        assert not invocation["executionSuccessful"]
        assert outcomes(printed(shell, "junit", *command))["the audit is complete"] == ["error"]
        assert annotations(printed(shell, "github", *command))[0].level == "error"


def test_a_comparison_tells_ci_only_what_is_new(shell):
    results = sarif_run(printed(shell, "sarif", *COMPARE))["results"]
    assert [result["ruleId"] for result in results][:2] == ["n-plus-one", "like-leading-wildcard"]
    assert list(outcomes(printed(shell, "junit", *COMPARE)).values()).count(["failure"]) == 1
    titles = [each.properties["title"] for each in annotations(printed(shell, "github", *COMPARE))]
    assert titles.count("n-plus-one") == 1
    assert {"schema-change", "shape-change"} <= set(titles)

    same = ("compare", "--baseline", NEW, "--candidate", NEW)
    assert sarif_run(printed(shell, "sarif", *same))["results"] == []
    assert outcomes(printed(shell, "junit", *same)) == {"the audit is complete": []}
    assert annotations(printed(shell, "github", *same)) == []
    assert "details" not in Comment(printed(shell, "markdown", *same)).tags


def test_a_pull_requests_comment_has_the_verdict_first_and_a_diff(shell):
    markdown = printed(shell, "markdown", *COMPARE)
    assert markdown.startswith("## ❌ query_audit: 1 error, 1 warning introduced")
    assert "| calls | 12 | 38 | **+26 (+217%)** |" in markdown
    assert (
        "```diff\n"
        "- SELECT id, model, price FROM bikes ORDER BY id LIMIT ?\n"
        "+ SELECT id, model, price, range_km FROM bikes ORDER BY id LIMIT ?\n"
        "```"
    ) in markdown
    assert "<details><summary>New statements (3)</summary>" in markdown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "pdf"], "possible values: text, json, html"),
        (["--format", "json", "--open"], "--open needs --format html"),
        (["--format", "sarif", "--group-by", "rule"], "--group-by does not apply"),
        (["--output", "absent/report"], "cannot write absent/report"),
    ],
)
def test_options_that_cannot_work_are_refused(shell, options, message):
    done = shell.run("report", NEW, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
