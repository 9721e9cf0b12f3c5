"""A conversation is a run that nobody finishes. If it goes on after its run was closed as idle, it gets another."""

from collections.abc import Callable
from typing import TypeVar

from approvals.access import Caller
from approvals.commands import reading, runs, steps
from approvals.domain.context import CommandContext
from approvals.domain.records import Declaration, Proposal, Run
from approvals.domain.refusals import NotFound
from approvals.domain.runs.lifecycle import Opening, key_digest
from approvals.domain.state import State
from approvals.models.store import stored_state

T = TypeVar("T")
# An aborted run is not replaced, or whoever was stopped could simply carry on.
_REPLACED = ("completed", "failed")


def runs_of(state: State, agent: str, conversation: str) -> list[Run]:
    """Newest first."""
    return [run for run in _series(state, agent, conversation) if run][::-1]


def _series(state: State, agent: str, conversation: str) -> list[Run | None]:
    """Oldest first. None stands for one that was erased, and that another had taken over from."""
    found: list[Run | None] = []
    while True:
        key = _key(conversation, len(found))
        run = state.run_keyed(agent, None, key)
        if run is None and not state.spent_key(key_digest(agent, None, key)):
            break
        found.append(run)
    # With its newest run erased, a conversation is over: asking for that run's key again is refused.
    while found and found[-1] is None:
        found.pop()
    return found


def go_on(
    caller: Caller,
    conversation: str,
    rule: Callable[[CommandContext, Run], T],
    *,
    intent: str | None,
    idle_seconds: int,
    project: str | None,
    home: str | None,
    proposal: Proposal | None = None,
) -> tuple[Run, T]:
    """Run the rule on the conversation's present run, which is opened if there is none. It keeps its first project.

    `proposal` is the call that the rule will ask about.
    """

    def unless_over(ctx: CommandContext, run: Run) -> list[T]:
        return [] if run.ending in _REPLACED else [rule(ctx, run)]

    while True:
        series = _series(stored_state(), caller.name, conversation)
        if caller.acts_for and any(run and run.acts_for != caller.acts_for for run in series):
            raise NotFound("conversation")
        newest = series[-1] if series else None
        if newest and newest.ending not in _REPLACED:
            run = newest
        else:
            intent = intent or (newest.declared.intent if newest else "A conversation")
            if newest and newest.declared.project:
                project, home = newest.declared.project, newest.declared.home
            declared = Declaration(intent=intent, idle_seconds=idle_seconds, project=project, home=home)
            run, _ = runs.open_run(caller, Opening(key=_key(conversation, len(series)), declared=declared))
        if proposal:
            reading.read_ahead(run.id, proposal)
        # The write itself may be what finds that the run has been idle for too long.
        run, answers = steps.write_asking(caller, run.id, unless_over)
        if answers:
            return run, answers[0]


def look_back(caller: Caller, run: Run, rule: Callable[[CommandContext, Run], T]) -> T:
    """Run the rule on one of the conversation's runs, though it may have ended. A report can come late."""
    return steps.write_asking(caller, run.id, rule)[1]


def _key(conversation: str, earlier_runs: int) -> str:
    return f"{conversation}#{earlier_runs + 1}" if earlier_runs else conversation
