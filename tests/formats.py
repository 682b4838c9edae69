"""Reads each format back, with the parser that its real reader would use."""

import json
import re
from dataclasses import dataclass
from functools import cache
from html.parser import HTMLParser
from urllib.parse import unquote

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from jsonschema import Draft4Validator, FormatChecker

from tests.command import Shell
from tests.harness import ROOT
from tests.harness.client import Record

SARIF_SCHEMA = ROOT / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
OLD, NEW = (ROOT / f"tests/run_files/release_{number}.json" for number in (1, 2))

# How a run is printed does not depend on the server that recorded it.
once = pytest.mark.engines("postgres", once=True)


def printed(shell: Shell, form: str, *arguments: object, **env: str) -> str:
    """A CI's own step summary, and its wish for colour, are kept out of it."""
    env = {"GITHUB_STEP_SUMMARY": "", "CLICOLOR_FORCE": "", **env}
    done = shell.run(*arguments, "--format", form, env=env)
    assert done.stdout, done.stderr
    return done.stdout


@cache
def _sarif_validator() -> Draft4Validator:
    return Draft4Validator(json.loads(SARIF_SCHEMA.read_text()), format_checker=FormatChecker())


def sarif_run(text: str) -> Record:
    log = json.loads(text)
    _sarif_validator().validate(log)
    [run] = log["runs"]
    return run


@dataclass
class Annotation:
    level: str
    properties: dict[str, str]
    message: str


def annotations(log: str) -> list[Annotation]:
    """The commands that GitHub's runner would find. Its older form may be anywhere in a line."""
    assert "##[" not in log
    found = []
    for line in log.splitlines():
        if command := re.match(r"\s*::(\S*?)(?: (.*?))?::(.*)", line):
            pairs = (pair.split("=", 1) for pair in (command[2] or "").split(",") if pair)
            properties = {key: unquote(value) for key, value in pairs}
            found.append(Annotation(command[1], properties, unquote(command[3])))
    return found


class Comment(HTMLParser):
    """Markdown as GitHub's own renderer reads it, before anything is sanitised."""

    def __init__(self, markdown: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.text = ""
        # Outside code, where GitHub goes on to look for mentions and issue numbers.
        self.prose = ""
        self._in_code = False
        extensions = ["table", "autolink", "strikethrough"]
        self.feed(
            cmarkgfm.markdown_to_html_with_extensions(
                markdown, Options.CMARK_OPT_UNSAFE, extensions
            )
        )

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.tags.append(tag)
        self._in_code |= tag == "code"

    def handle_endtag(self, tag: str) -> None:
        self._in_code &= tag != "code"

    def handle_data(self, data: str) -> None:
        self.text += data
        self.prose += "" if self._in_code else data
