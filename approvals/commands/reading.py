"""Parsing a call before the write lock is taken, so that judging it finds its parts ready."""

from django.utils import timezone

from approvals.domain.policy import judging
from approvals.domain.records import Proposal, Run, Step
from approvals.domain.state import State
from approvals.domain.steps import situations
from approvals.models.store import stored_state

# Reading every agent's settings first would slow every step. So a name is learnt from the first call that has it.
_slow_to_read = frozenset(["command"])


def may_be_slow(body: bytes) -> bool:
    return any(f'"{name}"'.encode() in body for name in _slow_to_read)


def read_ahead(run_id: str, proposal: Proposal) -> None:
    if _slow_to_read.isdisjoint(proposal.args or ()) or (run := (state := stored_state()).find(Run, run_id)) is None:
        return
    step = Step(run=run.id, key="", agent=run.agent, seq=0, proposed_at=timezone.now(), proposal=proposal)
    call = situations.of(state, step, proposal.args, step.proposed_at)
    for agent in state.agents_above(run):
        judging.parts_of(agent.settings.policy, call)


def learn(state: State, run: Run) -> None:
    global _slow_to_read
    for agent in state.agents_above(run):
        for argument in agent.settings.policy.arguments:
            _slow_to_read |= {*filter(None, [argument.shell, argument.sql])}
