"""Where the server is."""

import os
import sys
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from .settings import AuditError

SCHEMES = {"postgres": True, "postgresql": True, "mysql": False, "mariadb": False}
# The other options of a URL may be meant for a driver that the adapter does not use.
POSTGRES_OPTIONS = {"host", "port", "user", "password", "service", "passfile"} | {
    f"ssl{name}" for name in ("mode", "cert", "key", "password", "rootcert")
}
MYSQL_OPTIONS = {"unix_socket", "read_default_file"}


@dataclass(frozen=True)
class Address:
    is_postgres: bool
    # For the driver's `connect`.
    arguments: dict[str, Any] = field(repr=False)

    def __str__(self) -> str:
        parts = (self.arguments.get(name) for name in ("unix_socket", "host", "port"))
        return ":".join(str(part) for part in parts if part) or "the local server"


def find(url: str | None) -> Address:
    if url:
        return _of_url(url)
    if address := _of_django():
        return address
    if url := os.environ.get("DATABASE_URL"):
        return _of_url(url)
    raise AuditError("no server is named: set QUERY_AUDIT_URL, or the fixture query_audit_url")


def _address(is_postgres: bool, options: dict[str, Any], **parts: Any) -> Address:
    known = POSTGRES_OPTIONS if is_postgres else MYSQL_OPTIONS
    arguments = {name: value for name, value in parts.items() if value}
    if not is_postgres and arguments.get("host", "").startswith("/"):
        arguments["unix_socket"] = arguments.pop("host")
    return Address(is_postgres, arguments | {name: options[name] for name in known & set(options)})


def _of_url(url: str) -> Address:
    # No message shows the URL, which holds a password.
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise AuditError("the server's URL is not valid: percent-encode its password") from None
    is_postgres = SCHEMES.get(parts.scheme.partition("+")[0])
    if is_postgres is None:
        raise AuditError("the server's URL must start with postgresql://, mysql:// or mariadb://")
    return _address(
        is_postgres,
        dict(parse_qsl(parts.query)),
        host=unquote(parts.hostname or ""),
        port=port,
        user=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
    )


def _of_django() -> Address | None:
    if "django.conf" not in sys.modules or not sys.modules["django.conf"].settings.configured:
        return None
    from django.db import connections

    for connection in connections.all():
        if connection.vendor in SCHEMES:
            given = connection.settings_dict
            return _address(
                SCHEMES[connection.vendor],
                given["OPTIONS"],
                host=given["HOST"],
                port=int(given["PORT"] or 0),
                user=given["USER"],
                password=given["PASSWORD"],
            )
    return None
