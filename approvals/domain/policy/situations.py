"""All that a rule may know of a call, and how a condition sees it."""

from collections.abc import Callable
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from approvals.domain.policy import conditions
from approvals.domain.reading import paths
from approvals.domain.reading.parts import Command, Facts, Part, Path, Place


class Situation(Struct, frozen=True, kw_only=True):
    """`groups` are those of the `person` whom the agent acts for. They cost a query, and few rules read them."""

    tool: str
    args: dict[str, Any]
    now: datetime
    place: Place = Place()
    context: dict[str, Any] = {}
    person: str | None = None
    groups: Callable[[], tuple[str, ...]] = tuple
    times: int = 1  # how many of its parts the rule at hand counts

    def value(self, expression: str) -> Any:
        return conditions.value(expression, self.tool, self.args, self._others())

    def holds(self, condition: str | None, part: Part | None = None, times: int = 1) -> bool:
        """With a part, its text stands for its whole argument, so that what is allowed of one is not of the next."""
        if condition is None:
            return True
        args, others = self.args, self._others()
        if part and isinstance(args.get(part.argument), str):
            args = {**args, part.argument: part.text}
        if part and (facts := part.facts):
            others[kind_of(facts)] = lambda: _as_read(facts, self.place)
        try:
            return conditions.holds(condition, self.tool, args, others, times)
        except conditions.Unreadable:
            if part and (why := what_is_unknown(part.facts)):
                raise conditions.Unsure(why) from None
            raise

    def _others(self) -> dict[str, Callable[[], Any]]:
        return {
            "now": lambda: self.now,
            "context": lambda: self.context,
            "directory": lambda: self.place.directory or "",
            "project": lambda: self.place.project or "",
            "person": lambda: {"name": self.person or "", "groups": list(self.groups())},
        }


def kind_of(facts: Facts) -> str:
    return type(facts).__name__.lower()


def what_is_unknown(facts: Facts | None) -> str | None:
    if isinstance(facts, Command) and facts.known_args is not None:
        return "a word of the command comes from a variable, a substitution or a pipe"
    if isinstance(facts, Path) and facts.path is None:
        return "a path comes from a variable, a substitution or a pipe, or is not a POSIX path"
    if isinstance(facts, Path) and not (facts.path or "").startswith("/"):
        return "a path is relative to a directory or a home that is not known"
    return None


def _as_read(facts: Facts, place: Place) -> dict[str, Any]:
    """What is not known is left out, so that a condition which needs it cannot be evaluated."""
    known = {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(facts).items()}
    if isinstance(facts, Command):
        first = {} if facts.known_args == 0 or 0 in facts.after_flags else {"subcommand": "".join(facts.args[:1])}
        rest = ("args", "flags", "words", "writes") if facts.known_args is None else ()
        return {"program": facts.program, **first, **{name: known[name] for name in rest}}
    if isinstance(facts, Path):
        known = {"access": facts.access or "any", "recursive": facts.recursive}
        if facts.path and facts.path.startswith("/"):
            within = [facts.path, *map(str, PurePosixPath(facts.path).parents)]
            in_project = place.project is not None and paths.is_within(facts.path, place.project)
            known |= {"path": facts.path, "within": within, "in_project": in_project}
    return known
