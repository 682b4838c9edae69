import asyncio

from app import CLEAN, DRIVER, URL, engine, meet, send
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine


def test_batch():
    insert = text("INSERT INTO authors (id, name) VALUES (:id, :name)")
    with engine.connect() as connection:
        connection.execute(insert, [{"id": n, "name": "100%"} for n in range(10, 20)])


def test_awkward_text():
    with engine.connect() as connection:
        for end in ";", " -- a note", "":
            sql = f"SELECT '100%' FROM authors WHERE id = 1{end}"
            assert connection.scalar(text(sql)) == "100%"


def test_asyncio_fails():
    async def feed():
        engine = create_async_engine(URL.set(drivername=DRIVER))
        async with engine.connect() as connection:
            for author in await connection.scalars(
                text("SELECT id FROM posts ORDER BY id LIMIT 9")
            ):
                country = text(f"SELECT country FROM authors WHERE id = {author}")
                await connection.execute(country)  # loop
        await engine.dispose()

    asyncio.run(feed())


def test_together_clean():
    meet("start")
    send(CLEAN)
    meet("end")
