"""An agent cannot fill the disk or the inbox, and what it has done can always be reported."""

import pytest

from approvals import tasks
from tests.approvals.admin.visitor import Visitor
from tests.support.team import REFUND

LARGE = "x" * 900_000


def refused(answer):
    return answer["code"], answer["quota"]


def test_open_runs_and_pending_approvals_stop_at_the_quota_and_the_owner_hears_once(team, mailoutbox):
    team.configure(quotas={"open_runs": 2, "pending_approvals": 1})
    first, second = team.agent.open("first"), team.agent.open()
    held = first.ask("refund", REFUND)
    for key in "ab":
        assert refused(team.agent.post("/runs", 429, key=key, intent="x")) == ("over_quota", "open_runs")
        assert refused(second.ask("refund", REFUND, key=key, expect=429)) == ("over_quota", "pending_approvals")
    assert (team.agent.open("first").id, second.steps()) == (first.id, {})
    tasks.deliver()
    assert sum("has reached a quota" in mail.subject for mail in mailoutbox) == 2
    assert (
        "refused at open_runs and pending_approvals" in Visitor(team.owner.name).get(f"agents/{team.agent.name}/").text
    )

    team.owner.decide(held, "deny")
    first.post("finish", outcome="completed")
    assert team.agent.open().ask("refund", REFUND)["verdict"] == "wait"


def test_a_days_bytes_are_bounded_but_a_report_is_taken_and_tomorrow_starts_afresh(team, clock):
    team.configure(quotas={"megabytes_a_day": 1})
    granted = (run := team.agent.open()).ask("email")
    run.post("memos", key="a", value=LARGE)
    assert refused(run.post("memos", 429, key="b", value=LARGE)) == ("over_quota", "megabytes_a_day")
    assert run.report("email", granted, result=LARGE)["state"] == "done"
    run.post("memos", 429, key="small", value=1)
    assert run.post("memos", key="a", value=1)["value"] == LARGE
    clock(86_400)
    run.post("memos", key="b", value=LARGE)


@pytest.mark.parametrize("stop", ["pause", "abort", "agent"])
def test_a_stopped_agent_may_store_only_a_few_megabytes_more(team, stop):
    granted = (run := team.agent.open()).ask("email")
    if stop == "agent":
        team.owner.post(f"/agents/{team.agent.name}/pause", reason="It floods us")
    else:
        team.owner.control(run, stop)
    for n in range(5):
        (team.agent.open() if stop == "agent" else run).post("memos", key=f"m{n}", value=LARGE)
    assert refused(run.post("memos", 429, key="more", value=LARGE)) == ("over_quota", "while_stopped")
    for result in ("a", "b"):
        assert run.report("email", granted, result=LARGE + result)["state"] == "done"
    run.report("email", granted, result=LARGE + "c", expect=429)
