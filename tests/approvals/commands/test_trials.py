import json

import pytest
from django.core.management import CommandError
from django.utils import timezone

from approvals.access import Caller
from approvals.commands import trials
from approvals.domain.policy import Situation
from approvals.domain.refusals import Forbidden
from audit.models import Entry
from tests.support.team import LARGE_REFUND, SPLIT_REFUND


@pytest.fixture
def past(team, ledger):
    """Refunds of 60, 60 and 500 on one order, of which the last is waiting, and an email."""
    run = team.agent.open()
    for number, amount in enumerate((60, 60, 500)):
        run.act(ledger, "refund", {"order": "ORD-1", "amount": amount}, key=f"refund-{number}")
    run.act(ledger, "email", {"subject": "\x9b2J\u202e"})
    return run


@pytest.fixture
def try_draft(team, tmp_path):
    def try_draft(*rules, tools=("*",), flags=()):
        agent = {"name": team.name("bot"), "owner": team.name("owner"), "tools": tools}
        draft = {"agents": [{**agent, "policy": {"default": "allow", "rules": rules}}]}
        (tmp_path / "draft.json").write_text(json.dumps(draft))
        entries = Entry.objects.count()
        printed = team.portal.command("policy", "test", str(tmp_path / "draft.json"), *flags)
        assert Entry.objects.count() == entries
        return printed

    return try_draft


def test_a_draft_is_replayed_over_past_steps_with_its_totals(past, try_draft):
    printed = try_draft(SPLIT_REFUND)
    assert "1 of 4 steps" in printed
    assert "allow (default) -> ask (split refund)" in printed
    assert printed.count(past.id) == 1


def test_steps_from_before_the_period_still_fill_its_totals(team, past, try_draft, clock, ledger):
    clock(7200)
    team.agent.open().act(ledger, "refund", {"order": "ORD-1", "amount": 1})
    assert "1 of 1 steps" in try_draft(SPLIT_REFUND, flags=["--since", "1h"])


def test_lost_tools_and_higher_quorums_are_changes_and_a_new_name_is_not(past, try_draft):
    printed = try_draft({**LARGE_REFUND, "quorum": 2}, tools=["refund"])
    assert "1  ask -> ask, with other approvers or another quorum" in printed
    assert "allow (default) -> deny (not among its tools)" in printed
    assert all(line.isprintable() for line in printed.split("\n"))
    assert "0 of 4 steps" in try_draft({**LARGE_REFUND, "name": "big refund"}, flags=["--check"])


def test_check_fails_on_a_change_and_a_mistake_names_its_line(past, try_draft):
    with pytest.raises(CommandError, match="1 of the steps"):
        try_draft(flags=["--check"])
    with pytest.raises(CommandError, match=r"line 1: .*Not valid CEL"):
        try_draft({**LARGE_REFUND, "when": "args.amount >"})


def test_a_sample_call_meets_the_totals_as_they_stand(team, past):
    team.set_rules(SPLIT_REFUND)
    name, administrator = team.name("bot"), Caller.person(team.name("admin"))
    rulings = [
        trials.explain_call(
            administrator, name, None, Situation(tool="refund", args={"order": o, "amount": 1}, now=timezone.now())
        )[0]
        for o in ("ORD-1", "2")
    ]
    assert [(ruling.then, ruling.rules[0].reached) for ruling in rulings] == [("ask", 121), ("allow", None)]
    with pytest.raises(Forbidden):
        trials.explain_call(
            Caller.person(team.name("owner")), name, None, Situation(tool="refund", args={}, now=timezone.now())
        )
