"""Adds a comment to what Django and SQLAlchemy send: the worker, and the application's line."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import FrameType
from typing import Any
from unittest.mock import patch
from urllib.parse import quote

from .address import SCHEMES

LIBRARY_FOLDERS = {"site-packages", "dist-packages", __name__.partition(".")[0]}
FIRST_WORD = re.compile(r"\s*[A-Za-z]+\s(?!\s*/\*)")


def _encoded(value: str) -> str:
    # The server reads %% as %, whether or not the driver has undone it.
    return quote(value, safe="/<>", errors="replace").replace("%", "%%")


class Tagger:
    def __init__(self, worker: str, root: Path, packages: list[str]) -> None:
        self._worker = f"test='worker:{worker}'"
        self._root = root
        self._packages = tuple(f"{package}." for package in packages)
        # By the code's file. None: it is not the application's.
        self._files: dict[str, str | None] = {}

    def _file(self, frame: FrameType) -> str | None:
        path = Path(frame.f_code.co_filename)
        is_inside = path.is_relative_to(self._root)
        shown = path.relative_to(self._root) if is_inside else path
        if self._packages:
            is_own = f"{frame.f_globals.get('__name__')}.".startswith(self._packages)
        else:
            is_standard = path.is_relative_to(Path(inspect.__file__).parent)
            is_own = is_inside and not is_standard and LIBRARY_FOLDERS.isdisjoint(shown.parts)
        # Not the script that started pytest, nor code that was made as it ran.
        is_source = frame.f_globals.get("__name__") != "__main__" and path.is_absolute()
        return _encoded(shown.as_posix()) if is_own and is_source else None

    def _origin(self, frame: FrameType | None) -> str:
        files = self._files
        while frame:
            name = frame.f_code.co_filename
            file = files[name] if name in files else files.setdefault(name, self._file(frame))
            if file:
                return (
                    f"file='{file}',{_function(frame.f_code.co_qualname)},line='{frame.f_lineno}',"
                )
            frame = frame.f_back
        return ""

    def tag(self, sql: Any, is_batch: bool) -> Any:
        if not isinstance(sql, str):
            return sql
        origin = self._origin(inspect.currentframe()) or self._origin(_awaiting_frame())
        comment = f"/*{origin}{self._worker}*/"
        # MySQL's drivers join a batch into one INSERT only if nothing surrounds the statement.
        if is_batch and (word := FIRST_WORD.match(sql)):
            return f"{word[0]}{comment} {sql[word.end() :]}"
        # Behind the statement, where it does not disturb a test that looks at the SQL's start.
        # But a script's first statement must have it, and a `--` or `#` comment must not hide it.
        is_plain = ";" not in sql and "--" not in sql and "#" not in sql
        return f"{sql} {comment}" if is_plain else f"{comment} {sql}"


@functools.cache
def _function(qualified_name: str) -> str:
    """A comprehension or lambda counts as the function that it is in."""
    return f"function='{_encoded(qualified_name.partition('.<locals>.<')[0])}'"


def _awaiting_frame() -> FrameType | None:
    """SQLAlchemy's asyncio layer sends a statement from a greenlet, with a stack of its own."""
    greenlet = sys.modules.get("greenlet")
    parent = greenlet.getcurrent().parent if greenlet else None
    return parent.gr_frame if parent else None


def _hook_django(tagger: Tagger, undo: ExitStack) -> None:
    from django.db.backends.utils import CursorWrapper

    def tagging(execute: Callable[..., Any], is_batch: bool) -> Callable[..., Any]:
        def tagged(cursor: Any, sql: Any, *rest: Any) -> Any:
            __tracebackhide__ = True
            is_audited = cursor.db.vendor in SCHEMES
            return execute(cursor, tagger.tag(sql, is_batch) if is_audited else sql, *rest)

        return tagged

    # Beneath every connection's `execute_wrappers`, which so see the SQL as it was written.
    for name, is_batch in ("_execute", False), ("_executemany", True):
        replacement = tagging(getattr(CursorWrapper, name), is_batch)
        undo.enter_context(patch.object(CursorWrapper, name, replacement))


def _hook_sqlalchemy(tagger: Tagger, undo: ExitStack) -> None:
    from sqlalchemy import event
    from sqlalchemy.engine import Engine

    def tagged(
        connection: Any, _cursor: Any, sql: str, parameters: Any, _context: Any, is_batch: bool
    ) -> tuple[str, Any]:
        is_audited = connection.dialect.name in SCHEMES
        return tagger.tag(sql, is_batch) if is_audited else sql, parameters

    event.listen(Engine, "before_cursor_execute", tagged, retval=True)
    undo.callback(event.remove, Engine, "before_cursor_execute", tagged)


@contextmanager
def hooks(tagger: Tagger) -> Iterator[None]:
    with ExitStack() as undo:
        for package, hook in ("django", _hook_django), ("sqlalchemy", _hook_sqlalchemy):
            if find_spec(package):
                hook(tagger, undo)
        yield
