import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from app import CLEAN, FAULTY, feed, meet, send

audit = pytest.mark.query_audit


@pytest.fixture(autouse=True)
def fixture():
    send(FAULTY)
    yield
    send(FAULTY)


def test_sends():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(send, os.environ["SQL"]).result()


def test_idle():
    pass


def test_loop_fails():
    feed()


@audit(max_selects=0)
def test_budget_fails():
    send(CLEAN)


@audit(max_calls=1)
def test_roomy():
    send(CLEAN)


@audit(suppress={"rule": "n-plus-one", "reason": 'it\'s "small"\n\\ é'})
def test_suppressed():
    feed()


@audit(suppress={"rule": "n-plus-one"})
def test_reasonless_fails():
    pass


@audit(report_only=True)
def test_report_only():
    feed()


@audit(fail_only=["null-comparison"])
def test_fail_only():
    feed()


@audit(policy="policy.toml")
def test_policy_fails():
    send(CLEAN)


def test_own_fails():
    raise AssertionError("its own failure")


@audit(rules={"null-comparison": {"severity": "warning"}})
def test_lenient():
    send(FAULTY)


@audit(max_calls=0)
class TestGroup:
    def test_group_fails(self):
        send(CLEAN)

    @audit(max_calls=1)
    def test_over_group(self):
        send(CLEAN)


def test_together_loop_fails():
    meet("start")
    feed()
    meet("end")
