"""The example of `make demo` has just the two problems that its README names, with those fixes."""

import json
import shutil
import sys

from tests.harness import ROOT

FIXES = [
    ("views.py", "Book.objects.order_by(", 'Book.objects.select_related("author").order_by('),
    ("models.py", "EmailField()", "EmailField(db_index=True)"),
]


def test_the_example_fails_until_both_fixes_are_made(shell, borrowed):
    shutil.copytree(ROOT / "examples/bookshop", shell.home, dirs_exist_ok=True)

    def audit():
        options = ["--url", borrowed.url, "--format", "json", "--output", "run.json"]
        done = shell.run("run", *options, "--", sys.executable, "-B", "manage.py", "test")
        assert "\nOK\n" in done.stderr
        findings = json.loads((shell.home / "run.json").read_text())["findings"]
        problems = [(f["rule"], f["table_name"]) for f in findings if f["severity"] != "info"]
        return done.returncode, sorted(problems)

    assert audit() == (1, [("missing-where-index", "shop_order"), ("n-plus-one", "shop_author")])
    for name, before, after in FIXES:
        path = shell.home / "shop" / name
        path.write_text(path.read_text().replace(before, after))
    assert audit() == (0, [])
