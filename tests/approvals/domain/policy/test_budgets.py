from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django.core.management import CommandError

from approvals.configfile import policies
from approvals.domain.policy import Total
from tests.approvals.admin.visitor import Visitor
from tests.support.api import fresh
from tests.support.portal import together


def budget(**terms):
    return {
        "name": "refunds",
        "tool": "refund",
        "then": "ask",
        "total": {"sum": "args.amount", "per": "24h", "over": 100, **terms},
    }


def spend(agent, amount):
    return agent.open().act([], "refund", {"amount": amount})["verdict"]


def test_agents_share_a_total_which_starts_with_what_each_has_spent_and_counts_a_subagent_once(team):
    helper, shared = team.subagent(), budget(shared="refunds")
    assert (spend(team.agent, 30), spend(helper, 20)) == ("go", "go")
    team.set_rules(shared)
    team.set_rules(shared, agent="helper")
    assert team.agent.open().child(helper).act([], "refund", {"amount": 25})["verdict"] == "go"
    assert [spend(helper, 26), spend(team.agent, 25), spend(helper, 1)] == ["wait", "go", "wait"]
    with pytest.raises(CommandError, match="the same per"):
        team.set_rules(budget(shared="refunds", per="day"))


def test_two_agents_at_once_cannot_both_fit_under_a_shared_total(live_team):
    agents, shared = [live_team.agent, live_team.subagent()], budget(shared=fresh())
    live_team.set_rules(shared)
    live_team.set_rules(shared, agent="helper")
    runs = [agent.open() for agent in agents * 4]
    verdicts = together(*(lambda run=run: run.ask("refund", {"amount": 60})["verdict"] for run in runs))
    assert verdicts.count("go") == 1


def test_each_person_has_a_total_and_a_meter_of_their_own(team):
    team.set_rules(budget(each_person=True))
    one, other = (team.caller("agent", "bot", "--for", team.name(who)) for who in ("outsider", "auditor"))
    assert [spend(one, 90), spend(other, 20), spend(one, 20)] == ["go", "go", "wait"]
    text = Visitor(team.name("owner")).get("budgets/").text
    assert f"{team.name('outsider')} · 90 of 100 nearly spent {team.name('auditor')} · 20 of 100" in text


@pytest.mark.parametrize(
    ("calendar", "granted", "leaves"),
    [
        ("day", "2027-03-28T00:30", "2027-03-28T22:00"),  # the clocks change
        ("day", "2027-01-04T23:30", "2027-01-05T23:00"),
        ("week", "2027-01-03T22:59", "2027-01-03T23:00"),
        ("month", "2027-01-31T23:00", "2027-02-28T23:00"),
        ("month", "2026-12-31T12:00", "2026-12-31T23:00"),
    ],
)
def test_a_period_of_the_calendar_ends_at_midnight_in_its_zone(calendar, granted, leaves):
    total = Total(per=1, over=Decimal(1), calendar=calendar, zone="Europe/Berlin")
    granted, leaves = (datetime.fromisoformat(time).replace(tzinfo=UTC) for time in (granted, leaves))
    assert total.leaves_at(granted) == leaves


def test_the_owner_is_warned_once_in_a_period_and_the_next_period_starts_afresh(team, clock):
    def warnings():
        return [
            told["message"]
            for told in team.owner.get("/escalations")["results"]
            if told["kind"] == "total_nearly_spent"
        ]

    now = datetime.now(UTC)
    clock(86400 - now.hour * 3600 - now.minute * 60 + 14 * 3600)  # 23:00 in Tokyo
    team.set_rules(budget(per="day", zone="asia/tokyo"))
    assert (spend(team.agent, 70), warnings()) == ("go", [])
    run = team.agent.open()
    run.report("refund", run.ask("refund", {"amount": 15}), "failed")
    assert [spend(team.agent, 15), spend(team.agent, 16)] == ["go", "wait"]
    assert [told.endswith("has reached 85 of 100.") for told in warnings()] == [True]
    clock(3600)
    assert (spend(team.agent, 100), len(warnings())) == ("go", 2)
    assert "per: day" in team.portal.command("config")


def test_a_zone_that_differs_between_machines_is_refused():
    with pytest.raises(ValueError, match="not a time zone"):
        policies.zone("localtime")
