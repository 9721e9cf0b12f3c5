"""Quorums that too few people could meet."""

from collections.abc import Iterable

from msgspec import Struct

from approvals.domain.approvals import authority, escalations
from approvals.domain.context import CommandContext
from approvals.domain.policy import DEFAULT_RULE, Rule
from approvals.domain.records import Agent, Run, Step
from approvals.domain.state import State


class Shortfall(Struct, frozen=True):
    agent: str
    rule: str
    quorum: int
    voters: list[str]

    def __str__(self) -> str:
        rule = "The default" if self.rule == DEFAULT_RULE else f'The rule "{self.rule}"'
        needs = "1 vote" if self.quorum == 1 else f"{self.quorum} votes"
        can = f"only {', '.join(self.voters)} may" if self.voters else "nobody may"
        return f"{rule} of {self.agent} needs {needs}, and {can} vote."


def of_agent(state: State, agent: Agent) -> list[Shortfall]:
    """For a run of its own that opened now. One under another agent's run may have more voters."""
    policy, minders = agent.settings.policy, dict.fromkeys([agent.owner, *agent.settings.backups])
    found = []
    for rule in (*policy.rules, Rule(name=DEFAULT_RULE, then=policy.default)):
        voters = authority.voters_among(state, authority.named(state, rule.approvers or minders))
        if rule.then == "ask" and not rule.confirm and len(voters) < rule.quorum:
            found.append(Shortfall(agent.name, rule.name, rule.quorum, voters))
    return found


def of_step(state: State, run: Run, key: str) -> list[Shortfall]:
    """For a step that is waiting."""
    step = state.get(Step, run.id, key)
    return [
        Shortfall(rule.agent, rule.name, rule.quorum, voters)
        for rule in state.approval_of(step).rules
        if len(voters := authority.eligible(state, run, step, rule)) < rule.quorum
    ]


def watch(ctx: CommandContext, run: Run, keys: Iterable[str]) -> None:
    """Tell those who can mend it of a request that cannot be approved, instead of letting it expire."""
    for key in keys:
        if short := of_step(ctx.state, run, key):
            told = dict.fromkeys([*escalations.accountable(ctx.state, run), *escalations.administrators(ctx.state)])
            escalations.escalate(ctx, run, "quorum_unreachable", key, " ".join(map(str, short)), list(told))
        else:
            escalations.resolve(ctx, run, "quorum_unreachable", key)
