"""Putting one call to the portal, once, in whichever of the conversation's runs must answer for it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from agentpause_client import keys
from agentpause_client.adapters.core import answers, conversations
from agentpause_client.adapters.core.answers import Answer
from agentpause_client.adapters.core.calls import Call
from agentpause_client.adapters.core.conversations import FIRST, SEEN, TOLD, Conversation
from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused, ReplayDiverged
from agentpause_client.execution import rechecks, waiting
from agentpause_client.execution.journal import is_history
from agentpause_client.execution.scope import Step
from agentpause_client.execution.state import Execution
from agentpause_client.execution.waiting import Waiter
from agentpause_client.holds import Aborted, Edited
from agentpause_client.steps import gate, matching
from agentpause_client.steps.gate import Proposal
from agentpause_client.steps.outcomes import outcome_of
from agentpause_client.values import Json, same


@dataclass(frozen=True)
class Go:
    run: Execution
    proposal: Proposal
    step: Step


Ask = Callable[[Driver, Conversation, Call, Proposal, bool], Awaitable[Go | Answer | None]]


async def ask_once(
    driver: Driver, conversation: Conversation, call: Call, proposal: Proposal, has_business_key: bool
) -> Go | Answer | None:
    """None if the conversation has to be read again."""
    try:
        if (known_as := await told_apart(driver, conversation, call)).id != call.id and not has_business_key:
            proposal = replace(proposal, key=keys.fit(known_as.id))
        is_new = has_business_key and await mark_seen(driver, conversation, known_as)
        return await _Asking(driver, conversation, known_as, is_new).ask(proposal)
    except Edited:
        return None
    except Aborted:
        if (await conversation.current.read(driver))["status"] == "completed":
            return None
        raise


@dataclass(frozen=True)
class _Asking:
    """`is_new` is for a call that has not come before and has a business key, which an earlier call may have used."""

    driver: Driver
    conversation: Conversation
    call: Call
    is_new: bool

    async def ask(self, proposal: Proposal) -> Go | Answer:
        if told := self.conversation.note(TOLD, self.call.id):
            return answers.of_edits(told.value["edits"])
        earlier = self.conversation.closed_with(proposal.key)
        if earlier and not await self._is_retried(earlier[1], proposal.key):
            with suppress(Aborted):  # a person has settled it as not run
                return await self._ask_in(earlier[0], proposal)
        run = self.conversation.current
        edits = self.conversation.edits_since(self.call.id, self.call.turn)
        if edits or run.journal.edits:
            await conversations.load_steps(run, self.driver)
        step = conversations.step_for(run, proposal.key)
        if edits and not run.ended and not (step and is_history(step) and not self._may_retry(step)):
            return await self._tell(edits, proposal)
        return await self._ask_in(run, proposal)

    async def _is_retried(self, step: Json, key: str) -> bool:
        """Of a closed run's step: whether the current run tries it again, for this call or for an earlier one."""
        if not _leaves_key_open(step):
            return False
        if self.is_new:
            return True
        await conversations.load_steps(self.conversation.current, self.driver)
        return bool(conversations.steps_under(self.conversation.current, key))

    async def _ask_in(self, run: Execution, proposal: Proposal, first: Json | None = None) -> Go | Answer:
        """With `first`, the portal is asked under the arguments that the call had before a deploy."""
        try:
            matched = await matching.reconcile(run, self.driver, replace(proposal, args=first) if first else proposal)
            claimed = await gate.claim(run, self.driver, matched, Waiter(run, self.driver), prefix=self._signature)
            if not isinstance(claimed, Step) and self._may_retry(claimed):
                if not same(matched.args, proposal.args):  # an edit came between, and a retry has the first ones
                    return answers.key_taken(proposal.key)
                again = replace(matched, retry=claimed["attempt"] or "none")
                claimed = await gate.claim(run, self.driver, again, Waiter(run, self.driver), prefix=self._signature)
        except (Refused, ReplayDiverged) as refusal:
            if isinstance(refusal, Refused) and refusal.code != "key_reused":
                raise
            return answers.key_taken(proposal.key) if first else await self._ask_with_other_arguments(run, proposal)
        # The model must hear how what ran differs from this call, whatever was first proposed under its key.
        ran_with = claimed.args if isinstance(claimed, Step) else claimed.get("args") or {}
        gained = set(proposal.defaulted or ()).difference(ran_with)  # since the call was first made, by a deploy
        matched = replace(matched, args={name: v for name, v in (proposal.args or {}).items() if name not in gained})
        if isinstance(claimed, Step):
            return Go(run, matched, claimed)
        try:
            return answers.of_outcome(outcome_of(matched, claimed), repeated=self._repeated(claimed))
        except answers.ENDINGS as ending:
            return answers.of_ending(ending)

    async def _ask_with_other_arguments(self, run: Execution, proposal: Proposal) -> Go | Answer:
        await conversations.load_steps(run, self.driver)
        step = conversations.step_for(run, proposal.key)
        known = step or next(reversed(conversations.steps_under(run, proposal.key)), None)  # which may still be held
        if known and not self.is_new and _differs_only_in_defaults(known, proposal):
            return await self._ask_in(run, proposal, known["proposed_args"])
        # A model that follows a person's instruction comes back to the key that the instruction closed.
        if not (step and step["state"] == "denied" and step["instruction"]):
            return answers.key_taken(proposal.key)
        why = f"This follows the instruction: {step['instruction']}"
        return await self.ask(replace(proposal, key=keys.fit(f"{proposal.key}@again"), ask=True, reason=why))

    async def _tell(self, edits: list[Json], proposal: Proposal) -> Answer:
        """A tool's answer is the one way to the model that every framework has."""
        run = self.conversation.current
        if run.record["status"] in ("paused", "dormant"):
            raise await waiting.hold_on_run(run, self.driver, proposal.key, run.record["status"])
        told = await self.conversation.write_note(
            self.driver, TOLD, self.call.id, {"turn": self.call.turn, "edits": edits}
        )
        conversations.mark_edits_delivered(run)
        if run.record["edits"] and told["edits"] == edits:
            await rechecks.recheck(run, self.driver, run.record)
        return answers.of_edits(told["edits"])

    @property
    def _signature(self) -> str:
        """Begins this call's attempts, so that a step's outcome shows which of the calls with its key was granted."""
        return keys.derived("call", [self.call.conversation, self.call.id])[-16:] + "-"

    def _repeated(self, verdict: Json) -> str | None:
        if not (verdict["attempt"] or "").startswith(self._signature):
            return answers.SAME_KEY
        return answers.SAME_ID if self.call.is_ambiguous else None

    def _may_retry(self, ending: Json) -> bool:
        return self.is_new and _leaves_key_open(ending)


