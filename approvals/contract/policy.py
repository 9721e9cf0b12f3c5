"""What one agent's policy says about one call."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Literal

import cel
from msgspec import Struct

Effect = Literal["allow", "ask", "deny"]
DEFAULT_RULE = "default"
_NAMES = ("args", "tool", "bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint")


class Rule(Struct, frozen=True, kw_only=True):
    name: str
    tool: str = "*"
    when: str | None = None
    then: Effect
    approvers: tuple[str, ...] = ()
    quorum: int = 1


class Policy(Struct, frozen=True, kw_only=True):
    default: Effect = "ask"
    rules: tuple[Rule, ...] = ()


class Match(Struct, frozen=True, kw_only=True):
    """A rule that applies to a call. With no `approvers`, an `ask` goes to those who control the run."""

    agent: str
    name: str
    then: Effect
    when: str | None = None
    approvers: tuple[str, ...] = ()
    quorum: int = 1
    error: str | None = None


def names_tool(patterns: Iterable[str], tool: str) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)


@lru_cache(maxsize=4096)
def _compiled(condition: str) -> cel.Program:
    return cel.compile(condition)


def checked_condition(condition: str) -> str:
    """Raises ValueError unless the condition is CEL over `args` and `tool`."""
    try:
        program = _compiled(condition)
    except ValueError as error:
        where = re.search(r"<input>:\d+:(\d+): (.*?)(?: expecting .*)?$", str(error), re.MULTILINE)
        raise ValueError(f"Not valid CEL, at column {where[1]}: {where[2]}." if where else str(error)) from None
    bound_by_macros = re.findall(r"\.\s*\w+\s*\(\s*(\w+)\s*,", condition)
    for name in program.variables():
        if name not in (*_NAMES, *bound_by_macros):
            raise ValueError(f'"{name}" means nothing here. A condition reads tool and args, as in args.{name}.')
    return condition


def matches(policy: Policy, agent: str, tool: str, args: Any) -> list[Match]:
    """Every rule that applies, or the default if none does."""
    found = []
    for rule in policy.rules:
        if not names_tool([rule.tool], tool):
            continue
        applies, error = _evaluate(rule.when, tool, args)
        if applies:
            found.append(
                Match(
                    agent=agent,
                    name=rule.name,
                    then="ask" if error and rule.then == "allow" else rule.then,
                    when=rule.when,
                    approvers=rule.approvers,
                    quorum=rule.quorum,
                    error=error,
                )
            )
    return found or [Match(agent=agent, name=DEFAULT_RULE, then=policy.default)]


def _evaluate(condition: str | None, tool: str, args: Any) -> tuple[bool, str | None]:
    """Whether the condition holds. One that cannot be evaluated holds, with the reason."""
    if condition is None:
        return True, None
    try:
        outcome = _compiled(condition).execute({"args": args, "tool": tool})
    except KeyError as missing:
        return True, f"the field {missing} is missing"
    except TypeError:
        return True, "a value is not of the type that the condition expects"
    except Exception as error:
        return True, str(error).partition("\n")[0][:200]
    if not isinstance(outcome, bool):
        return True, "the condition gives neither true nor false"
    return outcome, None
