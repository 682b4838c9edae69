import os

import pytest
from blog import Author, Base, Post, feed, title
from sqlalchemy import create_engine, make_url
from sqlalchemy.orm import Session


@pytest.fixture(scope="session")
def engine():
    url = make_url(os.environ["DATABASE_URL"])
    driver = "mysql+pymysql" if url.drivername == "mysql" else "postgresql+psycopg"
    engine = create_engine(url.set(drivername=driver))
    Base.metadata.create_all(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def session(engine):
    """What a fixture sends is not judged."""
    with Session(engine) as session:
        for n in range(1, 7):
            session.add(Post(id=n, title=f"Post {n}", author=Author(id=n, name=f"Author {n}")))
            session.flush()
        session.expunge_all()
        yield session


def test_feed(session):
    assert feed(session)[0] == "Post 1, by Author 1"


@pytest.mark.query_audit(max_calls=1)
def test_title(session):
    assert title(session, 2) == "Post 2"
