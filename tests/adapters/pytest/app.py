import os
import time
from pathlib import Path

from sqlalchemy import create_engine, make_url, text

CLEAN = "SELECT name FROM authors WHERE id = 1"
FAULTY = "SELECT id FROM posts WHERE title = NULL"

URL = make_url(os.environ["DATABASE_URL"])
DRIVER = "mysql+pymysql" if URL.drivername == "mysql" else "postgresql+psycopg"
engine = create_engine(URL.set(drivername=DRIVER), isolation_level="AUTOCOMMIT")


def send(sql):
    with engine.connect() as connection:
        return connection.scalars(text(sql)).all()


def feed():
    name = text("SELECT name FROM authors WHERE id = :id")
    with engine.connect() as connection:
        authors = send("SELECT author_id FROM posts ORDER BY id LIMIT 10")
        return [connection.scalar(name, {"id": author}) for author in authors]  # loop


def meet(place):
    """Waits for the other worker, which runs the other file."""
    Path(f"{place}.{os.getpid()}").touch()
    deadline = time.monotonic() + 60
    while len(list(Path().glob(f"{place}.*"))) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.01)
