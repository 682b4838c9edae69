"""The project's Markdown, read as GitHub reads it."""

import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from xml.etree import ElementTree

import cmarkgfm

from tests.harness import ROOT


@dataclass(frozen=True)
class Block:
    page: str
    language: str
    text: str

    def __str__(self) -> str:
        return self.page


def pages() -> list[str]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.md"]
    return subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()


def manual_pages() -> list[str]:
    """Without the rules' pages, which `make docs` writes from examples that unit tests judge."""
    return [page for page in pages() if re.match(r"README|examples/|docs/(?!rules/)", page)]


@cache
def document(page: str) -> ElementTree.Element:
    html = cmarkgfm.github_flavored_markdown_to_html((ROOT / page).read_text())
    return ElementTree.fromstring(f"<body>{html}</body>")


def text_of(element: ElementTree.Element) -> str:
    return "".join(element.itertext())


def blocks(language: str | None = None, page: str | None = None) -> list[Block]:
    found = [
        Block(each, element.get("lang", ""), text_of(element))
        for each in ([page] if page else manual_pages())
        for element in document(each).iter("pre")
    ]
    return [block for block in found if language in (None, block.language)]


def code(page: str, *, in_links: bool = True) -> list[str]:
    """The code in a page's text, and each line of its blocks of commands, in their order."""
    root = document(page)
    left_out = {*root.iterfind(".//pre/code"), *([] if in_links else root.iterfind(".//a/code"))}
    found = []
    for element in root.iter():
        if element.tag == "code" and element not in left_out:
            found.append(text_of(element))
        elif element.get("lang") in ("sh", "console", "yaml"):
            found += text_of(element).replace("\\\n", " ").splitlines()
    return found


def calls_of(program: str, line: str) -> Iterator[list[str]]:
    """The arguments of each call of a program in a line of a shell script or a workflow."""
    start = r"(?:^\s*|run: |\$ |sudo |exec \w+ |&& |[(/])"
    for call in re.finditer(rf"{start}{program} +([^|)#]*)", line):
        yield shlex.split(call[1])


def statements(block: Block) -> list[str]:
    """Each starts a line, and goes on in the indented lines after it."""
    return re.split(r"\n(?=\S)", block.text.strip())


def links(page: str) -> list[str]:
    root = document(page)
    return [a.attrib["href"] for a in root.iter("a")] + [i.attrib["src"] for i in root.iter("img")]


def anchors(page: str) -> set[str]:
    headings = (text_of(each) for each in document(page).iter() if re.fullmatch(r"h\d", each.tag))
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}
