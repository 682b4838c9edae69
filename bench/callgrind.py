"""Counts the instructions that a server's connection spends on a call."""

import re
from collections import Counter
from itertools import chain
from pathlib import Path

from tests.harness import Client

from .protocols import Dialect
from .shop import WORKLOADS

CALLS = 192
WARM_UP = 8  # PostgreSQL settles on a generic plan at the sixth call.
# What these cost depends on the heap's layout, by hundreds of instructions a call.
HEAP_NOISE = re.compile("strn?cmp|malloc|_int_free|unlink_chunk|^free|alloc_perturb|systrim")

# The instructions of one call, by the function that they were spent in.
Profile = dict[str, float]


def wrapper(dialect: Dialect, dumps: Path) -> str:
    """The command to put before the server's."""
    return (
        "valgrind -q --tool=callgrind --vgdb=no --separate-threads=yes --dump-line=no"
        f" --compress-strings=no --dump-before={dialect.mark_function}"
        f" --callgrind-out-file={dumps}/%p"
    )


def _instructions(dump: Path) -> Counter[str]:
    """For each function, its own."""
    spent: Counter[str] = Counter()
    function, inclusive = "", False
    for line in dump.read_text().splitlines():
        if line.startswith("fn="):
            function = line.removeprefix("fn=")
        elif cost := re.match(r"[-+*\d]\S* (\d+)", line):
            spent[function] += 0 if inclusive or HEAP_NOISE.search(function) else int(cost[1])
        # The line after `calls=` repeats what the callee's own lines hold.
        inclusive = line.startswith("calls=")
    return spent


def instructions_per_call(db: Client, dialect: Dialect, dumps: Path) -> dict[str, Profile]:
    """For each workload and protocol. Every call lies between two marks, and so in one dump."""

    def count(warm_up: list[bytes], requests: list[bytes]) -> Counter[str]:
        dialect.send(db, *warm_up, dialect.mark, *requests, dialect.mark)
        written = {
            int(number[1]): path
            for path in dumps.iterdir()
            if (number := re.fullmatch(r"\d+\.(\d+)-\d+", path.name))
        }
        return _instructions(written[max(written)])

    marks_alone = count([dialect.mark] * WARM_UP, [])
    counts = {}
    for workload, texts in WORKLOADS.items():
        # InnoDB's commit waits in a loop, for a time that moves the count more than any recorder.
        if workload == "write" and not db.postgres:
            continue
        for name, protocol in dialect.protocols.items():
            encoders = [protocol(db, text) for text in texts]
            ids = range(100, 100 + CALLS + WARM_UP * len(texts))
            calls = [encoders[i % len(texts)](i) for i in ids]
            total = count([*chain(*calls[CALLS:])], [*chain(*calls[:CALLS])])
            counts[f"{workload}, {name}"] = {
                function: (spent - marks_alone[function]) / CALLS
                for function, spent in total.items()
            }
    return counts
