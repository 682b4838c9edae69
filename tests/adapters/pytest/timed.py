import time
from pathlib import Path

import pytest
from app import engine
from sqlalchemy import text

CALLS = [text(f"SELECT name AS n{n} FROM authors WHERE id = 1") for n in range(20)]


@pytest.fixture(scope="module")
def starts():
    yield (times := [])
    Path("starts.json").write_text(str(times))


@pytest.mark.parametrize("turn", range(300))
def test_twenty_calls(starts, turn):
    starts.append(time.perf_counter() * 1000)
    with engine.connect() as connection:
        for call in CALLS:
            connection.scalar(call)
