"""Holds the verdicts on random statements against a real server: a statement that is called safe
gives the same result, and makes the same writes, whatever rows the other tenants have."""

from collections import Counter

import pytest

from tests.tenancy.statements import Generator
from tests.tenancy.worlds import CONFIG, Worlds

BATCH = 300
# Of a batch's reported statements, so many are tried too, to show that a leak would be seen.
REPORTED_TO_TRY = 40

pytestmark = pytest.mark.engines(since={"postgres": 15}, once=True)


def try_batch(worlds, seed, tally):
    """Returns the statements that were called safe, and leak."""
    db = worlds.full.db
    generator = Generator(db.engine, seed)
    statements = [generator.statement() for _ in range(BATCH)]
    worlds.fill(seed)
    db.call("start_run", f"seed {seed}")
    effects = [worlds.full.effect(it, f" /*test='{n}'*/") for n, it in enumerate(statements)]
    codes = db.run("SELECT test, code FROM query_audit.test_findings WHERE rule = 'tenant-filter'")
    assert db.status()["complete"]
    reported = {int(test) for test, _ in codes}
    tally["unanalysed"] += len({test for test, code in codes if code == "unanalysed"})

    ran = [n for n in range(BATCH) if effects[n]]
    tried = [n for n in ran if n in reported][:REPORTED_TO_TRY]
    tally["reported and tried"] += len(tried)
    tally["reported and leaking"] += sum(worlds.leaks(statements[n], effects[n]) for n in tried)
    safe = [n for n in ran if n not in reported]
    tally.update(statements=len(ran), safe=len(safe))
    tally["safe with an effect"] += sum(any(effects[n]) for n in safe)
    return [
        f"seed {seed}: {statements[n].sql}" for n in safe if worlds.leaks(statements[n], effects[n])
    ]


@pytest.mark.parametrize("size", [BATCH, pytest.param(101_000, marks=pytest.mark.slow)])
def test_what_is_called_safe_does_not_depend_on_other_tenants(admin, size):
    worlds, tally = Worlds(admin), Counter()
    worlds.full.db.call("configure", CONFIG)
    leaks = [leak for seed in range(0, size, BATCH) for leak in try_batch(worlds, seed, tally)]
    print(dict(tally))

    assert not leaks, "\n".join(sorted(leaks, key=len)[:20])
    assert tally["statements"] > 0.99 * size
    # Reporting everything would pass too, as would data on which nothing shows.
    assert tally["safe"] > 0.25 * tally["statements"]
    assert tally["safe with an effect"] > 0.5 * tally["safe"]
    assert tally["reported and leaking"] > 0.2 * tally["reported and tried"]
    assert tally["unanalysed"] < 0.02 * tally["statements"]
