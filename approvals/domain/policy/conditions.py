"""CEL expressions over a call's `tool` and `args`, its circumstances, and one of its parts."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from cel_expr_python import cel

from approvals.domain.costs import MOST_STEPS
from approvals.domain.costs.expressions import Expression

_MOST_SIGNS, _LONGEST = 2000, 50_000
TOO_COSTLY = "the arguments are too large for this condition to be worked out quickly"
_FACTS = {
    "command": ("program", "subcommand", "args", "flags", "words", "writes"),
    "path": ("path", "within", "in_project", "access", "recursive"),
    "sql": ("kind", "tables", "bounded", "functions"),
    "url": ("scheme", "host", "port", "path"),
    "variable": ("name", "is_set"),
}
PARTS = tuple(_FACTS)
_ENVIRONMENT = cel.NewEnv(
    variables={
        **dict.fromkeys(["args", "context", "person", *PARTS], cel.Type.Map(cel.Type.STRING, cel.Type.DYN)),
        **dict.fromkeys(["tool", "directory", "project"], cel.Type.STRING),
        "now": cel.Type.TIMESTAMP,
    }
)
Others = Mapping[str, Callable[[], Any]]  # by name, each worked out only if the expression reads it
_COMPLAINT = re.compile(r"ERROR: <input>:-?\d+:(-?\d+): (.*?)(?: expecting .*)?$", re.MULTILINE)
_FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches", "has", "all", "exists", "exists_one", "map", "filter"),
    *("bool", "bytes", "double", "int", "uint", "string", "timestamp", "duration", "type", "dyn"),
)


class Unreadable(Exception):
    """The expression cannot be evaluated for this call. The message finishes a sentence that says so."""


class Incomplete(Unreadable):
    """The rule does not match as far as anyone can tell, so it asks and does not deny."""


class Unsure(Incomplete):
    """Whether the rule matches turns on something that is not known until the call runs."""


@lru_cache(maxsize=4096)
def _compiled(condition: str) -> tuple[cel.Expression, Expression]:
    return _ENVIRONMENT.compile(condition, disable_check=True), Expression(condition)


@lru_cache(maxsize=4096)
def checked(condition: str) -> str:
    """Raises ValueError unless the condition is CEL over the names that it may read."""
    if len(re.findall(r"\W", condition)) > _MOST_SIGNS or len(condition) > _LONGEST:
        raise ValueError(f"A condition has at most {_MOST_SIGNS} spaces and signs, and {_LONGEST} characters.")
    try:
        _ENVIRONMENT.compile(condition)
    except RuntimeError as error:
        if mistake := _mistake(condition, str(error)):
            raise ValueError(mistake) from None
    if not _compiled(condition)[1].is_affordable({}, {}):
        raise ValueError(
            "This could take too long, whatever the arguments. "
            "Use fewer loops or a shorter pattern, and give matches() its pattern as one text in quotes."
        )
    if len(kinds := parts_read(condition)) > 1:
        raise ValueError(f"A condition sees one part of a call at a time, so it cannot read {' and '.join(kinds)}.")
    for kind in kinds:
        if not re.search(rf"(?<![\w.]){kind}\s*\.\s*({'|'.join(_FACTS[kind])})\b", condition):
            raise ValueError(f"{kind} has {', '.join(_FACTS[kind])}. An argument is read as in args.{kind}.")
    return condition


def of_the_whole(expression: str) -> str:
    if kinds := parts_read(checked(expression)):
        raise ValueError(f"This is worked out once for a call, so it cannot read {kinds[0]}.")
    return expression


@lru_cache(maxsize=4096)
def parts_read(condition: str | None) -> tuple[str, ...]:
    try:
        return tuple(kind for kind in PARTS if condition and kind in _compiled(condition)[1].names)
    except RuntimeError:
        return ()


def reads_argument(condition: str | None, name: str) -> bool:
    try:
        return condition is not None and ((fields := _compiled(condition)[1].fields) is None or name in fields)
    except RuntimeError:
        return False


def _mistake(condition: str, report: str) -> str | None:
    complaints = _COMPLAINT.findall(report)
    for column, complaint in complaints:
        if unknown := re.match(r"undeclared reference to '\.?(\w+)", complaint):
            return _no_such(unknown[1], condition)
        # The checker objects to `double(args.x) > 100`, which CEL evaluates as anyone would expect.
        if not re.match(r"found no matching overload for '(_[<>=!]=?_|@in)'", complaint):
            return f"Not valid CEL, at column {column}: {complaint.rstrip('.')}."
    return None if complaints else "This is nested or chained too deeply. Split it into several rules."


def _no_such(name: str, condition: str) -> str:
    if not re.search(rf"\b{name}\s*\(", condition):
        return f'"{name}" means nothing here. Arguments are read as in args.{name}.'
    spelt = name.replace("_", "").lower()
    if meant := next((known for known in _FUNCTIONS if known.replace("_", "").lower() == spelt), None):
        return f"CEL has no function {name}() that is called in this way. Write {meant}(), with its arguments."
    return f"CEL has no function {name}(). It has {', '.join(_FUNCTIONS)}, and the parts of a timestamp."


def value(expression: str, tool: str, args: Any, others: Others | None = None, times: int = 1) -> Any:
    """One that is worked out several `times` for a call may cost that much less each time."""
    try:
        program, costed = _compiled(expression)
        if costed.fields is not None:
            args = {name: args[name] for name in costed.fields if name in args}
        read = {name: others[name]() for name in costed.names if name in others} if others else {}
        if not costed.is_affordable(args, read, MOST_STEPS // times):
            raise Unreadable(TOO_COSTLY)
        result = program.eval(data={"args": _as_cel_reads(args), "tool": tool, **_as_cel_reads(read)})
    except RuntimeError as error:
        raise Unreadable(_why(str(error))) from None
    if result.type() == cel.Type.ERROR:
        raise Unreadable(_why(str(result.value())))
    return result.plain_value()


def holds(condition: str | None, tool: str, args: Any, others: Others | None = None, times: int = 1) -> bool:
    outcome = True if condition is None else value(condition, tool, args, others, times)
    if not isinstance(outcome, bool):
        raise Unreadable("the condition gives neither true nor false")
    return outcome


def can_read(args: Any) -> bool:
    try:
        _as_cel_reads(args)
    except Unreadable:
        return False
    return True


def _as_cel_reads(given: Any) -> Any:
    if isinstance(given, dict):
        return {_as_cel_reads(name): _as_cel_reads(member) for name, member in given.items()}
    if isinstance(given, list):
        return [_as_cel_reads(member) for member in given]
    if isinstance(given, str) and "\x00" in given:  # the library would drop the rest of it in silence
        raise Unreadable("a text that it reads has a NUL character")
    if isinstance(given, int) and not -(2**63) <= given < 2**64:
        return float(str(given))  # as text, since one too large for a float is then infinite
    return float(given) if isinstance(given, float) else given


def _why(report: str) -> str:
    if missing := re.search(r'Key not found in map : "?(.*?)"?$', report):
        return f"the field {missing[1][:200]!r} is missing"
    if "Iteration budget exceeded" in report:
        return TOO_COSTLY
    if "No matching overloads" in report:
        return "a value is not of the type that the condition expects"
    return re.sub(r"^[A-Z_]+: ", "", report).partition("\n")[0][:200]
