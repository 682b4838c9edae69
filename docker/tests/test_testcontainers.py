"""A real Testcontainers client, in which only the image's name is changed."""

import os
import subprocess
from tempfile import TemporaryDirectory

import pytest
from docker.types import Ulimit
from testcontainers.community.mysql import MySqlContainer
from testcontainers.community.postgres import PostgresContainer
from testcontainers.core.config import ConnectionMode, testcontainers_config

from tests import blog
from tests.harness import Client, wait_until


@pytest.fixture(autouse=True)
def engine_socket(monkeypatch):
    """Docker has its own. Podman gets one for this test."""
    # The reaper is an image of its own, and `with` removes ours.
    monkeypatch.setattr(testcontainers_config, "ryuk_disabled", True)
    program = os.environ["CONTAINER_ENGINE"]
    if "podman" not in program:
        yield
        return
    with TemporaryDirectory() as folder:
        socket = f"{folder}/podman.sock"
        monkeypatch.setenv("DOCKER_HOST", f"unix://{socket}")
        monkeypatch.setattr(testcontainers_config, "tc_host_override", "127.0.0.1")
        monkeypatch.setattr(
            testcontainers_config, "connection_mode_override", ConnectionMode.docker_host
        )
        with subprocess.Popen(
            [program, "system", "service", "--time=0", f"unix://{socket}"]
        ) as service:
            try:
                wait_until(lambda: os.path.exists(socket), "Podman's socket")
                yield
            finally:
                service.terminate()


def test_testcontainers_starts_it_and_the_first_statements_are_recorded(image):
    # Left alone, Podman's socket asks for higher limits than some machines have.
    limits = [Ulimit(name=name, soft=4096, hard=4096) for name in ("nofile", "nproc")]
    if image.postgres:
        container = PostgresContainer(image.ours, driver=None, ulimits=limits)
    else:
        container = MySqlContainer(image.ours, ulimits=limits)
    with container, Client(container.get_connection_url()) as db:
        for statement in blog.SCHEMA:
            db.run(statement)
        blog.feed(db)
        db.create_extension()
        assert blog.problems(db) == ["n-plus-one"]
