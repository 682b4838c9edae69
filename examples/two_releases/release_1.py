"""The first release of a shop that rents out bikes."""

from database import Database, Rows

MIGRATIONS = [
    "CREATE TABLE bikes (id int PRIMARY KEY, model varchar(80) NOT NULL, price int NOT NULL)",
]


def catalogue(db: Database) -> Rows:
    return db.run("SELECT id, model, price FROM bikes ORDER BY id LIMIT 20")


def price_of(db: Database, bike: int) -> int:
    [(price,)] = db.run("SELECT price FROM bikes WHERE id = %s", bike)
    return int(price)


def set_price(db: Database, bike: int, price: int) -> None:
    db.run("UPDATE bikes SET price = %s WHERE id = %s", price, bike)
