"""Random statements on the tables of worlds.py. Most have their filters, and many have one that
only looks right. The generator does not know which are safe. No result depends on the plan."""

from dataclasses import dataclass
from itertools import count
from random import Random

COLUMNS = ("id", "tenant_id", "ref", "n")
TABLES = {"project": 5, "task": 5, "milestone": 3, "note": 3, "priority": 1}
VIEWS = {"low": 1, "mine": 0.5, "summed": 1, "pooled": 0.2}
DEEPEST = 2


@dataclass(frozen=True)
class Statement:
    sql: str
    target: str | None
    tenants: tuple[int, ...]


@dataclass(frozen=True)
class Source:
    sql: str
    alias: str
    table: str | None = None

    @property
    def has_tenant(self):
        return self.table not in ("note", "priority")


class Generator:
    def __init__(self, engine, seed):
        self.engine, self.postgres = engine, engine == "postgres"
        self.random = Random(seed)

    def statement(self):
        self.numbers, self.tenants, self.target, self.ctes = count(1), {1}, None, []
        kinds = {self.read: 15, self.update: 2, self.delete: 1, self.insert: 1, self.upsert: 0.2}
        sql = self.pick(kinds | {self.merge: 0.7 * self.postgres})()
        return Statement(sql, self.target, tuple(sorted(self.tenants)))

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def one_of(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def alias(self):
        return f"s{next(self.numbers)}"

    def tenant(self):
        if self.chance(0.015):
            self.tenants.add(2)
            return "2"
        return "1"

    # Conditions

    def anchor(self, column):
        value = self.tenant()
        same = "IS NOT DISTINCT FROM" if self.postgres else "<=>"
        return self.one_of(
            *[f"{column} = {value}"] * 6,
            f"{value} = {column}",
            f"{column} IN ({value}, {self.tenant()})",
            f"{column} {same} {value}",
            f"{column} = (SELECT {value})",
            f"({column}, 1) = ({value}, 1)",
            f"({column} = {value} OR 1 = 0)",
        )

    def near_miss(self, fence, source):
        other = self.filter(source)
        return self.one_of(
            f"({fence} OR {other})",
            f"({fence} OR {source.alias}.id IS NULL)",
            f"({fence} OR 1 = 1)",
            f"({fence} AND {other} OR {self.filter(source)})",
            f"({fence} AND {other} OR {self.filter(source)} AND {fence})",
            f"NOT ({fence})",
            f"NOT ({fence} AND {other})",
            f"({fence}) IS NOT FALSE",
            f"CASE WHEN {other} THEN {fence} ELSE TRUE END",
            fence.replace(" = ", self.one_of(" >= ", " <> "), 1),
            other,
        )

    def filter(self, source):
        column = f"{source.alias}.{self.one_of('n', 'n', 'ref', 'id')}"
        return f"{column} {self.one_of('> 1', '< 3', '<> 2', 'IN (1, 2, 4)', 'IS NOT NULL')}"

    def link(self, one, other):
        """What makes the two share a tenant, if anything can."""
        for child, parent in ((one, other), (other, one)):
            is_key = (child.table, parent.table) == ("milestone", "project") and self.chance(0.6)
            if is_key or child.table == "note":
                return f"{child.alias}.ref = {parent.alias}.id"
        if not (one.has_tenant and other.has_tenant):
            return self.key(one, other)
        same = "IS NOT DISTINCT FROM" if self.postgres else "<=>"
        return f"{one.alias}.tenant_id {self.pick({'=': 20, same: 1})} {other.alias}.tenant_id"

    def key(self, one, other):
        left, right = self.one_of(("ref", "id"), ("id", "ref"), ("n", "n"), ("ref", "ref"))
        return f"{one.alias}.{left} = {other.alias}.{right}"

    def fence(self, source, others, depth):
        tasks = [other for other in others if other.table == "task"]
        if source.table == "priority":
            return self.filter(source)
        if source.table == "note" and tasks:
            fence = self.link(source, self.one_of(*tasks))
        elif source.table == "note" or (depth < DEEPEST and self.chance(0.12)):
            fence = self.subquery_about(source, others, depth + 1)
        elif others and self.chance(0.55):
            fence = self.link(source, self.one_of(*others))
        else:
            fence = self.anchor(f"{source.alias}.tenant_id")
        return self.near_miss(fence, source) if self.chance(0.08) else fence

    def subquery_about(self, source, others, depth):
        is_note = source.table == "note"
        own, theirs = ("ref", "id") if is_note else ("tenant_id", "tenant_id")
        if not (is_note or source.has_tenant) or self.chance(0.1):
            own = theirs = "n"
        first = self.table("task") if is_note and self.target != "task" else None
        sources, tables, where = self.rows([source, *others], depth, first)
        inner = sources[0] if self.chance(0.8) else self.one_of(*sources)
        own, theirs = f"{source.alias}.{own}", self.column(inner, theirs)
        rest = f"FROM {tables} WHERE {where}"
        return self.pick(
            {
                f"{own} IN (SELECT {theirs} {rest})": 5,
                f"EXISTS (SELECT 1 {rest} AND {theirs} = {own})": 5,
                f"{own} = (SELECT {theirs} {rest} ORDER BY 1 LIMIT 1)": 1,
                f"{own} = (SELECT MAX({theirs}) {rest})": 0.5,
                f"{own} NOT IN (SELECT {theirs} {rest})": 0.5,
                f"{own} = ALL (SELECT {theirs} {rest})": 0.5,
                f"{own} IN (SELECT {theirs} {rest} UNION SELECT 3)": 0.5,
                f"NOT EXISTS (SELECT 1 {rest} AND {theirs} = {own})": 1,
                f"EXISTS (SELECT COUNT(*) {rest} AND {theirs} = {own})": 0.5,
            }
        )

    # Row sources

    def table(self, name=None):
        # MySQL lets no subquery read the table that is being written.
        names = {name: weight for name, weight in (TABLES | VIEWS).items() if name != self.target}
        name, alias = name or self.pick(names), self.alias()
        return Source(f"{name} {alias}", alias, name)

    def source(self, outer, depth):
        if self.ctes and self.chance(0.5):
            return self.table(self.one_of(*self.ctes))
        if depth >= DEEPEST or self.chance(0.78):
            return self.table()
        is_lateral = outer and self.engine != "mariadb" and self.chance(0.3)
        query, alias = self.query(outer if is_lateral else [], depth + 1), self.alias()
        return Source(f"{'LATERAL ' if is_lateral else ''}({query}) {alias}", alias)

    def rows(self, outer, depth, first=None, trust=0.0):
        """The sources, FROM and WHERE of a block. With `trust`, it leaves a fence to its user."""
        sources = [first or self.source([], depth)]
        tables, where = sources[0].sql, []
        for _ in range(self.pick({0: 4 + 5 * depth, 1: 4, 2: 1.5 * (depth == 0)})):
            kind = self.pick({"": 5, "LEFT": 4, "RIGHT": 1.5, "FULL": self.postgres})
            new = self.source(sources if kind in ("", "LEFT") else [], depth)
            right, on = new.sql, [self.key(new, self.one_of(*sources))]
            fence = self.fence(new, sources + outer, DEEPEST if kind == "FULL" else depth)
            (on if self.chance(0.7) else where).append(fence)
            sources.append(new)
            if depth == 0 and self.chance(0.1) and "LATERAL" not in right:
                inner = self.table()
                condition = f"{self.key(new, inner)} AND {self.fence(inner, [new], DEEPEST)}"
                right = f"({right} {self.one_of('', 'LEFT')} JOIN {inner.sql} ON {condition})"
                sources.append(inner)
            if self.chance(0.15):
                on.append(self.fence(self.one_of(*sources), sources, DEEPEST))
            tables += f" {kind} JOIN {right} ON {' AND '.join(on)}"
        if not self.chance(trust + 0.06):
            fenced = sources[0] if self.chance(0.85) else self.one_of(*sources)
            tasks = [s for s in sources if s.table == "task" and fenced.table == "note"]
            where.append(self.fence(fenced, outer + tasks, depth))
        if self.chance(0.25):
            where.append(self.filter(self.one_of(*sources)))
        if depth < DEEPEST and self.chance(0.08):
            where.append(self.subquery_about(self.one_of(*sources), outer, depth + 1))
        self.random.shuffle(where)
        return sources, tables, " AND ".join(where) or "TRUE"

    # Queries, whose outputs are COLUMNS

    def column(self, source, name):
        return f"{source.alias}.{'n' if name == 'tenant_id' and not source.has_tenant else name}"

    def select(self, outer, depth):
        sources, tables, where = self.rows(outer, depth, trust=0.5 * (depth > 0))
        chosen = [sources[0] if self.chance(0.75) else self.one_of(*sources) for _ in COLUMNS]
        key, tenant, ref, n = map(self.column, chosen, COLUMNS)
        start, end, by = "", "", self.one_of(tenant, tenant, f"{tenant}, {ref}", ref, key)
        shapes = {"plain": 8, "group": 3, "window": 2, "distinct": 1, "scalar": depth < DEEPEST}
        match self.pick(shapes | {"disguise": 0.7, "first": self.postgres}):
            case "group":
                key, tenant, ref = (
                    it if it in by.split(", ") else f"MIN({it})" for it in (key, tenant, ref)
                )
                rollup = f"ROLLUP ({by})" if self.postgres else f"{by} WITH ROLLUP"
                n, end = f"COUNT({n})", f" GROUP BY {rollup if self.chance(0.1) else by}"
                if self.chance(0.3) and "ROLLUP" not in end:
                    end += f" HAVING {tenant} = {self.tenant()}"
            case "window":
                function = self.one_of("RANK()", "COUNT(*)")
                n = f"{function} OVER ({self.one_of('', *[f'PARTITION BY {by}'] * 3)} ORDER BY {n})"
            case "distinct":
                start = "DISTINCT "
            case "scalar":
                _, inner, condition = self.rows(sources + outer, depth + 1)
                n = f"(SELECT COUNT(*) FROM {inner} WHERE {condition})"
            case "disguise":
                tenant = self.one_of("(0 + 1)", n, f"COALESCE({tenant}, 1)", f"LEAST({tenant}, 1)")
            case "first":
                start, end = f"DISTINCT ON ({by}) ", f" ORDER BY {by}, 1, 2, 3, 4"
        if "ROLLUP" not in end and self.chance(0.12):
            end += f"{'' if 'ORDER' in end else ' ORDER BY 4, 3, 2, 1'} LIMIT 2"
        outputs = f"{key} AS id, {tenant} AS tenant_id, {ref} AS ref, {n} AS n"
        return f"SELECT {start}{outputs} FROM {tables} WHERE {where}{end}"

    def query(self, outer, depth):
        if self.chance(0.88):
            return self.select(outer, depth)
        operator = self.pick({"UNION": 2, "UNION ALL": 2, "EXCEPT": 1, "INTERSECT": 1})
        return f"({self.select(outer, depth)}) {operator} ({self.select(outer, depth)})"

    def walk(self, name):
        step, last = self.table("task"), self.table(name)
        where = f"{step.alias}.ref = {last.alias}.id AND {self.fence(step, [last], DEEPEST)}"
        start = self.table("task")
        first = self.fence(start, [], DEEPEST) if self.chance(0.8) else self.filter(start)
        return (
            f"SELECT * FROM {start.sql} WHERE {first}"
            f" UNION SELECT {step.alias}.* FROM {step.sql}, {last.sql} WHERE {where}"
        )

    # Statements

    def read(self):
        if self.chance(0.82):
            return self.query([], 0)
        name, is_recursive = self.one_of("found", "found", "low"), self.chance(0.25)
        body = self.walk(name) if is_recursive else self.query([], 1)
        self.ctes.append(name)
        return f"WITH {'RECURSIVE ' * is_recursive}{name} AS ({body}) {self.select([], 0)}"

    def written(self):
        self.target = self.one_of("task", "task", "milestone", "note")
        return self.table(self.target)

    def assignment(self, target, others):
        alias = "" if self.postgres else f"{target.alias}."
        if self.target == "task" and self.chance(0.25):
            moved = self.one_of(self.tenant(), "3", "NULL", f"{target.alias}.tenant_id")
            return f"{alias}tenant_id = {moved}"
        if self.chance(0.25):
            _, tables, where = self.rows([target, *others], 1)
            return f"{alias}n = (SELECT COUNT(*) FROM {tables} WHERE {where})"
        return f"{alias}n = 7"

    def joined_to(self, target):
        other = self.source([], 1)
        first, second = self.one_of((target, other), (other, target))
        fences = f"{self.fence(first, [], 1)} AND {self.fence(second, [first], 1)}"
        return other, f"{self.key(target, other)} AND {fences}"

    def update(self):
        target = self.written()
        assignment = self.assignment(target, [])
        if self.chance(0.6):
            return f"UPDATE {target.sql} SET {assignment} WHERE {self.fence(target, [], 0)}"
        other, where = self.joined_to(target)
        if self.postgres:
            return (
                f"UPDATE {target.sql} SET {assignment} FROM {other.sql} WHERE {where} RETURNING 1"
            )
        join = self.one_of("JOIN", "JOIN", "LEFT JOIN")
        return f"UPDATE {target.sql} {join} {other.sql} ON {where} SET {assignment}"

    def delete(self):
        target = self.written()
        start = f"DELETE {'' if self.postgres else target.alias} FROM {target.sql}"
        if self.chance(0.6):
            return f"{start} WHERE {self.fence(target, [], 0)}"
        other, where = self.joined_to(target)
        return f"{start} {'USING' if self.postgres else ','} {other.sql} WHERE {where}"

    def insert(self):
        self.target, source = "log", self.table(self.one_of("project", "task", "summed"))
        # A statement that names no tenant but in its new rows is that tenant's.
        tenant = self.one_of(self.tenant(), *[f"{source.alias}.tenant_id"] * 2)
        _, tables, where = self.rows([], 0, source)
        values = f"{source.alias}.id, {tenant}, 1, {source.alias}.n"
        return f"INSERT INTO log SELECT {values} FROM {tables} WHERE {where}"

    def upsert(self):
        self.target = self.one_of("tally", "task")
        insert = f"INSERT INTO {self.target} VALUES ({self.one_of(1, 2, 3)}, {self.tenant()}, 1, 7)"
        if self.postgres:
            key = "tenant_id, id" if self.target == "tally" else "id"
            return f"{insert} ON CONFLICT ({key}) DO UPDATE SET n = EXCLUDED.n"
        replace = insert.replace("INSERT", "REPLACE")
        return self.one_of(f"{insert} ON DUPLICATE KEY UPDATE n = 7", replace)

    def merge(self):
        self.target = "log"
        target, source = self.table("log"), self.table(self.one_of("project", "task"))
        fences = [self.fence(target, [source], DEEPEST), self.fence(source, [], DEEPEST)]
        self.random.shuffle(fences)
        on, when = (fences[0], fences[1]) if self.chance(0.4) else (" AND ".join(fences), "TRUE")
        action = self.one_of("DELETE", "UPDATE SET n = 7")
        sql = (
            f"MERGE INTO {target.sql} USING {source.sql} ON {target.alias}.id = {source.alias}.id"
            f" AND {on} WHEN MATCHED AND {when} THEN {action}"
        )
        if self.chance(0.4):
            sql += f" WHEN NOT MATCHED THEN INSERT VALUES ({source.alias}.id, 1, 1, 1)"
        return sql