def _differs_only_in_defaults(step: Json, proposal: Proposal) -> bool:
    """As when a deploy has changed or removed one. What the model gave is as it was."""
    first, left = step["proposed_args"] or {}, proposal.defaulted or ()
    given = {name: value for name, value in (proposal.args or {}).items() if name not in left}
    is_alike = all(name in first and same(first[name], value) for name, value in given.items())
    return step["tool"] == proposal.tool and is_alike and not (step["state"] == "denied" and step["instruction"])


def _leaves_key_open(ending: Json) -> bool:
    """Of a step or a verdict: whether it had no effect, and no person refused it."""
    state, by = ending.get("verdict") or ending["state"], (ending.get("denial") or ending).get("by")
    return bool(state == "failed" or (state == "denied" and by != "person"))


async def told_apart(driver: Driver, conversation: Conversation, call: Call) -> Call:
    """Some providers number the calls of each reply afresh. The first keeps the id, as does one whose mark is lost."""
    if call.mark is None:
        return call
    noted = conversation.note(FIRST, call.id)
    first = noted.value if noted else await conversation.write_note(driver, FIRST, call.id, call.mark)
    return replace(call, id=call.id if first == call.mark else f"{call.id}@{call.mark}", mark=None)


async def mark_seen(driver: Driver, conversation: Conversation, call: Call) -> bool:
    """Whether the call is new."""
    if conversation.note(SEEN, call.id):
        return False
    await conversation.write_note(driver, SEEN, call.id)
    return True
