"""`make package` and `cargo install`: what they give works with nothing from the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests import blog as sql
from tests.command import server_options, suite
from tests.harness import ROOT, installations

# The packaging does not depend on the server's version.
FIRST_OF_EACH = list({each.engine: each for each in reversed(installations())}.values())
POSTGRES = [each for each in FIRST_OF_EACH if each.engine == "postgres"]


@pytest.fixture(scope="module")
def packages(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("packages")
    servers = " ".join(f"{each.engine}={each.bindir}" for each in FIRST_OF_EACH)
    variables = [f"PACKAGES_DIR={folder}", f"QUERY_AUDIT_TEST_SERVERS={servers}"]
    subprocess.run(["make", "--old-file=build", "package", *variables], cwd=ROOT, check=True)
    return folder


def assert_finds_a_missing_index(shell, installation):
    done = shell.run("run", *server_options(installation), "--", *suite(*sql.SCHEMA, sql.UNINDEXED))
    assert (done.returncode, "error[missing-where-index]" in done.stderr) == (1, True), done.stderr


def dpkg(root: Path, *arguments: object) -> str:
    # The throwaway root has no libc or server, and the packages have no scripts to run there.
    options = [f"--root={root}", "--log=/dev/null", "--force-depends,not-root,bad-path"]
    return subprocess.check_output(["dpkg", *options, *map(str, arguments)], text=True)


def test_the_debs_install_run_and_leave_nothing_behind(shell, packages):
    root = shell.home / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    debs = sorted(packages.glob("*.deb"))
    names = [deb.name.partition("_")[0] for deb in debs]
    extensions = [f"postgresql-{each.major}-query-audit" for each in POSTGRES]
    assert names == ["mariadb-plugin-query-audit", *extensions, "query-audit"]

    dpkg(root, "--install", *debs)
    assert dpkg(root, "--verify") == ""
    assert (root / "usr/lib/mysql/plugin/query_audit.so").is_file()
    for each in POSTGRES:
        assert (root / f"usr/lib/postgresql/{each.major}/lib/query_audit.so").is_file()
        scripts = (root / f"usr/share/postgresql/{each.major}/extension").iterdir()
        shipped = ROOT.glob("sql/postgres/query_audit*")
        assert {path.name for path in scripts} == {path.name for path in shipped}

    shell.command = root / "usr/bin/query-audit"
    # One server for each library.
    for installation in {each.engine == "postgres": each for each in FIRST_OF_EACH}.values():
        assert_finds_a_missing_index(shell, installation)

    dpkg(root, "--remove", *names)
    assert [path.name for path in root.iterdir()] == ["var"]
    assert dpkg(root, "--get-selections") == ""


def test_the_tarball_runs_where_it_is_unpacked(shell, packages):
    [tarball] = packages.glob("*.tar.gz")
    subprocess.run(["tar", "--extract", "--file", tarball], cwd=shell.home, check=True)
    shell.command = shell.home / tarball.name.removesuffix(".tar.gz") / "bin/query-audit"
    assert_finds_a_missing_index(shell, (POSTGRES or FIRST_OF_EACH)[0])


@pytest.mark.slow
def test_cargo_install_gives_a_command_that_needs_nothing_else(shell, tmp_path):
    """It installs the last commit, and compiles for some minutes."""
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    options = ["--locked", "--debug", "--git", clone.as_uri(), "--root", shell.home]
    path = os.pathsep.join([*(str(each.bindir) for each in POSTGRES), os.environ["PATH"]])
    install = ["cargo", "install", *options, "query-audit"]
    subprocess.run(install, cwd=ROOT, env=os.environ | {"PATH": path}, check=True)
    shutil.rmtree(clone)

    shell.command = shell.home / "bin/query-audit"
    for installation in FIRST_OF_EACH:
        assert_finds_a_missing_index(shell, installation)
        server = Path(shell.run("run", *server_options(installation), "--keep").stdout.strip())
        [library] = server.rglob("query_audit.so")
        library.unlink()
        shell.sh('. "$1/env" && "$2" install --url "$DATABASE_URL"', server, shell.command)
        assert library.is_file()
