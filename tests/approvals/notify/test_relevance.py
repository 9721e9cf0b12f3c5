"""A notification is checked at the moment of sending, and nobody is chased in vain."""

import pytest

from approvals import models, tasks
from tests.support.team import REFUND

DESK = {"email": "desk@example.com", "arguments": True}


def test_nothing_goes_to_a_removed_destination_or_a_deactivated_person(team, mailoutbox):
    team.configure(notify=[DESK])
    team.require_votes(1, "backup", "outsider")
    team.agent.open().ask("refund", REFUND)
    team.configure(notify=[])
    team.set_person("outsider", active=False)
    tasks.deliver()
    assert [mail.to for mail in mailoutbox] == [[f"{team.name('backup')}@example.com"]]
    assert [row.notice.args for row in models.Delivery.objects.filter(state="dropped")] == [None, None]


def test_arguments_go_only_if_the_destination_still_takes_them(team, mailoutbox):
    team.configure(notify=[DESK])
    team.agent.open().ask("refund", REFUND)
    team.configure(notify=[{"email": DESK["email"]}])
    tasks.deliver()
    assert ["amount" in mail.body for mail in mailoutbox] == [False, False]


def test_what_was_decided_withdrawn_or_settled_is_not_announced(team, mailoutbox):
    run, aborted = team.agent.open(), team.agent.open()
    team.owner.decide(run.ask("refund", REFUND), "approve")
    run.report("email", granted := run.ask("email"), "unknown")
    team.owner.control(run, "settle", key="email", attempt=granted["attempt"], outcome="done")
    aborted.ask("refund", REFUND)
    team.owner.control(aborted, "abort")
    tasks.deliver()
    assert (mailoutbox, models.Delivery.objects.filter(state="dropped").count()) == ([], 3)


@pytest.mark.parametrize("stall", ["run", "agent", "token"])
def test_nobody_is_chased_while_the_run_is_paused_or_its_agent_has_no_token(team, clock, mailoutbox, stall):
    def later():
        del mailoutbox[:]
        clock(16 * 60)
        tasks.sweep()
        tasks.deliver()
        return [mail.subject for mail in mailoutbox]

    (run := team.agent.open()).ask("refund", REFUND)
    tasks.deliver()
    path = f"/runs/{run.id}" if stall == "run" else f"/agents/{team.agent.name}"
    if stall == "token":
        team.portal.command("token", "revoke", team.agent.token)
    else:
        team.owner.post(f"{path}/pause", reason="It floods us")
    assert (later(), later()) == ([], [])
    if stall == "token":
        team.caller("agent", "bot")
    else:
        team.owner.post(f"{path}/resume", reason="Mended", seq=10**6)
    assert f"{team.agent.name} is still waiting for a decision" in later()
