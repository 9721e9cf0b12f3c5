"""A finished step as the caller learns of it: the same on the first execution and on every replay."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from agentpause_client.errors import Denied, ResultNotStored, StepFailed, StepUndone, summarise
from agentpause_client.steps.gate import Proposal
from agentpause_client.values import Json, copied, same

T = TypeVar("T")
# Stored in place of a result that could not be, so that replays raise as the first execution did.
NOT_STORED = "agentpause:result_not_stored"


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """`args` are what ran, and `proposed` what the agent first asked for."""

    key: str
    result: T
    args: dict[str, Any]
    proposed: dict[str, Any]
    instruction: str | None

    @property
    def steered(self) -> bool:
        return not same(self.args, self.proposed)


def outcome_of(proposal: Proposal, verdict: Json) -> Outcome[Any]:
    key, attempt, instruction = proposal.key, verdict["attempt"], verdict["instruction"]
    if verdict["verdict"] == "denied":
        by, reason = verdict["by"], verdict["reason"]
        message = f"Step {key!r} was denied by {by}: {reason}" + (f" Instruction: {instruction}" if instruction else "")
        if by == "policy":
            message += "\nAn administrator can change the agent's tools and policy. After that, start a new run."
        raise Denied(message, key=key, attempt=attempt, by=by, reason=reason, instruction=instruction)
    if verdict["verdict"] == "failed":
        raise failure(key, attempt, verdict["error"])
    return outcome_of_done(key, proposal.args or {}, verdict)


def outcome_of_done(key: str, proposed: Json, done: Json) -> Outcome[Any]:
    """`done` is a verdict, or the step in the journal."""
    if done.get("undone"):
        raise StepUndone(f"Step {key!r} ran and was undone. To do it again, give the call a new key.")
    if done.get("erased"):
        raise ResultNotStored(
            f"Step {key!r} is done and will not run again. Its run has been erased, or is another person's."
        )
    result = done["result"]
    if isinstance(result, dict) and NOT_STORED in result and len(result) == 1:
        raise ResultNotStored(f"Step {key!r} is done and will not run again. {result[NOT_STORED]}")
    return Outcome(key, copied(result), done["args"] or {}, proposed, done["instruction"])


def failure(key: str, attempt: str | None, error: Any) -> StepFailed:
    return StepFailed(f"Step {key!r} failed. {summarise(error)}", key=key, attempt=attempt, error=error)
