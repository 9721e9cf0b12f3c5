"""What a person can do, declared once. The REST action, the page's form and the subcommand are all made from that."""

from typing import Any, ClassVar, NamedTuple

from rest_framework.exceptions import ValidationError

from approvals import access
from approvals.access import Caller, Permission
from approvals.commands.fields import Remark, StrictSerializer
from approvals.commands.write import write_run
from approvals.domain.context import CommandContext
from approvals.domain.records import Run
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.selectors import responses

ENDED = "The run has ended."
RUN_COMMANDS: dict[str, type["RunCommand"]] = {}


class Done(NamedTuple):
    """What a command did: the record as it left it, and what its rule returned."""

    record: Any
    result: Any = None


class ReasonedSerializer(StrictSerializer):
    reason = Remark()


class Command(ReasonedSerializer):
    """A serializer that can act. Its docstring describes it in the API's schema and in `--help`."""

    operation: ClassVar[str]  # its id in the schema
    response: ClassVar[type]
    common_reasons: ClassVar[tuple[str, ...]] = ()  # which its page offers
    success: ClassVar[str]

    @classmethod
    def execute(cls, caller: Caller, target: Any, data: Any) -> Done:
        """Validates the data and acts on the target, which is an id. Raises ValidationError or a Refusal."""
        try:
            fields = cls.check(data)
        except ValidationError:
            cls.authorise(stored_state(), caller, target)  # who may not act is told that, and not what their data lacks
            raise
        return cls.perform(caller, target, fields)

    @classmethod
    def authorise(cls, state: State, caller: Caller, target: Any) -> Any:
        """Returns the target's record, or raises a Refusal."""
        raise NotImplementedError

    @classmethod
    def perform(cls, caller: Caller, target: Any, fields: dict[str, Any]) -> Done:
        """Writes. It must call `authorise` under the lock."""
        raise NotImplementedError

    @classmethod
    def describe(cls, done: Done) -> str:
        """A sentence for the person who did it."""
        return cls.success

    @classmethod
    def respond(cls, done: Done) -> Any:
        """What the API answers, and `--json` prints."""
        return done.record


class RunCommand(Command):
    """A command on one run. Giving a subclass a `verb` adds it to the API, the run's page and `agentpause runs`."""

    verb: ClassVar[str]
    route: ClassVar[str]  # under /runs/{id}/, if it is not the verb
    allowed: ClassVar[Permission] = access.OWNERS
    tag: ClassVar[str] = "Control"  # its section of the schema, and of the run's page
    title: ClassVar[str]
    icon: ClassVar[str] = "bolt"
    response: ClassVar[type] = responses.Run

    def __init_subclass__(cls) -> None:
        if "verb" in vars(cls):
            RUN_COMMANDS[cls.verb] = cls
            defaults = {"route": cls.verb, "operation": f"{cls.verb}_run", "title": cls.verb.capitalize()}
            for name in defaults.keys() - vars(cls).keys():
                setattr(cls, name, defaults[name])

    @staticmethod
    def rule(ctx: CommandContext, run: Run, *args: Any, **fields: Any) -> Any:
        """Takes the validated fields by name, and records events or raises a Refusal."""
        raise NotImplementedError

    @staticmethod
    def lock(run_id: str) -> None:
        """Takes any lock that the rule needs beside that of the run's tree."""

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        """Why the run's state leaves nothing for this to do. It only disables a button: the rule judges."""
        return None

    @classmethod
    def why_not(cls, state: State, caller: Caller, run: Run) -> str | None:
        return access.why_not(state, caller, run, cls.allowed) or cls.why_unavailable(state, caller, run)

    @classmethod
    def authorise(cls, state: State, caller: Caller, target: str) -> Run:
        return access.run_for(state, caller, target, cls.allowed)

    @classmethod
    def perform(cls, caller: Caller, target: str, fields: dict[str, Any]) -> Done:
        def rule(ctx: CommandContext, run: Run) -> Any:
            return cls.rule(ctx, run, **fields)

        return Done(*write_run(caller, target, cls.allowed, rule, lambda: cls.lock(target)))

    @classmethod
    def respond(cls, done: Done) -> Any:
        return responses.run(done.record)
