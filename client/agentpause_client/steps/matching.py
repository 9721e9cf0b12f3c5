"""Matching a call to the journal, so that neither an edit nor a task that has changed its mind repeats an effect."""

import json
from dataclasses import replace

from agentpause_client import drivers, keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import ReplayDiverged
from agentpause_client.execution import memos
from agentpause_client.execution.journal import is_history
from agentpause_client.execution.state import Execution
from agentpause_client.steps.gate import Proposal
from agentpause_client.values import Json, same

CATCH_UP_TICKS, TICK_SECONDS = 50, 0.02
ADVICE = "Compute what varies in run.memo(), or tell the call apart with tool.options(key=...)."


def done_before(execution: Execution, key: str, tool: str, args: Json) -> Json | None:
    """The step, if this very call is done and the portal has no news of it. All other calls need `reconcile`.

    Nearly every call of a long replay is such a one, so this builds nothing and never waits.
    """
    step = execution.journal.steps.get(key)
    if not (step and step["state"] == "done" and step["tool"] == tool and same(step["proposed_args"], args)):
        return None
    if key in execution.record["undelivered"] or (key, 0) in execution.journal.retried:
        return None
    execution.note_call("step", key)
    execution.journal.replayed(step)
    return step


async def reconcile(execution: Execution, driver: Driver, proposal: Proposal) -> Proposal:
    """What to put to the portal for this call."""
    journal = execution.journal
    names = [proposal.key, *(keys.after_edit(proposal.key, edit["seq"]) for edit in journal.edits)]
    versions = [journal.steps[name] for name in names if name in journal.steps]
    if not versions:
        return _flag_unread_edit(execution, await _guard_against_repeat(execution, driver, proposal))
    step = next(filter(is_history, versions), versions[-1])
    journal.replayed(step)
    if _is_same_call(step, proposal):
        return proposal if step["key"] == proposal.key else replace(proposal, key=step["key"])
    if step["tool"] != proposal.tool or not any(edit["seq"] > step["seq"] for edit in journal.edits):
        raise ReplayDiverged(f"Step {step['key']!r} was first proposed as a different call. {ADVICE}")
    as_first = replace(proposal, key=step["key"], args=step["proposed_args"], question=step["question"])
    if is_history(step):
        return as_first
    if not proposal.once:
        return replace(proposal, key=names[-1])
    if not step["approval"]:
        raise ReplayDiverged(f"An edit changed the arguments of step {step['key']!r}, which its `once` key has fixed.")
    # Under any other key it would no longer be once. The edit voided its approval, so a person sees it again.
    note = f"After the edit, the task would call {proposal.tool} with {json.dumps(proposal.args)}. "
    note += f"Step {step['key']} keeps its first arguments unless you steer it."
    await memos.checkpoint(execution, driver, names[-1], {"next": note})
    return as_first


def _is_same_call(step: Json, proposal: Proposal) -> bool:
    if proposal.question:
        return same(step["question"], proposal.question)
    known = step["proposed_args"], step["args"]
    return step["tool"] == proposal.tool and any(same(args, proposal.args) for args in known)


async def _guard_against_repeat(execution: Execution, driver: Driver, proposal: Proposal) -> Proposal:
    """A call known only by its arguments, made where the journal has one with others, may be that one over again."""
    journal, tool = execution.journal, proposal.tool
    if not (execution.is_task and tool and keys.is_derived(proposal.key) and (skipped := journal.unreplayed(tool))):
        return proposal
    in_order = drivers.strand() == execution.strand
    if in_order and not (journal.edits or journal.has_doubts):
        raise ReplayDiverged(f"The replay called {tool} with other arguments than step {skipped[0]['key']!r}. {ADVICE}")
    # In a fan-out, another branch may be just about to come to it.
    for _ in range(0 if in_order else CATCH_UP_TICKS):
        if not any(map(is_history, journal.unreplayed(tool))):
            break
        await driver.sleep(TICK_SECONDS)
    if done := next(filter(is_history, journal.unreplayed(tool)), None):
        return _for_a_person(proposal, f"This may repeat step {done['key']}, which had other arguments.")
    return proposal


def _flag_unread_edit(execution: Execution, proposal: Proposal) -> Proposal:
    if not execution.unread or proposal.question or execution.record["open_interruptions"]:
        return proposal
    unread, execution.unread = " and ".join(sorted(execution.unread)), set()
    return _for_a_person(proposal, f"The task came to this step without reading the edited {unread}.")


def _for_a_person(proposal: Proposal, why: str) -> Proposal:
    return replace(proposal, ask=True, reason=f"{why} {proposal.reason or ''}".strip())
