import os
import subprocess

import pytest

pytest_plugins = ["pytest_query_audit"]

if "STOP" in os.environ:

    @pytest.fixture(scope="session")
    def query_audit_url():
        """Like a container's fixture, it stops the server when it ends."""
        yield os.environ.pop("DATABASE_URL")
        subprocess.run([os.environ["STOP"]], check=True)
