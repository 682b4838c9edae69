"""The tables and statements whose cost is counted."""

from tests.harness import Client

TABLES = {
    "shop_order": "id tenant_id customer_id status total_cents currency created_at updated_at"
    " line1 line2 postal_code note",
    "shop_customer": "id tenant_id email first_name last_name phone is_active created_at"
    " updated_at locale",
}
_COLUMNS = ", ".join(f'"{t}"."{c}"' for t, columns in TABLES.items() for c in columns.split())
_POINT = "SELECT status FROM shop_order WHERE id = {}"
_ORM = (
    f'SELECT {_COLUMNS} FROM "shop_order" INNER JOIN "shop_customer"'
    ' ON ("shop_order"."customer_id" = "shop_customer"."id") WHERE ("shop_order"."id" = {}'
    ' AND "shop_order"."tenant_id" = 1 AND "shop_order"."status" IN (2, 3, 4))'
    ' ORDER BY "shop_order"."created_at" DESC LIMIT 21'
)
# Each workload's texts are sent in turn. With one text alone, any cache always hits.
WORKLOADS = {
    "point": [_POINT],
    "ORM": [_ORM],
    "16 ORM": [_ORM.replace(" FROM", f" AS c{i} FROM") for i in range(16)],
    "tags": [f"{_POINT} /*file='shop/views.py',function='order_status',line='31'*/"],
    "10 values": [_POINT + "".join(f" AND {c} = {{}}" for c in TABLES["shop_order"].split()[1:10])],
    "write": ["UPDATE shop_order SET note = note + {} WHERE id = {}"],
}


def create(db: Client) -> None:
    for table, names in TABLES.items():
        columns = names.split()
        db.run(f"DROP TABLE IF EXISTS {table}")
        db.run(f"CREATE TABLE {table} ({' int, '.join(columns)} int, PRIMARY KEY (id))")
        rows = (str((i,) * len(columns)) for i in range(1, 1001))
        db.run(f"INSERT INTO {table} VALUES {', '.join(rows)}")
        db.run(f"ANALYZE {table}" if db.postgres else f"ANALYZE TABLE {table}")
