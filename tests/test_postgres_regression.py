"""PostgreSQL's own regression suite passes with everything on. See tests/README.md."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.test_neighbours import trust_local_clients

pytestmark = [pytest.mark.regress, pytest.mark.engines("postgres", once=True)]

# `enforce` judges each call before it runs, and its one rule refuses none.
EVERYTHING = """
samples = 3
scope = "all"
enforce = ["never"]
custom = [{ id = "never", table = "no such table", message = "Not sent." }]
tenant = [{ column = "a", one_tenant_per = "test" }, { column = "unique1" }]
"""


@pytest.fixture
def source(shell, installation):
    """A copy that the server's account can read."""
    folder = os.environ.get("POSTGRES_REGRESS_DIR")
    if not folder or not Path(folder, "parallel_schedule").is_file():
        wanted = f"src/test/regress in the source of {installation}, of the same minor version"
        pytest.fail(f"set POSTGRES_REGRESS_DIR to {wanted}", pytrace=False)
    copy = shutil.copytree(folder, shell.home / "regress")
    subprocess.run(["chmod", "--recursive", "a+rX", copy], check=True)
    return copy


def pg_config(installation, option):
    command = [installation.bindir / "pg_config", f"--{option}"]
    return Path(subprocess.check_output(command, text=True).strip())


def build_libraries(source, installation):
    """Those that the suite loads, which no package has in one folder."""
    headers = [f"-I{pg_config(installation, name)}" for name in ("includedir-server", "includedir")]
    compiler = ["cc", "-shared", "-fPIC", *headers, "regress.c", "-o", "regress.so"]
    subprocess.run(compiler, cwd=source, check=True)
    for name in "autoinc.so", "refint.so":
        shutil.copy(pg_config(installation, "pkglibdir") / name, source)


def test_the_regression_suite(source, installation, private_server):
    build_libraries(source, installation)
    trust_local_clients(private_server)
    private_server.restart()
    with private_server.connect() as db:
        db.create_extension()
        db.call("configure_in", "*", EVERYTHING)
        db.call("start_run", "regress")
        done = subprocess.run(
            [
                pg_config(installation, "pgxs").parents[1] / "test/regress/pg_regress",
                f"--bindir={installation.bindir}",
                *(f"--{name}={getattr(db.raw.info, name)}" for name in ("host", "port", "user")),
                *(f"--{name}={source}" for name in ("inputdir", "dlpath")),
                f"--schedule={source}/parallel_schedule",
                "--max-connections=3",
                "--no-locale",
                "--encoding=UTF8",
            ],
            **private_server.as_its_account(),
        )
        differences = private_server.data.parent / "regression.diffs"
        assert done.returncode == 0, differences.exists() and differences.read_text()[:10_000]

        status = db.status()
        assert (status["problem"], status["dropped"]) == (None, 0)
        assert status["calls"] > 10_000
        assert db.view("samples")
        assert db.view("findings", rule="tenant-filter")
    assert not any(word in private_server.log() for word in ("by signal", "panicked"))
