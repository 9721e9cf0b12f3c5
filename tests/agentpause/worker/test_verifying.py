import os
import time

import pytest

from agentpause import worker as verifying
from approvals.commands import verification
from audit.models import Verification
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database


def test_a_long_one_keeps_its_lease_and_ends_with_the_worker(db, clock, monkeypatch):
    monkeypatch.setattr(verifying, "_verify", lambda: time.sleep(600))
    worker = verifying.Verifying()
    try:
        for _ in range(4):
            worker.tick()
            clock(40)
            assert not verification.take_if_due()
    finally:
        worker.stop()
    assert (verification.take_if_due(), Verification.objects.get().finished_at) == (True, None)


def test_one_whose_process_dies_is_a_failure(db, monkeypatch):
    monkeypatch.setattr(verifying, "_verify", lambda: os._exit(9))
    worker = verifying.Verifying()
    assert "did not finish" in eventually(lambda: worker.tick() or Verification.objects.get().problem)
