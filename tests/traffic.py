"""Clients that keep a server busy while a test does something to it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

import pytest

from tests.harness import Client, ServerError, wait_until

Step = Callable[[Client, int], object]
CALLS_PER_CONNECTION = 50


def sizes(name: str, usual: int, full: int) -> pytest.MarkDecorator:
    """A parameter whose full size is left to `-m slow`."""
    return pytest.mark.parametrize(name, [usual, pytest.param(full, marks=pytest.mark.slow)])


@contextmanager
def traffic(url: str, *, may_fail: bool = False, **steps: Step) -> Iterator[Counter[str]]:
    """Repeats each step, with its number, on connections that come and go.

    The block starts once all have run, and the counter has how often each has returned.
    With `may_fail`, a step's first error ends it. Without, that fails the test.
    """
    finished: Counter[str] = Counter()
    done = Event()

    def repeat(name: str) -> None:
        numbers = itertools.count()
        with suppress(*(ServerError if may_fail else ())):
            while not done.is_set():
                with Client(url) as own:
                    for number in itertools.islice(numbers, CALLS_PER_CONNECTION):
                        steps[name](own, number)
                        finished[name] += 1

    with ThreadPoolExecutor(len(steps)) as pool:
        workers = [pool.submit(repeat, name) for name in steps]
        try:
            wait_until(lambda: len(finished) == len(steps) or any(w.done() for w in workers), "all")
            yield finished
        finally:
            done.set()
        for worker in workers:
            worker.result()
    assert finished.keys() == steps.keys()
