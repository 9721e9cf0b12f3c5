"""The shape of a policy, and the policies that come with the portal."""

from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import Any, get_args

from approvals.configfile import durations, names, nodes, numbers, patterns
from approvals.configfile.names import time_zones
from approvals.configfile.nodes import ConfigError, Node, Reader, one, several
from approvals.domain.policy import Effect, Policy, Rule, Total, conditions
from approvals.domain.policy.matchers import PathTest, SqlTest, UrlTest
from approvals.domain.policy.measures import LONGEST_PERIODS
from approvals.domain.policy.rules import PART_TESTS, Shipped
from approvals.domain.reading.arguments import KINDS, Argument
from approvals.domain.reading.parts import Access

SHIPPED = {"coding": 2}  # raise the version with any change to the file, and running portals take it up
_LONGEST_MESSAGE = 1000


def read(node: Node) -> Policy:
    return Policy(**node.fields(POLICY))


def part_tests(text: str) -> dict[str, Any]:
    """Those of a rule's keys, as they are typed in a form. Raises ValueError."""
    try:
        return nodes.document(text.encode()).fields({key: _RULE[key] for key in PART_TESTS})
    except ConfigError as error:
        raise ValueError(str(error)) from None


@cache
def shipped(name: str) -> Shipped:
    content = resources.files(__package__).joinpath(f"{name}.yaml").read_bytes()
    return Shipped(name=name, version=SHIPPED[name], rules=tuple(map(_rule, nodes.document(content).items())))


def tools(given: list[Node]) -> list[str]:
    return [pattern for node in given for pattern in node.parsed(names.tool_patterns)]


def message(text: str) -> str:
    if len(text) > _LONGEST_MESSAGE:
        raise ValueError(f"A message has at most {_LONGEST_MESSAGE} characters.")
    return text


def zone(text: str) -> str:
    if found := next((name for name in time_zones() if name.lower() == text.lower()), None):
        return found
    raise ValueError(f'"{text}" is not a time zone. Write one such as Europe/Berlin.')


def period(text: str) -> dict[str, Any]:
    """A total's `per` and `calendar`."""
    calendar: Any = text.lower()
    if calendar in LONGEST_PERIODS:
        return {"per": LONGEST_PERIODS[calendar], "calendar": calendar}
    try:
        return {"per": durations.seconds(text)}
    except ValueError as error:
        raise ValueError(f"{error} Or follow the calendar, with day, week or month.") from None


def _total(node: Node) -> Total:
    given = node.fields(_TOTAL, "per", "over")
    total = Total(**given.pop("per"), **given)
    if "zone" in given and not total.calendar:
        raise node.error("A zone goes with `per: day`, `week` or `month`.")
    return total


def _listed(read_one: Reader, *, may_be_empty: bool = False) -> Reader:
    """One alone needs no brackets."""

    def read_all(node: Node) -> tuple[str, ...]:
        if (
            not (found := tuple(dict.fromkeys(map(read_one, node.items() if node.is_list else [node]))))
            and not may_be_empty
        ):
            raise node.error("An empty list would match nothing. Leave the key out to match anything.")
        return found

    return read_all


def _names(parse: Callable[[str], str] = str, *, may_be_empty: bool = False) -> Reader:
    return _listed(one(parse), may_be_empty=may_be_empty)


def _among(options: Any) -> Reader:
    return lambda node: node.choice(get_args(options))


def _rule_tool(node: Node) -> str | tuple[str, ...]:
    if not (named := tools(node.items() if node.is_list else [node])):
        raise node.error("A rule for no tool would never match. For any tool, leave the key out.")
    return names.rule_tool(named)


def _rule(node: Node) -> Rule:
    return Rule(**node.fields(_RULE, "name", "then"))


def _sql_kind(node: Node) -> Any:
    from approvals.domain.reading import sql  # which is slow to import

    return node.choice(sql.KINDS)


def _dialect(node: Node) -> Any:
    from approvals.domain.reading import sql

    return "postgres" if node.text().lower() == "postgresql" else node.choice(sql.DIALECTS)


def _argument(node: Node) -> Argument:
    readers = {"tool": one(names.tool_pattern), "dialect": _dialect, "access": _among(Access)}
    given = node.fields({**readers, **dict.fromkeys(KINDS, one(lambda text: text.removeprefix("args.")))}, "tool")
    if len(given.keys() & KINDS) != 1:
        raise node.error(f"Name one argument, with one of: {', '.join(KINDS)}.")
    if ("sql" in given) != ("dialect" in given) or ("access" in given and "path" not in given):
        raise node.error(
            "SQL needs its dialect, such as postgres. Nothing else has one, and only a path has an access."
        )
    return Argument(**given)


_TOTAL: dict[str, Reader] = {
    "sum": one(conditions.of_the_whole),
    "by": one(conditions.of_the_whole),
    "per": one(period),
    "zone": one(zone),
    "each_person": Node.flag,
    "shared": one(names.rule),
    "over": one(numbers.threshold),
}
_PATH: dict[str, Reader] = {
    "access": _listed(_among(Access)),
    **dict.fromkeys(["within", "outside"], _names(patterns.directory)),
    **dict.fromkeys(["like", "unlike"], _names(patterns.path_pattern)),
    "recursive": Node.flag,
}
_SQL: dict[str, Reader] = {
    "kind": _listed(_sql_kind),
    **dict.fromkeys(["tables", "functions"], _names(str.lower)),
    "bounded": Node.flag,
}
_URL: dict[str, Reader] = {
    "scheme": _names(str.lower),
    "host": _names(patterns.host),
    "path": _names(patterns.url_path),
}
_RULE: dict[str, Reader] = {
    "name": one(names.rule),
    "tool": _rule_tool,
    "command": _names(patterns.command),
    "flags": _names(patterns.flag),
    "args": _names(),
    "only_flags": _names(patterns.flag, may_be_empty=True),
    "only_args": _names(may_be_empty=True),
    "path": lambda node: PathTest(**node.fields(_PATH)),
    "sql": lambda node: SqlTest(**node.fields(_SQL)),
    "url": lambda node: UrlTest(**node.fields(_URL)),
    "sets": _names(),
    "uses": _names(),
    "when": one(conditions.checked),
    "then": _among(Effect),
    "approvers": several(names.approver),
    "quorum": one(numbers.quorum),
    "confirm": Node.flag,
    "one_by_one": Node.flag,
    "step_up": Node.flag,
    "message": one(message),
    "observe": Node.flag,
    "total": _total,
}
POLICY: dict[str, Reader] = {
    "use": lambda node: shipped(node.choice(SHIPPED)),
    "without": _names(may_be_empty=True),
    "default": _among(Effect),
    "arguments": lambda node: tuple(map(_argument, node.items())),
    "rules": lambda node: tuple(map(_rule, node.items())),
}
