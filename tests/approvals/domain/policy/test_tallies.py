"""The running totals, held to a plain sum over everything that was granted."""

from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.domain import records
from approvals.domain.context import SYSTEM
from approvals.domain.policy import Policy, Rule, Total
from approvals.domain.runs import lifecycle
from approvals.domain.steps import asking
from approvals.domain.team.configuration import Configuration, configure
from audit.format import Actor
from tests.support.memory import Memory

pytestmark = pytest.mark.one_database

BOT = Actor("agent", "bot")
refunds = st.tuples(st.just("refund"), st.sampled_from("ab"), st.integers(0, 7000))
waits = st.tuples(st.just("wait"), st.sampled_from([1, 30, 59, 60, 120]))
policies = st.tuples(st.just("policy"), st.lists(st.tuples(st.sampled_from([60, 120]), st.sampled_from([50, 100]))))


@pytest.mark.slow
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.one_of(refunds, refunds.map(tuple), waits, policies), min_size=10, max_size=40))
def test_a_step_is_denied_exactly_when_a_window_would_be_exceeded(story):
    memory, granted, limits = Memory(), [], []

    def set_policy():
        totals = (Total(sum="args.amount", by="args.order", per=per, over=Decimal(over)) for per, over in limits)
        rules = tuple(Rule(name=f"limit {n}", then="deny", total=total) for n, total in enumerate(totals))
        agent = records.AgentSettings(owner="owner", tools=("*",), policy=Policy(default="allow", rules=rules))
        team = Configuration(people={"owner": records.PersonSettings(roles=("approver",))}, agents={"bot": agent})
        memory.execute(SYSTEM, lambda ctx: configure(ctx, team, "A new policy"))

    def refund(key, order, cents):
        def rule(ctx):
            run = lifecycle.open_run(
                ctx, key, lifecycle.Opening(key=key, declared=records.Declaration(intent="Refund"))
            )
            proposal = records.Proposal(tool="refund", args={"order": order, "amount": cents / 100})
            return asking.ask(ctx, run, asking.StepRequest(key=key, attempt="a", proposal=proposal))

        def held(per):
            return sum(c for at, o, c in granted if o == order and at > memory.now - timedelta(seconds=per))

        exceeds = any(held(per) + cents > over * 100 for per, over in limits)
        assert memory.execute(BOT, rule).kind == ("denied" if exceeds else "go")
        granted.extend([] if exceeds else [(memory.now, order, cents)])

    set_policy()
    for number, (what, *details) in enumerate(story):
        if what == "wait":
            memory.now += timedelta(seconds=details[0])
        elif what == "policy":
            limits[:] = details[0]
            set_policy()
        else:
            refund(str(number), *details)
