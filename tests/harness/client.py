"""One small client over PostgreSQL, MySQL and MariaDB."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit
from uuid import uuid4

import psycopg
import pymysql

Record = dict[str, Any]
Params = Sequence[Any] | None
ServerError = (psycopg.Error, pymysql.Error)


def unique(prefix: str) -> str:
    return f"{prefix}_{uuid4().hex[:12]}"


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)


class Client:
    """An autocommit connection that sends nothing the caller did not ask for.

    Leaving its `with` block also closes the connections and drops the databases made through it.
    """

    def __init__(self, url: str, **driver_options: Any) -> None:
        parts = urlsplit(url)
        self.url = url
        self.database = unquote(parts.path[1:])
        self.postgres = parts.scheme.startswith("postgres")
        self.raw: Any
        if self.postgres:
            self.raw = psycopg.connect(
                url, autocommit=True, prepare_threshold=None, **driver_options
            )
            self.engine = "postgres"
        else:
            self.raw = pymysql.connect(
                host=parts.hostname,
                port=parts.port,
                user=unquote(parts.username or ""),
                password=unquote(parts.password or ""),
                database=self.database or None,
                autocommit=True,
                # A TLS context takes longer to make than most tests take to run.
                **{"ssl_disabled": True, **driver_options},
            )
            self.engine = "mariadb" if "MariaDB" in self.raw.get_server_info() else "mysql"
        self._owned = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._owned.close()
        finally:
            with suppress(pymysql.Error):  # PyMySQL refuses to close twice.
                self.raw.close()

    @property
    def dialect(self) -> str:
        return "postgres" if self.postgres else "mysql"

    def quote(self, name: str) -> str:
        mark = '"' if self.postgres else "`"
        return mark + name.replace(mark, mark * 2) + mark

    def connect(
        self, database: str | None = None, login: tuple[str, str] | None = None, **options: Any
    ) -> "Client":
        """Another connection: to this database and as this account, unless told otherwise."""
        parts = urlsplit(self.url)
        if database is not None:
            parts = parts._replace(path=f"/{quote(database, safe='')}")
        if login:
            parts = parts._replace(netloc=f"{':'.join(login)}@{parts.hostname}:{parts.port}")
        return self._owned.enter_context(Client(parts.geturl(), **options))

    def create_database(
        self, name: str | None = None, *, options: str = "", extension: bool = True
    ) -> "Client":
        """Connects to a new database. On PostgreSQL `extension` puts the views into it."""
        name = name or unique("test")
        self.run(f"CREATE DATABASE {self.quote(name)} {options}")
        self._owned.callback(self.drop_database, name)
        client = self.connect(name)
        if extension:
            client.create_extension()
        return client

    def drop_database(self, name: str) -> None:
        force = " WITH (FORCE)" if self.postgres else ""
        self.run(f"DROP DATABASE IF EXISTS {self.quote(name)}{force}")

    def create_extension(self) -> None:
        if self.postgres:
            self.run("CREATE EXTENSION IF NOT EXISTS query_audit")

    def run(self, sql: str | bytes, params: Params = None) -> list[tuple[Any, ...]]:
        """Runs a statement. On PostgreSQL, `params` make it use the extended protocol."""
        with self.raw.cursor() as cursor:
            cursor.execute(sql, params)
            return list(cursor.fetchall()) if cursor.description else []

    def records(self, sql: str, params: Params = None) -> list[Record]:
        with self.raw.cursor() as cursor:
            cursor.execute(sql, params)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def value(self, sql: str, params: Params = None) -> Any:
        [(value,)] = self.run(sql, params)
        return value

    def error(self, sql: str, params: Params = None) -> Any:
        """Runs a statement that the server must refuse, and returns the driver's exception."""
        try:
            self.run(sql, params)
        except ServerError as error:
            return error
        raise AssertionError(f"the server accepted {sql:.200}")

    def session_id(self) -> int:
        return int(self.raw.info.backend_pid if self.postgres else self.raw.thread_id())

    def wait_for_end_of(self, session: int) -> None:
        """A server ends a session some time after its client has gone."""
        sessions = (
            "pg_stat_activity WHERE pid"
            if self.postgres
            else "information_schema.processlist WHERE id"
        )
        wait_until(lambda: not self.run(f"SELECT 1 FROM {sessions} = {session}"), "its end")

    def set_statement(self, setting: str, value: str) -> str:
        prefix = "query_audit." if self.postgres else "GLOBAL query_audit_"
        return f"SET {prefix}{setting} = {value}"

    @contextmanager
    def setting(self, name: str, value: str) -> Iterator[None]:
        """Changes one of query_audit's settings for the length of a block."""
        self.run(self.set_statement(name, value))
        try:
            yield
        finally:
            self.run(self.set_statement(name, "DEFAULT"))

    def call(self, function: str, *arguments: object) -> Any:
        """Calls one of query_audit's functions."""
        marks = ", ".join(["%s"] * len(arguments))
        return self.value(f"SELECT query_audit.{function}({marks})", arguments or None)

    def view(self, name: str, /, **equal: object) -> list[Record]:
        """The rows of one of query_audit's views, where the given columns have the given values."""
        where = " AND ".join(f"{self.quote(column)} = %s" for column in equal)
        sql = f"SELECT * FROM query_audit.{name}" + (f" WHERE {where}" if where else "")
        return self.records(sql, list(equal.values()) or None)

    def status(self) -> Record:
        [status] = self.view("status")
        return status

    def end_test(self, databases: str | None = None) -> Record:
        answer = self.call("end_test_in", databases) if databases else self.call("end_test")
        return answer if isinstance(answer, dict) else dict(json.loads(answer))

    @contextmanager
    def test(self, name: str) -> Iterator[Record]:
        """Marks a test. Once the block has ended, the dictionary holds `end_test`'s answer."""
        result: Record = {}
        self.call("begin_test", name)
        yield result
        result.update(self.end_test())
