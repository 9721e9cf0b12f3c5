import pytest

from agentpause import worker
from audit import sealing, stamping
from tests.audit.kit import append
from tests.support.authority import time_stamp_authority
from tests.support.portal import eventually

pytestmark = [pytest.mark.one_database, pytest.mark.needs("openssl")]


def test_an_authority_that_never_finishes_holds_up_no_tick_and_is_given_up(db, settings, tmp_path):
    append("run:a")
    sealing.seal()
    stamps = worker.Stamping()
    with time_stamp_authority(tmp_path) as authority:
        settings.AGENTPAUSE_TIMESTAMP_URL, authority.answer = authority.url, "drip"
        try:
            eventually(lambda: stamps.tick() or authority.requests)
            stamps.tick()
            assert stamping.problem() == ""
            stamps._give_up_at = 0
            stamps.tick()
            assert stamping.problem() == "The request did not finish."
        finally:
            stamps.stop()
