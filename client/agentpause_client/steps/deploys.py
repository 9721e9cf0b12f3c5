"""Finding a call's step although its tool's signature has changed since, and its arguments and key with it."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from agentpause_client import drivers, keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import ReplayDiverged
from agentpause_client.execution.journal import SAME_CALL, Journal, is_history
from agentpause_client.execution.state import Execution
from agentpause_client.steps import matching
from agentpause_client.steps.gate import Proposal
from agentpause_client.steps.invocations import Invocation
from agentpause_client.values import Json, same

NEW_CALL = "A new call"
MOST_OFFERED, LONGEST_SHOWN = 10, 300
Ask = Callable[[Proposal], Awaitable[Any]]


async def as_journalled(
    execution: Execution, driver: Driver, proposal: Proposal, call: Invocation, ask: Ask
) -> Proposal:
    """The proposal as it was first made, if it was. Where only a person can tell, they are asked."""
    journal = execution.journal
    if step := journal.steps.get(proposal.key):
        step = await _under_its_key(journal, step, proposal, call, ask)
    elif keys.is_derived(proposal.key):
        if proposal.key not in journal.found_as:  # a call may be made again, after a hold or as a retry
            journal.found_as[proposal.key] = await _earlier_form(execution, driver, proposal, call, ask)
        step = journal.found_as[proposal.key]
    if step is None:
        return proposal
    if not is_history(step) and (removed := call.removed(step["args"], step["proposed_args"])):
        if _edited_since(journal, step):
            return proposal
        raise ReplayDiverged(
            f"Step {step['key']!r} has not run, and {proposal.tool} no longer takes {', '.join(removed)}, "
            "which people and policy have seen. Steer it without that, or edit the run to have it judged afresh."
        )
    return replace(proposal, key=step["key"], args=step["proposed_args"])


def _edited_since(journal: Journal, step: Json) -> bool:
    return any(edit["seq"] > step["seq"] for edit in journal.edits)


async def _under_its_key(journal: Journal, step: Json, proposal: Proposal, call: Invocation, ask: Ask) -> Json | None:
    """None leaves it to `matching`, which knows of edits, and refuses another call under a key that is taken."""
    stored = step["proposed_args"]
    if step["tool"] != proposal.tool or _edited_since(journal, step) or same(step["args"], call.args):
        return None
    if call.surely_is(stored):
        return step
    if not (call.agrees_with if is_history(step) else call.can_run_as)(stored):
        return None
    key = keys.derived(SAME_CALL, [proposal.key, call.args])
    if key not in journal.found_as:
        journal.found_as[key] = await _chosen(journal, key, proposal, [step], ask)
    return journal.found_as[key]


async def _earlier_form(
    execution: Execution, driver: Driver, proposal: Proposal, call: Invocation, ask: Ask
) -> Json | None:
    journal, tool = execution.journal, proposal.tool or ""
    for step in journal.unreplayed(tool):
        if call.surely_is(step["proposed_args"]) and journal.replayed(step):
            return step

    def in_doubt() -> list[Json]:
        live = (step for step in journal.unreplayed(tool) if step["state"] not in ("failed", "denied"))
        return [step for step in live if call.may_be(step["proposed_args"])]

    # In a fan-out, another branch may be just about to come to it.
    for _ in range(0 if drivers.strand() == execution.strand else matching.CATCH_UP_TICKS):
        if not in_doubt():
            break
        await driver.sleep(matching.TICK_SECONDS)
    return await _chosen(journal, keys.derived(SAME_CALL, proposal.key), proposal, in_doubt()[:MOST_OFFERED], ask)


async def _chosen(journal: Journal, key: str, proposal: Proposal, steps: list[Json], ask: Ask) -> Json | None:
    """The step that a person says this call is."""
    if not (asked := journal.steps.get(key)) and not steps:
        return None
    journal.has_doubts = True
    question = asked["question"] if asked else _question(proposal, steps)
    return journal.steps.get(await ask(Proposal(key=key, question=question)))


def _question(proposal: Proposal, steps: list[Json]) -> Json:
    earlier = [f"{step['key']} ({step['state']}): {_shown(step['proposed_args'])}" for step in steps]
    prompt = (
        f"The agent now calls {proposal.tool} with {_shown(proposal.args)}, and its code may have changed. Is that one "
        "of these earlier calls? If so, choose it, and it will not happen twice."
    )
    return {"prompt": "\n".join([prompt, *earlier]), "schema": {"enum": [*(step["key"] for step in steps), NEW_CALL]}}


def _shown(args: Json | None) -> str:
    text = json.dumps(args, ensure_ascii=False)
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"
