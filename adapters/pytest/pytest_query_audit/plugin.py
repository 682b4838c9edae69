"""The hooks and fixtures. The server does all the judging."""

import unittest
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from uuid import uuid4

import pytest

from . import address, marks, tagging
from .auditor import Auditor, failing
from .settings import HELP, Settings
from .summary import SWITCHED_OFF, Summary

SETTINGS = pytest.StashKey[Settings]()
SUMMARY = pytest.StashKey[Summary]()
AUDITOR = pytest.StashKey[Auditor]()


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, meaning in HELP.items():
        parser.addini(f"query_audit_{name}", meaning)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", marks.HELP)
    settings = config.stash[SETTINGS] = Settings(config)
    if not settings.enabled and not settings.may_be_off:
        raise pytest.UsageError(
            f"query_audit: {SWITCHED_OFF}, and CI is set: "
            "QUERY_AUDIT_ALLOW_OFF_IN_CI=true allows that"
        )
    if not hasattr(config, "workerinput"):
        config.stash[SUMMARY] = Summary(settings)
        config.pluginmanager.register(config.stash[SUMMARY], "query_audit_summary")


@pytest.fixture(scope="session")
def query_audit_url() -> str | None:
    """Override it to name a server that a fixture starts, such as a container."""
    return None


@pytest.fixture(scope="session", autouse=True)
def _query_audit(request: pytest.FixtureRequest) -> Iterator[None]:
    """A fixture, so that it begins before the migrations and ends before a container stops."""
    config = request.config
    settings = config.stash[SETTINGS]
    if not settings.enabled:
        yield
        return
    url = request.getfixturevalue("query_audit_url") or settings.url
    shared_id = getattr(config, "workerinput", {}).get("testrunuid") or uuid4().hex
    try:
        with failing():
            auditor = Auditor(address.find(url), f"pytest {shared_id[:12]}", settings)
    except pytest.fail.Exception:
        request.session.shouldfail = "query_audit cannot audit the tests"
        raise
    config.stash[AUDITOR] = auditor
    tagger = tagging.Tagger(auditor.worker, settings.root, settings.packages)
    with closing(auditor.server), tagging.hooks(tagger):
        yield
        if hasattr(config, "workeroutput"):
            config.workeroutput["query_audit"] = auditor.outcome()
        else:
            config.stash[SUMMARY].add(auditor.outcome())


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    auditor, case = item.config.stash.get(AUDITOR, None), getattr(item, "instance", None)
    if not auditor:
        return (yield)
    if not isinstance(case, unittest.TestCase):
        with auditor.test(item):
            return (yield)

    # unittest runs setUp and tearDown in this phase too, and they are fixtures.
    call = getattr(case, "_callTestMethod")  # noqa: B009

    def audited(method: Callable[[], object]) -> None:
        __tracebackhide__ = True
        with auditor.test(item):
            call(method)

    vars(case)["_callTestMethod"] = audited
    return (yield)
