"""Runs every test on each of IMAGES that it applies to. `make test-images` sets the variables."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from containers import Container, Image, engine

from tests.harness import unique


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    images = [Image(name) for name in os.environ["IMAGES"].split()]
    metafunc.parametrize("image", images, ids=str)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    def applies(item: pytest.Function) -> bool:
        image = item.callspec.params["image"]
        assert isinstance(image, Image)
        return all(image.server in mark.args for mark in item.iter_markers("engines"))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture
def volume(image: Image) -> Iterator[str]:
    """The option that mounts a new volume for the data. Name it before `start`, to outlive that."""
    name = unique("query_audit")
    engine("volume", "create", name)
    yield f"--volume={name}:{image.volume_path}"
    engine("volume", "rm", name)


@pytest.fixture
def start(image: Image) -> Iterator[Callable[..., Container]]:
    """Starts a container, with a command and options for `docker run`."""
    with ExitStack() as containers:

        def start(*command: str, options: list[str] | None = None, base: bool = False) -> Container:
            container = Container(image, *command, options=options or [], base=base)
            return containers.enter_context(container)

        yield start


@pytest.fixture
def mount(tmp_path: Path) -> Callable[[str, str | dict[str, str]], str]:
    """Gives the option that mounts a file with that text, or a folder with those files."""

    def mount(target: str, content: str | dict[str, str]) -> str:
        source = tmp_path / unique("mount")
        if isinstance(content, str):
            files = {source: content}
        else:
            source.mkdir()
            source.chmod(0o755)
            files = {source / name: text for name, text in content.items()}
        for path, text in files.items():
            path.write_text(text)
            path.chmod(0o644)
        return f"--volume={source}:{target}:ro,z"

    return mount
