"""How long the HTML pages take to write, open and answer, on made-up runs of three sizes.

The figures are processor time, of the command and of the page's main thread, so a busy machine
hardly changes them.
"""

import json
import resource
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page

from tests.browser import chromium, visit
from tests.harness import ROOT
from tests.harness.server import COMMAND

from .comparing import CHANGES, USUAL, write_sides
from .table import markdown

SIZES = [USUAL // 10, USUAL, 10 * USUAL]
REPEATS = 3  # The best counts: other work on the machine only ever adds time.
STATEMENTS_PER_TEST = 10

DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
# Types into the search box, or clicks anything else, and waits for the new view.
ACT = f"""async ([selector, text]) => {{
  const routed = new Promise(done => addEventListener("hashchange", done, {{ once: true }}));
  const element = document.querySelector(selector);
  if (selector === "input") {{
    element.value = text;
    element.dispatchEvent(new Event("input"));
  }} else element.click();
  await routed;
  await {DRAWN};
}}"""
SOUGHT = "key_1234"


def _session(page: Page) -> list[float]:
    """Milliseconds to open, for the first key, for the slowest later key, and the slowest click."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable")

    def busy() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(float(it["value"]) for it in metrics if it["name"] == "ThreadTime") * 1000

    def act(selector: str, text: str = "") -> float:
        start = busy()
        page.evaluate(ACT, [selector, text])
        return busy() - start

    start = busy()
    page.reload(timeout=0)
    page.evaluate(DRAWN)
    opened = busy() - start
    clicks = [act("#tab-statements"), act("#operation-select")]
    first, *keys = (act("input", SOUGHT[: last + 1]) for last in range(len(SOUGHT)))
    if SOUGHT not in page.inner_text("tbody"):
        raise RuntimeError("the search did not find its statement")
    keys.append(act("input"))
    clicks += map(act, ["tbody .stop", "#tab-tables", "tbody .stop", "#tab-findings"])
    return [opened, first, max(keys), max(clicks)]


def _children_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def _add_tests(path: Path) -> None:
    """Deals the statements to tests, each with a timeline and a finding of its own."""
    run = json.loads(path.read_text())
    model = json.loads((ROOT / "tests/run_files/release_2.json").read_text())
    run |= {"tests": [], "findings": [], "test_findings": []}
    for first in range(0, len(run["statements"]), STATEMENTS_PER_TEST):
        rows, name = run["statements"][first : first + STATEMENTS_PER_TEST], f"test_{first}"
        keys = "fingerprint", "calls", "total_ms", "row_count"
        timeline = {
            "statements": [{key: row[key] for key in keys} for row in rows],
            "steps": [[call // 5, call * 100, 60, 60, 1] for call in range(5 * len(rows))],
        }
        run["tests"].append(model["tests"][0] | {"test": name, "timeline": timeline})
        loop = {key: rows[1][key] for key in ("statement", "fingerprint")}
        loop |= {"id": name, "first_test": name, "parent_statement": rows[0]["statement"]}
        run["findings"].append(model["findings"][0] | loop)
        run["test_findings"].append([name, name])
    path.write_text(json.dumps(run))


def _row(browser: Browser, page: Path, arguments: list[str | Path]) -> list[str]:
    samples = []
    for _ in range(REPEATS):
        start = _children_ms()
        done = subprocess.run([COMMAND, *arguments, "--format", "html", "--output", page])
        written = _children_ms() - start
        if done.returncode not in (0, 1):
            raise RuntimeError(f"query-audit exited with {done.returncode}")
        with visit(browser, page) as opened:
            samples.append([written, *_session(opened)])
    best = map(min, zip(*samples, strict=True))
    return [f"{page.stat().st_size / 1e6:.1f}", *(f"{figure:,.0f}" for figure in best)]


def measure() -> str:
    reports, comparisons = [], []
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        page, candidate = folder / "page.html", folder / "candidate"
        for size in SIZES:
            sides = write_sides(folder, CHANGES["one table, all changed"], size)
            _add_tests(candidate)
            reports.append([f"report, {size:,}", *_row(browser, page, ["report", candidate])])
            comparisons.append([f"compare, {size:,}", *_row(browser, page, ["compare", *sides])])
    header = ["statements", "MB", "write, ms", "open", "first key", "later keys", "clicks"]
    return markdown(header, reports + comparisons)
