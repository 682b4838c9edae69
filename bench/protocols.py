"""Sends a workload's calls in one piece, so that the server never waits for the next."""

import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.harness import Client, unique, wire

# Given a statement with `{}` for each value, gives the means to encode a call of it.
Protocol = Callable[[Client, str], Callable[[int], list[bytes]]]


@dataclass
class Dialect:
    protocols: dict[str, Protocol]
    send: Callable[..., object]
    query: Callable[[str], bytes]
    # A statement that runs `mark_function` once, at which callgrind writes out its counts.
    mark: bytes
    mark_function: str


def _filled(sql: str, value: object) -> str:
    return sql.replace("{}", str(value))


def _parse(sql: str, name: str = "") -> bytes:
    return wire.parse(sql.format(*(f"${n + 1}" for n in range(sql.count("{}")))), name)


def _execute(sql: str, name: str, value: int) -> list[bytes]:
    values = [b"%d" % value] * sql.count("{}")
    return [wire.bind(name, *values), wire.DESCRIBE, wire.execute(), wire.SYNC]


def _postgres_prepared(db: Client, sql: str) -> Callable[[int], list[bytes]]:
    name = unique("statement")
    wire.send(db, _parse(sql, name), wire.SYNC)
    return lambda value: _execute(sql, name, value)


POSTGRES = Dialect(
    {
        "simple": lambda _, sql: lambda value: [wire.query(_filled(sql, value))],
        "extended": lambda _, sql: lambda v: [_parse(sql), *_execute(sql, "", v)],
        "prepared": _postgres_prepared,
    },
    wire.send,
    wire.query,
    wire.query("SELECT pg_backend_pid()"),
    "pg_backend_pid",
)

COM_QUERY, COM_PING, COM_STMT_PREPARE, COM_STMT_EXECUTE = b"\x03", b"\x0e", b"\x16", b"\x17"
TYPE_LONG = 3


def _packet(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def _sql_packet(command: bytes, sql: str) -> bytes:
    return _packet(command + sql.replace('"', "`").encode())


def _mysql_send(db: Client, *packets: bytes) -> list[bytes]:
    """Returns the first packet of each answer. That to a ping has no second, so it ends them."""
    link = db.raw._sock  # PyMySQL has no public way to send a prepared statement.
    firsts: list[bytes] = []
    with link.makefile("rb") as answers, ThreadPoolExecutor(1) as writer:
        writer.submit(link.sendall, b"".join([*packets, _packet(COM_PING)]))
        while len(firsts) <= len(packets):
            *size, sequence = answers.read(4)
            body = answers.read(int.from_bytes(size, "little"))
            if sequence == 1:
                firsts.append(body)
    if errors := [body for body in firsts if body[0] == 0xFF]:
        raise RuntimeError(errors[0])
    return firsts


def _mysql_prepared(db: Client, sql: str) -> Callable[[int], list[bytes]]:
    statement_id = _mysql_send(db, _sql_packet(COM_STMT_PREPARE, _filled(sql, "?")))[0][1:5]
    count = sql.count("{}")
    # No cursor, one iteration, no NULL, and the parameters' types follow.
    head = COM_STMT_EXECUTE + statement_id + struct.pack(f"<BI{(count + 7) // 8}xB", 0, 1, 1)
    head += struct.pack("<H", TYPE_LONG) * count
    return lambda value: [_packet(head + struct.pack("<i", value) * count)]


MYSQL = Dialect(
    {
        "text": lambda _, sql: lambda value: [_sql_packet(COM_QUERY, _filled(sql, value))],
        "prepared": _mysql_prepared,
    },
    _mysql_send,
    lambda sql: _sql_packet(COM_QUERY, sql),
    _sql_packet(COM_QUERY, "DO SLEEP(0)"),
    "Item_func_sleep::val_int*",
)


def dialect_of(db: Client) -> Dialect:
    return POSTGRES if db.postgres else MYSQL
