"""CEL expressions over a call's `tool` and `args`."""

import re
from functools import lru_cache
from typing import Any

from cel_expr_python import cel

from approvals.domain.costs.expressions import Expression

_MOST_SIGNS, _LONGEST = 2000, 50_000
TOO_COSTLY = "the arguments are too large for this condition to be worked out quickly"
_ENVIRONMENT = cel.NewEnv(variables={"args": cel.Type.Map(cel.Type.STRING, cel.Type.DYN), "tool": cel.Type.STRING})
_COMPLAINT = re.compile(r"ERROR: <input>:-?\d+:(-?\d+): (.*?)(?: expecting .*)?$", re.MULTILINE)
_FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches", "has", "all", "exists", "exists_one", "map", "filter"),
    *("bool", "bytes", "double", "int", "uint", "string", "timestamp", "duration", "type", "dyn"),
)


class Unreadable(Exception):
    """The expression cannot be evaluated for this call. The message finishes a sentence that says so."""


@lru_cache(maxsize=4096)
def _compiled(condition: str) -> tuple[cel.Expression, Expression]:
    return _ENVIRONMENT.compile(condition, disable_check=True), Expression(condition)


@lru_cache(maxsize=4096)
def checked(condition: str) -> str:
    """Raises ValueError unless the condition is CEL over `args` and `tool`."""
    if len(re.findall(r"\W", condition)) > _MOST_SIGNS or len(condition) > _LONGEST:
        raise ValueError(f"A condition has at most {_MOST_SIGNS} spaces and signs, and {_LONGEST} characters.")
    try:
        _ENVIRONMENT.compile(condition)
    except RuntimeError as error:
        if mistake := _mistake(condition, str(error)):
            raise ValueError(mistake) from None
    if not _compiled(condition)[1].is_affordable({}):
        raise ValueError(
            "This could take too long, whatever the arguments. "
            "Use fewer loops or a shorter pattern, and give matches() its pattern as one text in quotes."
        )
    return condition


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
        return f'"{name}" means nothing here. A condition reads tool and args, as in args.{name}.'
    spelt = name.replace("_", "").lower()
    if meant := next((known for known in _FUNCTIONS if known.replace("_", "").lower() == spelt), None):
        return f"CEL has no function {name}() that is called in this way. Write {meant}(), with its arguments."
    return f"CEL has no function {name}(). It has {', '.join(_FUNCTIONS)}, and the parts of a timestamp."


def value(expression: str, tool: str, args: Any) -> Any:
    try:
        program, costed = _compiled(expression)
        if costed.fields is not None:
            args = {name: args[name] for name in costed.fields if name in args}
        if not costed.is_affordable(args):
            raise Unreadable(TOO_COSTLY)
        result = program.eval(data={"args": _as_cel_reads(args), "tool": tool})
    except RuntimeError as error:
        raise Unreadable(_why(str(error))) from None
    if result.type() == cel.Type.ERROR:
        raise Unreadable(_why(str(result.value())))
    return result.plain_value()


def holds(condition: str | None, tool: str, args: Any) -> bool:
    outcome = True if condition is None else value(condition, tool, args)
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
