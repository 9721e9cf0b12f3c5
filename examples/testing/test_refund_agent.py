"""Run `pytest` in this directory."""

import pytest
from refund_agent import payments, support

from agentpause_client import Paused, PendingApproval
from agentpause_client.testing import Sandbox

pytestmark = pytest.mark.sandbox(
    rules=[{"name": "large", "tool": "refund", "when": "args.amount > 100", "then": "ask"}]
)


@pytest.fixture(autouse=True)
def _no_payments_yet() -> None:
    payments.clear()


def test_a_small_refund_needs_nobody(sandbox: Sandbox) -> None:
    assert support.start("ORD-3300", 20) == "Refunded $20"


def test_a_steered_refund_pays_what_the_person_chose(sandbox: Sandbox) -> None:
    with pytest.raises(PendingApproval):
        support.start("ORD-3300", 180)
    sandbox.steer(args={"amount": 90})
    assert support.start("ORD-3300", 180) == "Refunded $90"
    assert payments == [90]


def test_an_agent_that_waits_goes_on_once_approved(sandbox: Sandbox) -> None:
    with sandbox.meanwhile(sandbox.approve):
        assert support.start("ORD-3300", 180, wait=True) == "Refunded $180"


def test_a_denial_is_explained(sandbox: Sandbox) -> None:
    with sandbox.meanwhile(lambda: sandbox.deny(reason="Outside the warranty")):
        assert support.start("ORD-3300", 180, wait=True) == "No refund: Outside the warranty"
    assert payments == []


def test_a_paused_agent_pays_nothing(sandbox: Sandbox) -> None:
    sandbox.pause()
    with pytest.raises(Paused):
        support.start("ORD-3300", 20)
    assert payments == []
