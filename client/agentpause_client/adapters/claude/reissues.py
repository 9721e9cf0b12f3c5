"""Claude keeps one deferred call and drops the others, which the model then makes again under new ids."""

from contextlib import suppress
from dataclasses import dataclass, replace

from agentpause_client import keys
from agentpause_client.adapters.core import Answer, Call, Conversation, Go, answers, ask_once
from agentpause_client.drivers import Driver
from agentpause_client.errors import Unavailable
from agentpause_client.holds import Aborted, Hold
from agentpause_client.steps.gate import Proposal

HELD = "held"  # this call was held: the id that it stands for, what it was like, and its turn
NEXT = "next"  # the call that took this held one's place, or its own id once it had its answer


@dataclass(frozen=True, kw_only=True)
class PlacedCall(Call):
    directory: str | None = None  # of a command, which means something else in another


async def ask_or_reissue(
    driver: Driver, conversation: Conversation, call: Call, proposal: Proposal, has_business_key: bool
) -> Go | Answer | None:
    """A call takes the place of a like one that was held in an earlier turn and has had no answer."""
    assert isinstance(call, PlacedCall)
    # Without links it is what 0.1.0 noted for a held call.
    likeness = keys.derived(call.tool, [proposal.args, call.directory, *filter(None, [call.links])])
    if (held := conversation.note(HELD, call.id)) and held.value["like"] != likeness:
        return answers.not_run("It was first made with other arguments, directory or symbolic links. Make it again.")
    first_id = held.value["id"] if held else await _take_place(driver, conversation, call, likeness)
    record = {"id": first_id or call.id, "like": likeness, "turn": call.turn}
    if first_id and not has_business_key:
        proposal = replace(proposal, key=keys.fit(first_id))
    try:
        claimed = await ask_once(
            driver, conversation, replace(call, id=first_id or call.id), proposal, has_business_key
        )
    except Hold as stop:
        if not held and not isinstance(stop, Aborted):
            await conversation.write_note(driver, HELD, call.id, record)
        raise
    if claimed and held and not conversation.note(NEXT, call.id):
        # Without this note the next like call is told of this one's result, which is safe. Losing a grant is not.
        with suppress(Unavailable):
            await conversation.write_note(driver, NEXT, call.id, call.id)
    return claimed


async def _take_place(driver: Driver, conversation: Conversation, call: Call, likeness: str) -> str | None:
    """The id that the call stands for, if it takes or has taken a held call's place."""
    held, taken = conversation.notes(HELD), conversation.notes(NEXT)
    for earlier, successor in taken.items():
        if successor == call.id:
            return str(held[earlier]["id"])
    for earlier, record in held.items():
        is_free = earlier not in taken and record["like"] == likeness and record["turn"] != call.turn
        # The first value stored stands, so of two calls that race for a place one gets it.
        if is_free and await conversation.write_note(driver, NEXT, earlier, call.id) == call.id:
            return str(record["id"])
    return None
