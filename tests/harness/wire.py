"""PostgreSQL's protocol messages, for what the driver has no way to send."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor

from .client import Client


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", len(body) + 4) + body


SYNC = _message(b"S", b"")
DESCRIBE = _message(b"D", b"P\0")


def query(sql: str) -> bytes:
    return _message(b"Q", f"{sql}\0".encode())


def parse(sql: str, name: str = "") -> bytes:
    return _message(b"P", f"{name}\0{sql}\0\0\0".encode())


def bind(name: str = "", *values: bytes, portal: str = "") -> bytes:
    head = f"{portal}\0{name}\0".encode() + struct.pack("!hh", 0, len(values))
    return _message(b"B", head + b"".join(struct.pack("!i", len(v)) + v for v in values) + b"\0\0")


def execute(portal: str = "", max_rows: int = 0) -> bytes:
    return _message(b"E", f"{portal}\0".encode() + struct.pack("!i", max_rows))


def send(db: Client, *messages: bytes) -> None:
    """Writes the messages in one piece on an idle connection, and reads all that they bring."""
    waiting = sum(message[:1] in b"QS" for message in messages)
    with (
        socket.fromfd(db.raw.fileno(), socket.AF_INET, socket.SOCK_STREAM) as link,
        link.makefile("rb") as answers,
        ThreadPoolExecutor(1) as writer,
    ):
        link.settimeout(600)
        writer.submit(link.sendall, b"".join(messages))
        errors = []
        while waiting:
            kind, size = struct.unpack("!ci", answers.read(5))
            body = answers.read(size - 4)
            if kind == b"E":
                errors.append(body)
            waiting -= kind == b"Z"
    if errors:
        raise RuntimeError(errors[0])
