"""Receipts, checked as an auditor checks them."""

import json

import pytest

from audit import export
from audit.verifier.faults import Fault
from tests.audit.kit import edit, parsed, verify

pytestmark = pytest.mark.one_database


@pytest.fixture
def receipt(lines):
    return parsed(export.receipt("run:a", extending=[3]))


def test_it_shows_one_run_and_says_how_far(tmp_path, receipt):
    assert [line["index"] for line in receipt[1:]] == [0, 2, 5]
    assert "run:b" not in json.dumps(receipt)
    assert "complete up to the run's end" in verify(tmp_path, receipt)
    assert "does not reach the run's end" in verify(tmp_path, [{**receipt[0], "entries": 2}, *receipt[1:3]])


@pytest.mark.parametrize(
    ("tamper", "named"),
    [
        (lambda x: edit(x, 3, "entry", '"bot"', '"other"'), r"Entry 5 \(line 4\) is not in the signed log"),
        (lambda x: edit(x, 2, "payload", '"amount":2', '"amount":9'), r"Entry 2 \(line 3\) has a payload"),
        (lambda x: x[2]["proof"].reverse(), "is not in the signed log"),
        (lambda x: x[2].update(proof=[1]), "Line 3 has a proof that is not"),
        (lambda x: x.pop(2), r"Entry 5 \(line 3\) is number 3"),
        (lambda x: x.pop(), "Line 4 is missing"),
        (lambda x: x[0].update(entries=2), "Line 4 follows"),
        (lambda x: x[0].update(entries=0), "Line 1 must hold"),
        (lambda x: x[0].update(receipt="run:b"), 'not the next entry of "run:b"'),
        (lambda x: x[0]["consistency"]["3"].reverse(), "was rewritten"),
        (lambda x: x[0]["consistency"].clear(), "has no proof that it extends"),
    ],
)
def test_damage_is_named(tmp_path, early, receipt, tamper, named):
    tamper(receipt)
    with pytest.raises(Fault, match=named):
        verify(tmp_path, receipt, kept=early)
