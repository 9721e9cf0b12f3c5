"""How a call through the gateway can end, and what its caller is told."""

from dataclasses import dataclass

from agentpause_client.adapters.core import Answer, answers
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.holds import Busy, Dormant, OutcomeUnknown, Paused, PendingApproval

REPEATED = "[agentpause] An identical call already ran, so this one did not run again. This is that call's result."


class UpstreamDown(Exception):
    """The call did not reach its tool. The message, if there is one, says why."""


class Withdrawn(Exception):
    """Whoever made the call no longer wants it sent."""


@dataclass(frozen=True)
class Answered:
    """`sent_in` is the run that granted it, unless the answer is from the journal or from a twin that was under way."""

    answer: Answer
    sent_in: str | None = None


@dataclass(frozen=True)
class Held:
    why: BaseException

    @property
    def text(self) -> str:
        again = (
            "Later, call the tool again with exactly the same arguments. Do not seek the same effect in another way."
        )
        if isinstance(self.why, Refused):
            return refused(self.why).text
        if isinstance(self.why, OutcomeUnknown | Busy):
            return f"[agentpause] {status(self.why)} {again} That will not make it happen twice."
        return f"[agentpause] This call is held, not run. {status(self.why)} {again}"


def refused(refusal: Refused) -> Answer:
    return answers.not_run(f"The portal refused it: {refusal}")


def status(why: BaseException | None) -> str:
    match why:
        case PendingApproval():
            return f"It waits for a person to decide on approval {why.approval}, in run {why.run}."
        case Paused():
            return f"Run {why.run} is paused until a person resumes it."
        case Dormant():
            return f"Run {why.run} is dormant."
        case OutcomeUnknown():
            return f"Nobody knows whether this call took effect. The owner of run {why.run} must settle that."
        case Unavailable():
            return "The portal that must allow it is not answering."
        case UpstreamDown():
            return f"The server that has this tool {str(why) or 'is not answering'}."
    return "This call is under way."
