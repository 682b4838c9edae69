"""The HTML report and comparison, in headless Chromium. `visit` refuses requests and errors."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser import visit
from tests.formats import NEW, OLD, once
from tests.harness import ROOT, wait_until
from tests.harness.server import COMMAND

LOOP = "SELECT count(*) FROM price_audit WHERE bike_id = ?"
CATALOGUE = "the catalogue shows a page of bikes"


@pytest.fixture(scope="module")
def pages(server, tmp_path_factory):
    """Of real runs of the two-release example."""
    folder = tmp_path_factory.mktemp("pages")

    def command(*arguments):
        assert subprocess.run([COMMAND, *arguments], cwd=folder).returncode in (0, 1)

    for release in "12":
        with server.connect() as admin:
            url = admin.create_database(extension=False).url
            suite = [sys.executable, ROOT / "examples/two_releases/suite.py", release]
            command("run", "--url", url, "--format=json", "-o", release, "--", *suite)
    command("report", "2", "--format=html", "-o", "report.html")
    command("report", "2", "--format=html", "-o", "grouped.html", "--group-by=table")
    command("compare", "--baseline=1", "--candidate=2", "--format=html", "-o", "comparison.html")
    return folder


@pytest.fixture
def report(browser, pages):
    with visit(browser, pages / "report.html") as page:
        yield page


@pytest.fixture
def comparison(browser, pages):
    with visit(browser, pages / "comparison.html") as page:
        yield page


@once
def test_the_verdict_comes_first_and_then_the_findings(report):
    expect(report.locator("main > :first-child .badge")).to_have_text("failed")
    expect(report.locator("h1")).to_have_text("1 error, 1 warning")
    loop, search = report.locator(".finding").all()
    expect(loop.locator(".lane .number")).to_have_text(["×1", "×20"])  # noqa: RUF001
    expect(search.locator("mark")).to_have_text("model LIKE ?")
    bars = report.locator("section:has-text('Database time by table') .bar")
    slower, faster = (bar.bounding_box()["width"] for bar in bars.all())
    assert slower >= faster > 0


@once
def test_a_tests_timeline_shows_the_loop_after_its_parent(report):
    report.get_by_role("link", name=CATALOGUE).first.click()
    timeline = report.locator("section:has(h2:text-is('Timeline'))")
    for mode in "In order", "By the clock":
        timeline.get_by_role("button", name=mode).click()
        expect(timeline.locator(".lane.error a")).to_have_text(LOOP)
        lefts = timeline.locator("i").evaluate_all(
            "all => all.map(i => i.getBoundingClientRect().x)"
        )
        assert len(set(lefts)) == 21
        assert lefts == sorted(lefts)


@once
def test_search_and_filters_narrow_the_lists_and_survive_a_reload(report):
    rows = report.locator("tbody tr")
    report.get_by_role("searchbox").fill("PRICE_AUDIT bike_id")
    expect(report.locator("#tab-statements")).to_have_text("Statements2")
    report.click("#tab-statements")
    report.click("#operation-select")
    expect(rows.locator(".sql")).to_have_text([LOOP])
    report.reload()
    expect(rows.locator(".sql")).to_have_text([LOOP])
    report.keyboard.press("Escape")
    expect(rows).to_have_count(7)
    report.select_option("#table", "bikes")
    expect(rows).to_have_count(5)
    for fewest_or_most in "5", "1":
        report.get_by_role("button", name="Calls").click()
        expect(rows.first.locator("td").nth(1)).to_have_text(fewest_or_most)
    report.get_by_role("searchbox").fill("no such thing")
    expect(report.locator(".nothing")).to_have_text("Nothing matches.")

    report.goto(report.url.split("#")[0] + "#findings?severity=warning")
    expect(report.locator(".finding header code")).to_have_text(["like-leading-wildcard"])


@once
def test_the_keyboard_reaches_everything(report):
    press = report.keyboard.press
    press("/")
    report.keyboard.type("repriced to 1")
    expect(report.locator("#tab-tests")).to_have_text("Tests2")
    press("Escape")
    expect(report.get_by_role("searchbox")).to_have_value("")
    press("3")
    expect(report.locator("[aria-current=page]")).to_have_text("Tests7")
    for key in "jjk":
        press(key)
    expect(report.locator(":focus")).to_have_text(CATALOGUE)
    press("Enter")
    expect(report.locator(".subject h2")).to_have_text(CATALOGUE)
    press("Escape")
    expect(report.locator("tbody tr")).to_have_count(7)
    report.focus("#verdict-failed")
    press("Space")
    expect(report.locator("tbody tr")).to_have_count(1)
    expect(report.locator(":focus")).to_have_attribute("aria-pressed", "true")


@once
def test_group_by_sets_the_grouping_that_the_page_opens_with(browser, pages):
    with visit(browser, pages / "grouped.html") as page:
        page.click("#tab-findings")
        expect(page.locator("summary > :first-child")).to_have_text(["price_audit", "bikes"])
        page.click("summary")
        expect(page.locator(".finding header code")).to_have_text(["n-plus-one"])
        page.select_option("#group", "none")
        expect(page.locator(".finding")).to_have_count(3)


@once
def test_a_comparisons_headlines_lead_to_their_evidence(comparison):
    expect(comparison.locator("h1")).to_have_text("This change adds 1 error and 1 warning")
    comparison.click("text=has a new shape")
    expect(comparison.locator(".subject ins")).to_have_text(", range_km")
    comparison.go_back()
    comparison.click("text=is now written to")
    expect(comparison.locator(".subject dl div:has-text('Inserts') dd")).to_have_text("0 → 5")
    comparison.go_back()
    comparison.click("text=1 new DDL statement")
    expect(comparison.locator("tbody .sql")).to_have_text(
        ["ALTER TABLE bikes ADD COLUMN range_km int"]
    )
    comparison.click("#tab-statements")
    comparison.click("#kind-new")
    expect(comparison.locator("tbody .badge")).to_have_text(["new"] * 3)


CRAWL = """async () => {
  const seen = new Set(["#overview"]), faults = [];
  for (const address of seen) {
    const drawn = new Promise(done => addEventListener("hashchange", done, { once: true }));
    location.hash = address;
    await drawn;
    const text = document.getElementById("view").innerText;
    if (/nothing of that name|undefined|NaN|\\[object/.test(text)) faults.push(address);
    if (document.documentElement.scrollWidth > innerWidth) faults.push(`${address} is too wide`);
    for (const link of document.links) seen.add(link.getAttribute("href"));
  }
  return { faults, kinds: [...seen].map(address => address.split("?")[0]) };
}"""


@once
@pytest.mark.parametrize("name", ["report", "comparison"])
def test_every_link_leads_to_a_view_that_fits_a_phone(browser, pages, name):
    with visit(browser, pages / f"{name}.html", viewport={"width": 360, "height": 700}) as page:
        found = page.evaluate(CRAWL)
    assert found["faults"] == []
    assert {"#test", "#table", "#rule", "#statement", "#finding"} <= set(found["kinds"])


@once
def test_the_theme_follows_the_system_until_it_is_switched(browser, pages):
    light, dark = "rgb(246, 247, 249)", "rgb(14, 17, 22)"
    with visit(browser, pages / "report.html", color_scheme="dark") as page:
        expect(page.locator("body")).to_have_css("background-color", dark)
        page.keyboard.press("t")
        expect(page.locator("body")).to_have_css("background-color", light)


@once
def test_without_scripts_the_page_still_has_the_report(browser, pages):
    with visit(browser, pages / "report.html", java_script_enabled=False) as page:
        assert "error[n-plus-one]" in page.inner_text("main")


def test_a_long_list_is_drawn_a_part_at_a_time(shell, browser):
    run = json.loads(NEW.read_text())
    model = run["statements"][0]
    run["statements"] = [
        model | {"statement": f"SELECT c{n} FROM bikes", "fingerprint": f"{n:016x}"}
        for n in range(500)
    ]
    (shell.home / "run").write_text(json.dumps(run))
    shell.run("report", "run", "--format", "html", "--output", "page.html")
    with visit(browser, shell.home / "page.html") as page:
        page.click("#tab-statements")
        expect(page.locator("tbody tr")).to_have_count(40)
        page.click("text=Show more (460 left)")
        expect(page.locator("tbody tr")).to_have_count(200)
        page.get_by_role("searchbox").fill("c499")
        expect(page.locator("tbody .sql")).to_have_text(["SELECT c499 FROM bikes"])


def test_open_writes_the_page_and_hands_it_to_the_desktop(shell):
    opener, opened = shell.home / "xdg-open", shell.home / "opened"
    command = ("compare", "--baseline", OLD, "--candidate", NEW, "--open")
    page = shell.home / "query-audit-comparison.html"

    done = shell.run(*command, env={"PATH": str(shell.home)})
    assert (done.returncode, done.stdout) == (1, "")
    assert f"wrote {page.name}, but cannot run xdg-open" in done.stderr
    assert page.read_text().startswith("<!doctype html>")

    opener.write_text('#!/bin/sh\necho "$@" > opened')
    opener.chmod(0o755)
    shell.run(*command, env={"PATH": str(shell.home)})
    wait_until(lambda: opened.exists() and opened.read_text() == f"{page}\n", "the opener")
