"""The adapter's own connection, to the database `query_audit`.

The application's query counters and transactions do not see it, and a test runner stays free to
clone or drop the application's database.
"""

import importlib
import json
from contextlib import closing, suppress
from typing import Any

from .address import Address
from .settings import AuditError

NOT_INSTALLED = "the server does not have query_audit"
NEEDS = (
    "The server needs query_audit, which its images, `query-audit install` and `query-audit run` "
    "provide. The account must be an administrator, or have the role query_audit_admin."
)
MYSQL_NO_DATABASE = 1049


def _driver(is_postgres: bool) -> Any:
    for name in ("psycopg", "psycopg2") if is_postgres else ("pymysql", "MySQLdb"):
        with suppress(ImportError):
            return importlib.import_module(name)
    raise AuditError(
        f"the adapter needs a driver: install {'psycopg' if is_postgres else 'PyMySQL'}"
    )


class Server:
    """Connects, and joins the run of that name, which starts it if nobody has."""

    def __init__(self, address: Address, run: str) -> None:
        self._address = address
        self._driver = _driver(address.is_postgres)
        try:
            self._connection = self._open_postgres() if address.is_postgres else self._open_mysql()
            self.run_started_at = self._join(run)
        except (self._driver.Error, AuditError) as error:
            cause = str(error).strip()
            raise AuditError(f"cannot start a run on {address}: {cause}\n{NEEDS}") from None

    def _connect(self, database: str) -> Any:
        arguments = {**self._address.arguments, "connect_timeout": 30}
        if not self._address.is_postgres:
            return self._driver.connect(
                **arguments, database=database, charset="utf8mb4", autocommit=True
            )
        connection = self._driver.connect(**arguments, dbname=database, client_encoding="utf8")
        connection.autocommit = True
        return connection

    def _open_mysql(self) -> Any:
        try:
            return self._connect("query_audit")
        except self._driver.Error as error:
            if error.args[0] == MYSQL_NO_DATABASE:
                raise AuditError(NOT_INSTALLED) from None
            raise

    def _open_postgres(self) -> Any:
        with suppress(self._driver.Error):
            return self._connect("query_audit")
        with closing(self._connect("postgres")) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'query_audit'")
            if not cursor.fetchall():
                raise AuditError(NOT_INSTALLED)
            # Another worker may be doing the same.
            duplicates = (self._driver.errors.DuplicateDatabase, self._driver.IntegrityError)
            with suppress(*duplicates):
                cursor.execute("CREATE DATABASE query_audit TEMPLATE template0 ENCODING 'UTF8'")
        return self._connect("query_audit")

    def _join(self, run: str) -> str:
        # Tried first, since any other statement would be recorded in a run that has begun.
        if self._address.is_postgres:
            with suppress(AuditError):
                return self.call("join_run", run)
            with self._connection.cursor() as cursor:
                with suppress(self._driver.IntegrityError, self._driver.errors.DuplicateObject):
                    cursor.execute("CREATE EXTENSION IF NOT EXISTS query_audit")
                cursor.execute("ALTER EXTENSION query_audit UPDATE")
        return self.call("join_run", run)

    def _column(self, sql: str, arguments: tuple[str, ...] = ()) -> list[str]:
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(sql, arguments)
                return [value for (value,) in cursor.fetchall()]
        except self._driver.Error as error:
            raise AuditError(str(error.args[-1]).strip()) from None

    def call(self, function: str, *arguments: str) -> str:
        marks = ", ".join(["%s"] * len(arguments))
        cast = "::text" if self._address.is_postgres else ""
        return self._column(f"SELECT query_audit.{function}({marks}){cast}", arguments)[0]

    def load(self, source: str, function: str, *arguments: str) -> None:
        """Calls a function that may refuse the text of `source`."""
        try:
            self.call(function, *arguments)
        except AuditError as error:
            raise AuditError(f"{source}: {error}") from None

    def run_file(self) -> dict[str, Any]:
        parts = self._column("SELECT json FROM query_audit.run_file ORDER BY part")
        return dict(json.loads("".join(parts)))

    def close(self) -> None:
        self._connection.close()
