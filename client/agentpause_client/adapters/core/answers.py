"""What the model is told. Unless it hears that a person's word is final, it calls the tool again."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agentpause_client.adapters.core.results import unpacked
from agentpause_client.errors import Denied, ResultNotStored, StepFailed, StepUndone, summarise
from agentpause_client.steps.gate import HOW_TO_RESUME
from agentpause_client.steps.outcomes import Outcome
from agentpause_client.values import Json

ENDINGS = (Denied, StepFailed, StepUndone, ResultNotStored)
NO_RETRY = "Do not call it again, and do not seek the same effect in another way."
SAME_KEY = f"This was already done, so it did not run again. The result is from the first time. {NO_RETRY}"
SAME_ID = "A like call with this id was already done, so nothing ran now. The result is that earlier call's."
_DENIERS = {"person": "A person denied it", "policy": "Policy denies it", "system": "It was not approved"}


@dataclass(frozen=True, kw_only=True)
class Answer:
    """`ran` says that the effect happened and stands. `note` is what the model must hear besides the `result`."""

    ran: bool
    result: Any = None
    note: str | None = None

    @property
    def text(self) -> str:
        if self.result is None and self.note:
            return self.note
        return "\n\n".join(
            filter(None, [self.result if isinstance(self.result, str) else _json(self.result), self.note])
        )


NOT_KEPT = Answer(ran=True, note=f"[agentpause] This call ran, but its result could not be kept. {NO_RETRY}")


def note_on_grant(args: Json | None, instruction: str | None) -> str | None:
    """`args` are given if a person changed them."""
    steered = args is not None and (
        f"A person changed this call, and it ran with these arguments instead of yours: {_json(args)}. "
        "Their decision is final. Do not call it again to make up the difference."
    )
    return _note(steered, instruction and f"The person's instruction: {instruction}")


def of_outcome(outcome: Outcome[Any], *, repeated: str | None = None) -> Answer:
    note = note_on_grant(outcome.args if outcome.steered else None, outcome.instruction)
    if repeated:
        note = "\n".join(filter(None, [_note(repeated), note]))
    return Answer(ran=True, result=unpacked(outcome.result), note=note)


def of_ending(ending: Exception) -> Answer:
    match ending:
        case Denied(instruction=str(instruction)):
            why = f"A person stopped it: {_sentence(ending.reason)} Do not repeat this call."
            return not_run(f"{why} Follow their instruction instead: {instruction}")
        case Denied():
            return not_run(f"{_DENIERS.get(ending.by, 'It was denied')}: {_sentence(ending.reason)} {NO_RETRY}")
        case StepFailed():
            return Answer(ran=False, note=_note("This call failed, and had no effect.", summarise(ending.error)))
        case StepUndone():
            return Answer(ran=False, note=_note("This call ran, and a person has since had it undone.", NO_RETRY))
    return NOT_KEPT


def of_edits(edits: Iterable[Json]) -> Answer:
    said = []
    for edit in edits:
        said.append(f"Their reason: {_sentence(edit['reason'])}")
        said += [f"The {name} is now: {_json(edit[name])}." for name in ("plan", "context") if name in edit]
        said += [f"Their instruction: {_sentence(edit['instruction'])}"] if edit.get("instruction") else []
    advice = "Follow that from now on. Call the tool again only if the call still fits."
    return not_run(" ".join(["A person changed your task before it could.", *said, advice]))


def in_doubt() -> Answer:
    """For a framework that cannot pause once a tool has begun."""
    return Answer(ran=False, note=_note("This call may or may not have had its effect. A person will check.", NO_RETRY))


def held(stop: BaseException) -> Answer:
    """For a place where the framework cannot pause."""
    why = str(stop).removesuffix(HOW_TO_RESUME).rstrip()
    return not_run(f"It is held: {why} Stop, and report that exactly this call must be made again later.")


def key_taken(key: str) -> Answer:
    return not_run(f"The action {key!r} happens only once, and was already requested with other arguments. {NO_RETRY}")


def to_correct(misfit: str) -> Answer:
    return not_run(f"Correct its arguments. {misfit}")


def not_run(why: str) -> Answer:
    return Answer(ran=False, note=_note("This call did not run.", why))


def _note(*sentences: str | bool | None) -> str | None:
    said = " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)
    return f"[agentpause] {said}" if said else None


def _sentence(text: str) -> str:
    return text if text.rstrip().endswith((".", "!", "?")) else f"{text.rstrip()}."


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
