"""A model's request to use a tool, and the pause that it may cause, in no framework's terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agentpause_client import keys
from agentpause_client.adapters.core.schemas import coerced
from agentpause_client.errors import Unavailable
from agentpause_client.holds import Busy, Dormant, OutcomeUnknown, Paused, PendingApproval
from agentpause_client.steps.gate import HOW_TO_RESUME
from agentpause_client.values import Json


@dataclass(frozen=True, kw_only=True)
class Call:
    conversation: str  # the same in every process that goes on with it
    id: str  # the same on every replay, and new when the model calls again, unless `mark` or `is_ambiguous` is set
    mark: str | None = None  # tells it from other calls with its id. If it changed on a replay, that would run again
    is_ambiguous: bool = False  # a later call may have this id and this mark, and so be taken for a replay
    tool: str
    args: Json  # as the model gave them
    defaults: Json = field(default_factory=dict)  # of the others, so that whoever approves sees all that will run
    schema: Json | None = None  # of the arguments, where the framework would convert those that do not fit it
    intent: str | None = None  # what the user first asked for; shown on the run
    reason: str | None = None  # what the model said with the call; shown to approvers
    turn: str | None = None  # the same for the calls of one reply, so that an edit overtakes them all
    ask: bool = False  # the framework's own settings want a person
    read_only: bool = False  # the tool says so itself, so an exception means that nothing changed
    working_directory: str | None = None
    links: dict[str, str] | None = None
    untracked: dict[str, bool] | None = None
    project: str | None = None
    prompt: str | None = None  # changes when the user speaks, which ends a person's denials

    @property
    def coerced_args(self) -> Json:
        """As the framework would convert them."""
        args: Json = coerced(self.args, self.schema, self.schema) if self.schema else self.args
        return args


def prompt_mark(prompts: Sequence[object]) -> str | None:
    """Given what the user has said so far."""
    return keys.derived("prompt", [len(prompts), str(prompts[-1])]) if prompts else None


def excerpt(text: str | None, length: int) -> str | None:
    line = " ".join((text or "").replace("\0", " ").split()).encode(errors="replace").decode()
    return (line if len(line) <= length else f"{line[: length - 1]}…") or None


# An outage pauses too: an exception would lose the framework's record of the calls that did run.
PAUSES = (PendingApproval, Paused, Dormant, Busy, OutcomeUnknown, Unavailable)


def pause_details(stop: BaseException, how_to_resume: str) -> Json:
    """Names only, so that it is safe in saved state. A conversation is not resumed as a task is."""
    message = f"{str(stop).removesuffix(HOW_TO_RESUME).rstrip()}\n{how_to_resume}".rstrip()
    named = {name: getattr(stop, name, None) for name in ("run", "key", "approval")}
    return {"hold": type(stop).__name__, "message": message, **named}
