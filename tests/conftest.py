"""Runs every test that uses a server once for each installation that it applies to."""

import signal
from collections.abc import Iterator

import pytest

from tests.blog import load
from tests.harness import Client, Installation, Server, installations

pytest_plugins = ["tests.browser", "tests.command", "tests.runs", "tests.advisor"]
# The suites that the adapters' tests run.
collect_ignore = ["adapters"]

# Two workers must not build in one folder.
BUILD_IN_THE_CHECKOUT = {
    "test_adapter_frameworks": "adapters",
    "test_adapter_runs": "adapters",
    "test_manual_readme": "adapters",
    "test_workloads": "workloads",
}


def pytest_configure() -> None:
    # Fixtures stop their servers after Ctrl-C. Let them do so when CI cancels a job, too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Under nohup or `&` these are ignored. A program inherits that, but not a handler.
    for number in signal.SIGHUP, signal.SIGINT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_report_header() -> str:
    return "servers: " + ", ".join(map(str, installations()))


def _applies(item: pytest.Item) -> bool:
    for mark in item.iter_markers("engines"):
        assert isinstance(item, pytest.Function)
        server = item.callspec.params["installation"]
        assert isinstance(server, Installation)
        oldest = mark.kwargs.get("since", {}).get(server.engine, 0)
        if (mark.args and server.engine not in mark.args) or server.major < oldest:
            return False
        same_engine = [other for other in installations() if other.engine == server.engine]
        if mark.kwargs.get("once") and server != same_engine[0]:
            return False
    return True


def _group(item: pytest.Item) -> str:
    """With xdist, one worker runs a whole group."""
    if item.path.stem in BUILD_IN_THE_CHECKOUT:
        return BUILD_IN_THE_CHECKOUT[item.path.stem]
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return str(parameters.get("installation", "serverless"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    config.hook.pytest_deselected(items=[item for item in items if not _applies(item)])
    items[:] = filter(_applies, items)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item)))


@pytest.fixture(scope="session", params=installations(), ids=str)
def installation(request: pytest.FixtureRequest) -> Installation:
    assert isinstance(request.param, Installation)
    return request.param


@pytest.fixture(scope="session")
def server(installation: Installation) -> Iterator[Server]:
    """The server that tests share. Leave it running, with the settings that it had."""
    with Server(installation) as shared:
        yield shared


@pytest.fixture
def private_server(installation: Installation) -> Iterator[Server]:
    """A server for this test alone, to kill, restart or reconfigure."""
    with Server(installation) as private:
        yield private


@pytest.fixture
def admin(server: Server) -> Iterator[Client]:
    """An administrator's connection, outside the test's database, in a run that has just begun."""
    with server.connect() as client:
        client.create_extension()
        client.call("start_run", "test")
        yield client


@pytest.fixture
def db(admin: Client) -> Client:
    """An administrator's connection to an empty database, in which the views can be read."""
    return admin.create_database()


@pytest.fixture
def blog(db: Client) -> Client:
    """`db` with the tables of blog.py, in a run that has just begun."""
    return load(db)


@pytest.fixture
def private_blog(private_server: Server) -> Iterator[Client]:
    """As `blog`, on `private_server`."""
    with private_server.connect() as client:
        client.create_extension()
        yield load(client)
