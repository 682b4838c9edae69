"""Databases that agree on one tenant's rows, and on no other's."""

from collections import Counter
from itertools import chain
from random import Random

from tests.harness import ServerError

TENANTS = (1, 2, 3)
IDS = range(1, 10)

CONFIG = """
[[tenant]]
column = "tenant_id"
via = ["note.ref -> task.id"]
"""

# A milestone's `ref` is a project of its own tenant, and a note's is its task. Others are anything.
SCHEMA = [
    "CREATE TABLE project (id INT PRIMARY KEY, tenant_id INT NOT NULL, ref INT, n INT,"
    " UNIQUE (tenant_id, id))",
    "CREATE TABLE task (id INT PRIMARY KEY, tenant_id INT, ref INT, n INT)",
    "CREATE TABLE milestone (id INT PRIMARY KEY, tenant_id INT NOT NULL, ref INT, n INT,"
    " FOREIGN KEY (tenant_id, ref) REFERENCES project (tenant_id, id))",
    "CREATE TABLE note (id INT PRIMARY KEY, ref INT NOT NULL, n INT)",
    "CREATE TABLE tally (id INT NOT NULL, tenant_id INT NOT NULL, ref INT, n INT,"
    " PRIMARY KEY (tenant_id, id))",
    "CREATE TABLE log (id INT, tenant_id INT, ref INT, n INT)",
    "CREATE TABLE priority (id INT PRIMARY KEY, ref INT, n INT)",
    "INSERT INTO priority VALUES (1, 2, 1), (2, 1, NULL), (3, 3, 2)",
    "CREATE VIEW low AS SELECT * FROM project WHERE n < 3",
    "CREATE VIEW mine AS SELECT * FROM project WHERE tenant_id = 1",
    "CREATE VIEW summed AS SELECT MIN(id) AS id, tenant_id, ref, SUM(n) AS n FROM project"
    " GROUP BY tenant_id, ref",
    "CREATE VIEW pooled AS SELECT MIN(id) AS id, MIN(tenant_id) AS tenant_id, ref, SUM(n) AS n"
    " FROM project GROUP BY ref",
]
TABLES = ("project", "task", "milestone", "note", "tally", "log")

SETTINGS = {
    # Compiling would take most of the time.
    "postgres": "jit = off",
    # See `Worlds.leaks`.
    "mysql": "optimizer_switch = 'semijoin=off'",
    # It refuses some of what it rewrites.
    "mariadb": "optimizer_switch = 'exists_to_in=off'",
}


def owner(row_id):
    return TENANTS[(row_id - 1) % len(TENANTS)]


def rows_of(tenant, random, share):
    """About `share` of the rows that a tenant may have, by table."""
    own = [row_id for row_id in IDS if owner(row_id) == tenant]

    def some(refs):
        ids = [row_id for row_id in own if refs and random.random() < share]
        return [(i, tenant, random.choice(refs), random.choice([1, 2, 3, None])) for i in ids]

    rows = {table: some(IDS[:6]) for table in ("project", "task", "log")}
    rows["milestone"] = some([row[0] for row in rows["project"]])
    rows["note"] = [(i, ref, n) for i, _, ref, n in some([row[0] for row in rows["task"]])]
    rows["tally"] = [(place, *row[1:]) for place, row in enumerate(some(IDS), 1)]
    if tenant == TENANTS[-1]:  # These belong to nobody.
        rows["task"] = [(i, random.choice([t, None]), ref, n) for i, t, ref, n in rows["task"]]
    return rows


class World:
    def __init__(self, admin):
        self.db = admin.create_database()
        for statement in SCHEMA:
            self.db.run(statement)
        self.rows = {}
        self.db.run(f"SET {SETTINGS[self.db.engine]}")

    def fill(self, tenants):
        """`tenants` has what `rows_of` made for each."""
        self.rows = {table: [row for rows in tenants for row in rows[table]] for table in TABLES}
        self.db.run("BEGIN")
        for table in reversed(TABLES):
            self.db.run(f"DELETE FROM {table}")
        for table, rows in self.rows.items():
            if rows:
                values = ", ".join(map(str, rows)).replace("None", "NULL")
                self.db.run(f"INSERT INTO {table} VALUES {values}")
        self.db.run("COMMIT")

    def effect(self, statement, comment=""):
        """The rows of its result, and those that it took from its table and gave to it. None if
        it fails, as MySQL does on some joins of a CTE with an EXCEPT."""
        try:
            return self._effect(statement, comment)
        except ServerError:
            return None

    def _effect(self, statement, comment):
        if not statement.target:
            return Counter(self.db.run(statement.sql + comment)), Counter(), Counter()
        self.db.run("BEGIN")
        try:
            result = Counter(self.db.run(statement.sql + comment))
            after = Counter(self.db.run(f"SELECT * FROM {statement.target}"))
        finally:
            self.db.run("ROLLBACK")
        before = Counter(self.rows[statement.target])
        return result, before - after, after - before


class Worlds:
    """One with every tenant's rows. For each of two callers: one with only theirs, and one in which
    the other tenants have other rows."""

    SHARES = (0, 1)

    def __init__(self, admin):
        self.full = World(admin)
        self.others = {caller: [World(admin) for _ in self.SHARES] for caller in TENANTS[:2]}

    def fill(self, seed):
        random = Random(seed)
        full = {tenant: rows_of(tenant, random, 0.9) for tenant in TENANTS}
        self.full.fill(list(full.values()))
        for caller, worlds in self.others.items():
            for world, share in zip(worlds, self.SHARES, strict=True):
                world.fill([full[t] if t == caller else rows_of(t, random, share) for t in TENANTS])

    def leaks(self, statement, effect):
        """Whether it is no single tenant's statement, given its `effect` in the full world."""
        leaks = self._differs(statement, effect)
        if not leaks or self.full.db.engine != "mysql":
            return leaks
        # MySQL gives a few statements in 100,000 a wrong result, some with semijoins and others
        # without. A real leak shows either way.
        self._set_everywhere("optimizer_switch = 'semijoin=on'")
        effect = self.full.effect(statement)
        leaks = effect is None or self._differs(statement, effect)
        self._set_everywhere(SETTINGS["mysql"])
        return leaks

    def _set_everywhere(self, setting):
        for world in chain([self.full], *self.others.values()):
            world.db.run(f"SET {setting}")

    def _differs(self, statement, effect):
        return not any(self._keeps_to(caller, statement, effect) for caller in statement.tenants)

    def _keeps_to(self, caller, statement, effect):
        _, taken, given = effect
        tenants = {owner(row[1]) if statement.target == "note" else row[1] for row in taken + given}
        return tenants <= {caller} and all(
            world.effect(statement) in (effect, None) for world in self.others[caller]
        )
