"""How long the HTML pages take to write, open and answer, on made-up runs of three sizes."""

import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser

from tests.browser import chromium, visit
from tests.harness import ROOT
from tests.harness.server import COMMAND

from .comparing import CHANGES, USUAL, write_sides
from .table import markdown

SIZES = [USUAL // 10, USUAL, 10 * USUAL]
REPEATS = 3  # The best counts: other work on the machine only ever adds time.
STATEMENTS_PER_TEST = 10

# Each figure runs until the browser has drawn the result.
SESSION = """async () => {
  const drawn = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  await drawn();
  const opened = performance.now();
  const timed = async (action) => {
    const start = performance.now();
    const routed = new Promise(done => addEventListener("hashchange", done, { once: true }));
    action();
    await routed;
    await drawn();
    return performance.now() - start;
  };
  const click = (selector) => timed(() => document.querySelector(selector).click());
  const type = (text) => timed(() => {
    const search = document.querySelector("input");
    search.value = text;
    search.dispatchEvent(new Event("input"));
  });
  const clicks = [await click("#tab-statements"), await click("#operation-select")];
  const keys = [];
  for (let length = 1; length <= 8; length++) keys.push(await type("key_1234".slice(0, length)));
  if (!document.querySelector("tbody").innerText.includes("key_1234")) throw new Error("not found");
  await type("");
  for (const selector of ["tbody .stop", "#tab-tables", "tbody .stop", "#tab-findings"]) {
    clicks.push(await click(selector));
  }
  return [opened, keys[0], Math.max(...keys.slice(1)), Math.max(...clicks)];
}"""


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
        start = time.perf_counter()
        done = subprocess.run([COMMAND, *arguments, "--format", "html", "--output", page])
        written = (time.perf_counter() - start) * 1000
        if done.returncode not in (0, 1):
            raise RuntimeError(f"query-audit exited with {done.returncode}")
        with visit(browser, page) as opened:
            samples.append([written, *opened.evaluate(SESSION)])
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
