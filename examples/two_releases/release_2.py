"""The second release: electric bikes, a history of prices, and a search."""

import release_1
from database import Database, Rows
from release_1 import price_of

__all__ = ["MIGRATIONS", "catalogue", "price_of", "search", "set_price"]

MIGRATIONS = [
    *release_1.MIGRATIONS,
    "ALTER TABLE bikes ADD COLUMN range_km int",
    "CREATE TABLE price_audit (id serial PRIMARY KEY, bike_id int NOT NULL, price int NOT NULL)",
    "CREATE INDEX price_audit_bike_id ON price_audit (bike_id)",
]


def catalogue(db: Database) -> Rows:
    bikes = db.run("SELECT id, model, price, range_km FROM bikes ORDER BY id LIMIT 20")
    return [(*bike, _price_changes(db, bike[0])) for bike in bikes]


def _price_changes(db: Database, bike: int) -> int:
    [(count,)] = db.run("SELECT COUNT(*) FROM price_audit WHERE bike_id = %s", bike)
    return int(count)


def set_price(db: Database, bike: int, price: int) -> None:
    release_1.set_price(db, bike, price)
    db.run("INSERT INTO price_audit (bike_id, price) VALUES (%s, %s)", bike, price)


def search(db: Database, word: str) -> Rows:
    return db.run("SELECT id, model FROM bikes WHERE model LIKE %s", f"%{word}%")
