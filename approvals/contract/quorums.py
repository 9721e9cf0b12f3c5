"""Quorums that too few people could meet."""

from collections.abc import Iterable

from msgspec import Struct

from approvals.contract import authority, escalations
from approvals.contract.policy import DEFAULT_RULE, Rule
from approvals.contract.state import Agent, Run, Step
from approvals.contract.turn import Turn
from approvals.contract.world import World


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


def of_agent(world: World, agent: Agent) -> list[Shortfall]:
    """For a run of its own that opened now. One under another agent's run may have more voters."""
    policy, minders = agent.settings.policy, dict.fromkeys([agent.owner, *agent.settings.backups])
    found = []
    for rule in (*policy.rules, Rule(name=DEFAULT_RULE, then=policy.default)):
        voters = authority.voters_among(world, authority.named(world, rule.approvers or minders))
        if rule.then == "ask" and len(voters) < rule.quorum:
            found.append(Shortfall(agent.name, rule.name, rule.quorum, voters))
    return found


def of_step(world: World, run: Run, key: str) -> list[Shortfall]:
    """For a step that is waiting."""
    step = world.get(Step, run.id, key)
    return [
        Shortfall(rule.agent, rule.name, rule.quorum, voters)
        for rule in world.approval_of(step).rules
        if len(voters := authority.eligible(world, run, step, rule)) < rule.quorum
    ]


def watch(turn: Turn, run: Run, keys: Iterable[str]) -> None:
    """Tell those who can mend it of a request that cannot be approved, instead of letting it expire."""
    for key in keys:
        if short := of_step(turn.world, run, key):
            told = dict.fromkeys([*escalations.accountable(turn.world, run), *escalations.administrators(turn.world)])
            escalations.escalate(turn, run, "quorum_unreachable", key, " ".join(map(str, short)), list(told))
        else:
            escalations.resolve(turn, run, "quorum_unreachable", key)
