"""CEL expressions over a call's `tool` and `args`."""

import re
from functools import lru_cache
from typing import Any

import cel

from approvals.contract.costs.expressions import Expression

_NAMES = ("args", "tool", "bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint")
_MOST_SIGNS, _LONGEST = 2000, 50_000
TOO_COSTLY = "the arguments are too large for this condition to be worked out quickly"
_CHEAPER = r"\w is slow to compile, above all with a count as in \w{1,64}, and [A-Za-z0-9_] is cheap"


class Unreadable(Exception):
    """The expression cannot be evaluated for this call. The message finishes a sentence that says so."""


@lru_cache(maxsize=4096)
def _compiled(condition: str) -> tuple[cel.Program, Expression]:
    return cel.compile(condition), Expression(condition)


def checked(condition: str) -> str:
    """Raises ValueError unless the condition is CEL over `args` and `tool`."""
    # The library recurses for each operator, and running out of stack ends the process.
    if len(re.findall(r"\W", condition)) > _MOST_SIGNS or len(condition) > _LONGEST:
        raise ValueError(f"A condition has at most {_MOST_SIGNS} spaces and signs, and {_LONGEST} characters.")
    try:
        program, expression = _compiled(condition)
    except ValueError as error:
        where = re.search(r"<input>:\d+:(\d+): (.*?)(?: expecting .*)?$", str(error), re.MULTILINE)
        raise ValueError(f"Not valid CEL, at column {where[1]}: {where[2]}." if where else str(error)) from None
    bound_by_macros = re.findall(r"\.\s*\w+\s*\(\s*(\w+)\s*,", condition)
    for name in program.variables():
        if name not in (*_NAMES, *bound_by_macros):
            raise ValueError(f'"{name}" means nothing here. A condition reads tool and args, as in args.{name}.')
    if not expression.is_affordable({}):
        raise ValueError(
            f"This could take too long, whatever the arguments{_advice(condition)}. "
            "Use fewer loops or a shorter pattern, and give matches() its pattern as one text in quotes."
        )
    return condition


def value(expression: str, tool: str, args: Any) -> Any:
    try:
        program, costed = _compiled(expression)
        if costed.fields is not None:  # the library converts all that it is given
            args = {name: args[name] for name in costed.fields if name in args}
        if not costed.is_affordable(args):
            raise Unreadable(TOO_COSTLY + _advice(expression))
        return program.execute({"args": args, "tool": tool})
    except KeyError as missing:
        raise Unreadable(f"the field {missing} is missing") from None
    except TypeError:
        raise Unreadable("a value is not of the type that the condition expects") from None
    except Exception as error:
        raise Unreadable(str(error).partition("\n")[0][:200]) from None


def holds(condition: str | None, tool: str, args: Any) -> bool:
    outcome = True if condition is None else value(condition, tool, args)
    if not isinstance(outcome, bool):
        raise Unreadable("the condition gives neither true nor false")
    return outcome


def _advice(expression: str) -> str:
    return f" ({_CHEAPER})" if "matches" in expression and r"\w" in expression else ""
