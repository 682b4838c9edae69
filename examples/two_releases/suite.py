"""Tests one release, in an empty database: python suite.py 1"""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from database import Database

shop = importlib.import_module(f"release_{sys.argv[1]}")
db = Database(os.environ["DATABASE_URL"])
audit = Database(os.environ["QUERY_AUDIT_URL"])


@contextmanager
def test(name: str) -> Iterator[None]:
    audit.run("SELECT query_audit.begin_test_in(%s, %s)", db.name, name)
    yield
    audit.run("SELECT query_audit.end_test_in(%s)", db.name)
    print(f"ok  {name}")


for migration in shop.MIGRATIONS:
    db.run(migration)
stock = ", ".join(f"({bike}, 'Tourer {bike}', 15)" for bike in range(1, 31))
db.run(f"INSERT INTO bikes (id, model, price) VALUES {stock}")

with test("the catalogue shows a page of bikes"):
    assert len(shop.catalogue(db)) == 20

for bike, price in enumerate([12, 18, 25, 30, 45], start=1):
    with test(f"a bike can be repriced to {price}"):
        shop.set_price(db, bike, price)
        assert shop.price_of(db, bike) == price

if hasattr(shop, "search"):
    with test("a search finds part of a model's name"):
        assert len(shop.search(db, "rer 3")) == 2
