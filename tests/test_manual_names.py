"""What the manual links to and names exists."""

import re
import subprocess
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest

from tests import manual
from tests.harness import ROOT
from tests.harness.server import COMMAND

# What becomes of the blocks in each language. A new one has to be placed here.
LANGUAGES = {
    "run in test_manual_examples.py": {"sql", "toml", "ini"},
    "run in test_adapter_recipes.py": {"ruby", "go"},
    "our commands in them are checked here, and the README's are run": {"sh", "console", "yaml"},
    "fragments of a program, not run": {"python", "java", "js", "xml", "rust"},
    "output or a diagram": {"text", ""},
}
OTHER_PROGRAMS_FLAGS = {
    *("--force", "--jobs", "--path", "--shard"),  # Cargo's.
    *("--network", "--user"),  # Docker's.
    "--loose-query-audit-journal-size",
}
INTERNAL_FUNCTIONS = {"check_administrator", "view_rows"}


def test_no_block_is_in_a_language_that_nothing_accounts_for():
    known = set().union(*LANGUAGES.values())
    assert [block for block in manual.blocks() if block.language not in known] == []


def is_broken(page, link):
    address = urlsplit(link)
    if address.scheme:
        return False
    target = (
        (ROOT / page).parent / unquote(address.path) if address.path else ROOT / page
    ).resolve()
    if not (target.exists() and target.is_relative_to(ROOT)):
        return True
    anchor = unquote(address.fragment)
    return bool(anchor) and anchor not in manual.anchors(str(target.relative_to(ROOT)))


def test_every_relative_link_and_anchor_leads_somewhere():
    links = [(page, link) for page in manual.pages() for link in manual.links(page)]
    assert links
    assert [link for link in links if is_broken(*link)] == []


def test_the_readme_links_to_every_page():
    linked = {urlsplit(link).path for link in manual.links("README.md")}
    assert {page for page in manual.manual_pages() if page.startswith("docs/")} - linked == set()


def all_code():
    return [(page, line) for page in manual.manual_pages() for line in manual.code(page)]


def calls_of(program):
    calls = [(page, call) for page, line in all_code() for call in manual.calls_of(program, line)]
    assert calls
    return calls


def test_make_has_each_target_and_variable():
    makefile = (ROOT / "Makefile").read_text()
    # The scripts read this one from the environment.
    known = {*re.findall(r"(?m)^([\w-]+)(?::| \?=)", makefile), "QUERY_AUDIT_TEST_SERVERS"}
    named = {(page, word.partition("=")[0]) for page, call in calls_of("make") for word in call}
    assert {(page, name) for page, name in named if name not in known} == set()


def ask_for_help(*arguments):
    return subprocess.run([COMMAND, *arguments, "--help"], capture_output=True, text=True)


def test_the_command_accepts_each_call():
    """It checks a subcommand, flags and their values as it reads them, up to the `--help`."""
    assert ask_for_help("run", "--engine", "oracle").returncode == 2
    refused = []
    for page, call in calls_of("query-audit"):
        own = call[: call.index("--")] if "--" in call else call
        # Running text may name an option without its value.
        if all((done := ask_for_help(*own, *value)).returncode for value in ([], ["json"])):
            refused.append((page, call, done.stderr))
    assert refused == []


@cache
def flags():
    subcommands = set(re.findall(r"(?m)^  (\w+)  ", ask_for_help().stdout)) - {"help"}
    helps = "".join(ask_for_help(name).stdout for name in subcommands)
    return set(re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", helps)) - {"--help"}


def test_the_manual_names_the_commands_flags_and_no_others():
    named = {match[0] for _, line in all_code() if (match := re.match(r"--\w[\w-]*", line))}
    assert named - flags() <= OTHER_PROGRAMS_FLAGS
    assert flags() <= named | {word for _, call in calls_of("query-audit") for word in call}


def our_names(db, kind):
    ours = f"information_schema.{kind}s WHERE {kind}_schema = 'query_audit'"
    return {name for (name,) in db.run(f"SELECT {kind}_name FROM {ours}")}


def documented_views():
    """Each with its columns. A row may include another view's, and has values in brackets."""
    tables = manual.document("docs/sql.md").iter("table")
    [table] = [table for table in tables if table.findtext(".//th") == "View"]
    views = {}
    for name, _, cell in table.find("tbody"):
        text = re.sub(r"\(.*?\)", "", manual.text_of(cell))
        others = re.findall(r"those of (\w+)", text)
        own = re.findall(r"\w+", re.sub(r"those of \w+", "", text))
        views[manual.text_of(name)] = set(own).union(*map(views.get, others))
    return views


@pytest.mark.engines(once=True)
def test_the_sql_reference_has_each_view_with_its_columns(db):
    def columns(view):
        with db.raw.cursor() as cursor:
            cursor.execute(f"SELECT * FROM query_audit.{view} LIMIT 0")
            return {column[0] for column in cursor.description}

    views = [name for name in our_names(db, "table") if not name.startswith("saved_")]
    assert documented_views() == {view: columns(view) for view in views}


@pytest.mark.engines(once=True)
def test_the_manual_has_each_function(db):
    lines = [*manual.code("docs/sql.md"), *manual.code("docs/adapters.md")]
    documented = {
        match[1] for line in lines if (match := re.fullmatch(r"([a-z_]+)\([\w, ]*\)", line))
    }
    assert documented == our_names(db, "routine") - INTERNAL_FUNCTIONS
