"""Recording granted steps in the totals of the agents above them."""

from collections import defaultdict
from datetime import timedelta

from approvals.contract import events, policy, totals
from approvals.contract.policy import Policy
from approvals.contract.state import Agent, Counted, Run, Step, Tally
from approvals.contract.turn import SYSTEM, Turn


def count(turn: Turn, run: Run, step: Step) -> None:
    """At the step's grant."""
    added = []
    for agent in turn.world.agents_above(run):
        for (measure, group), (rule, amount) in policy.shares(
            agent.settings.policy, step.tool or "", step.args
        ).items():
            bucket = totals.bucket_of(agent, measure, group)
            added.append(
                totals.tally(step, bucket, rule, amount, turn.now, totals.window_of(turn.world, bucket, turn.now))
            )
    _record(turn, step, added)


def catch_up(turn: Turn, agent: Agent) -> None:
    """A new total starts with the steps that its window already holds."""
    new = [r for r in agent.settings.policy.rules if r.total and agent.measures[r.measure] == agent.policy_version]
    if not new:
        return
    longest = timedelta(seconds=max(rule.total.per for rule in new if rule.total))
    windows: dict[str, totals.Window] = defaultdict(totals.Window)
    for step in turn.world.granted_under(agent.name, turn.now - longest):
        added = []
        for (measure, group), (rule, amount) in policy.shares(
            Policy(rules=tuple(new)), step.tool or "", step.args
        ).items():
            bucket = totals.bucket_of(agent, measure, group)
            tally, counted = totals.tally(step, bucket, rule, amount, step.granted_at or turn.now, windows[bucket])
            if tally.until > turn.now:
                windows[bucket] = totals.Window(counted.reached, tally)
                added.append((tally, counted))
        _record(turn, step, added)


def _record(turn: Turn, step: Step, added: list[tuple[Tally, Counted]]) -> None:
    if added:
        tallies, counted = tuple(tally for tally, _ in added), {tally.bucket: counted for tally, counted in added}
        turn.record(turn.world.run(step.run), events.StepCounted(step.key, tallies, counted), SYSTEM)
