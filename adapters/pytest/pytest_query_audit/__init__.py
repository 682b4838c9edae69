"""query_audit's verdict for each test. Load it with `-p pytest_query_audit`."""

pytest_plugins = ["pytest_query_audit.plugin"]
