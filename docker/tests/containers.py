"""The images that `make images` built, and containers of them."""

import os
import subprocess
import time
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from tests.harness import Client, ServerError, unique, wait_until

USER, DATABASE = "o-app", "shop"
# Users' passwords have such characters.
PASSWORD = "p@ss w/rd"


def engine(*arguments: str, check: bool = True) -> "subprocess.CompletedProcess[str]":
    """Runs docker or podman."""
    command = [os.environ["CONTAINER_ENGINE"], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert not check or done.returncode == 0, done.stderr
    return done


@dataclass(frozen=True)
class Image:
    name: str

    @property
    def server(self) -> str:
        return self.name.partition(":")[0]

    @property
    def postgres(self) -> bool:
        return self.server == "postgres"

    @property
    def ours(self) -> str:
        return f"{os.environ['IMAGE_PREFIX']}/{self.name}"

    @property
    def base(self) -> str:
        return f"{os.environ['BASE_PREFIX']}/{self.name}"

    @property
    def port(self) -> int:
        return 5432 if self.postgres else 3306

    @property
    def environment(self) -> dict[str, str]:
        if self.postgres:
            return {"POSTGRES_USER": USER, "POSTGRES_PASSWORD": PASSWORD, "POSTGRES_DB": DATABASE}
        values = {"USER": USER, "PASSWORD": PASSWORD, "DATABASE": DATABASE}
        values["RANDOM_ROOT_PASSWORD"] = "yes"
        return {f"{self.server.upper()}_{name}": value for name, value in values.items()}

    @property
    def volume_path(self) -> str:
        template = "{{range $path, $_ := .Config.Volumes}}{{$path}}{{end}}"
        return engine("image", "inspect", "--format", template, self.ours).stdout.strip()

    def __str__(self) -> str:
        return self.name.replace(":", "")


class Container:
    """Started with the official image's variables alone, unless there are further options."""

    def __init__(self, image: Image, *command: str, options: list[str], base: bool = False) -> None:
        self.image = image
        self.name = unique("query_audit")
        self.arguments = [
            *[f"--env={name}={value}" for name, value in image.environment.items()],
            f"--publish=127.0.0.1::{image.port}",
            *options,
            image.base if base else image.ours,
            *command,
        ]

    def __enter__(self) -> Self:
        engine("run", "--detach", f"--name={self.name}", *self.arguments)
        return self

    def __exit__(self, *_: object) -> None:
        print(self.logs())
        engine("kill", self.name, check=False)
        engine("rm", "--force", "--volumes", self.name)

    def connect(self) -> Client:
        """Connects as soon as the port answers, as an impatient application would."""
        scheme = "postgresql" if self.image.postgres else "mysql"
        connected: list[Client] = []

        def attempt() -> bool:
            # It fails once the container has ended.
            [address] = engine("port", self.name, f"{self.image.port}/tcp").stdout.split()
            url = f"{scheme}://{USER}:{quote(PASSWORD, safe='')}@{address}/{DATABASE}"
            try:
                connected.append(Client(url, connect_timeout=5))
            except ServerError:
                time.sleep(0.5)
            return bool(connected)

        wait_until(attempt, "the server", seconds=300)
        return connected[0]

    def execute(self, *command: str) -> "subprocess.CompletedProcess[str]":
        return engine("exec", self.name, *command, check=False)

    def logs(self) -> str:
        done = engine("logs", self.name)
        return done.stdout + done.stderr

    def stop(self) -> int:
        engine("stop", "--time=120", self.name)
        return self.wait()

    def wait(self) -> int:
        return int(engine("wait", self.name).stdout)

    def restart(self) -> None:
        assert self.stop() == 0
        engine("start", self.name)
