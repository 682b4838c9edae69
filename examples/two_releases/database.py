"""A connection to PostgreSQL, MySQL or MariaDB, from a URL."""

from typing import Any
from urllib.parse import unquote, urlsplit

import psycopg
import pymysql

Rows = list[tuple[Any, ...]]


class Database:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.name = parts.path[1:]
        self._connection: Any
        if parts.scheme.startswith("postgres"):
            self._connection = psycopg.connect(url, autocommit=True)
        else:
            self._connection = pymysql.connect(
                host=parts.hostname,
                port=parts.port,
                user=unquote(parts.username or ""),
                password=unquote(parts.password or ""),
                database=self.name,
                autocommit=True,
            )

    def run(self, sql: str, *values: object) -> Rows:
        with self._connection.cursor() as cursor:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall()) if cursor.description else []
