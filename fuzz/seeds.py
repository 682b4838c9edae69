"""Usage: seeds.py TARGET FOLDER. Writes a target's first inputs, from the SQL of the tests."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

STATEMENT = re.compile(r"(SELECT|INSERT|UPDATE|DELETE|WITH|MERGE|REPLACE|CREATE|ALTER|BEGIN)\b")
LITERAL = re.compile(rb"'[^']*'|\b\d+\b")
COMMENTS = [
    b"file='a%2Fb.py',line='3',test='it\\'s',function='f',route='%%2F'",
    b"application:Shop,controller:orders,action:show,source_location:a.rb:1",
]


def scripts(part: object) -> Iterator[str]:
    """Each statement in a file of cases, and each list of statements as one script."""
    if isinstance(part, str) and STATEMENT.match(part):
        yield part.replace("\n", " ")
    elif isinstance(part, dict):
        for value in part.values():
            yield from scripts(value)
    elif isinstance(part, list):
        found = [script for item in part for script in scripts(item)]
        yield from found
        if 1 < len(found) < 10:
            yield "\n".join(found)


def statements() -> Iterator[bytes]:
    for path in Path("tests/cases").glob("*.toml"):
        yield from (script.encode() for script in scripts(tomllib.loads(path.read_text())))
    for path in Path("shared/src/model/tests").glob("*.sql"):
        yield from path.read_bytes().replace(b"{filter}", b"status = 'a'").splitlines()


def seeds(target: str) -> set[bytes]:
    match target:
        case "skim":
            return {LITERAL.sub(b"\xff\\g<0>\xff\\g<0>\xff", sql) for sql in statements()}
        case "rules":
            return set(statements())
        case "tags":
            return set(COMMENTS)
        case _:
            return {b""}


if __name__ == "__main__":
    _, target, folder = sys.argv
    for number, seed in enumerate(sorted(seeds(target))):
        Path(folder, f"seed-{number}").write_bytes(seed)
