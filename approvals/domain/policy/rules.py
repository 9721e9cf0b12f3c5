"""A policy, its rules, and the record that one of them applied."""

import hashlib
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from approvals.domain.policy import conditions, tool_patterns
from approvals.domain.policy.matchers import CommandTest, Names, PathTest, SqlTest, UrlTest
from approvals.domain.policy.measures import Total
from approvals.domain.policy.situations import Situation
from approvals.domain.policy.tool_patterns import is_glob, names_tool
from approvals.domain.reading import arguments
from approvals.domain.reading.arguments import Argument, Reading
from audit import jsontext

Effect = Literal["allow", "ask", "deny"]
DEFAULT_RULE = "default"
UNKNOWABLE = "(cannot be known)"
GROUP_PREFIX = "group:"  # no username has a colon
PART_TESTS = ("command", "flags", "args", "only_flags", "only_args", "path", "sql", "url", "sets", "uses")
_FOUND_IN = {
    "command": ["shell"],
    "variable": ["shell"],
    "path": ["shell", "path", "glob", "patch"],
    "url": ["shell", "url"],
    "sql": ["sql"],
}


class Rule(Struct, frozen=True, kw_only=True, dict=True):
    name: str
    tool: str | tuple[str, ...] = "*"
    command: Names = ()
    flags: Names = ()
    args: Names = ()
    only_flags: Names | None = None
    only_args: Names | None = None
    path: PathTest | None = None
    sql: SqlTest | None = None
    url: UrlTest | None = None
    sets: Names = ()
    uses: Names = ()
    when: str | None = None
    then: Effect
    approvers: tuple[str, ...] = ()
    quorum: int = 1
    confirm: bool = False
    one_by_one: bool = False
    step_up: bool = False
    message: str | None = None
    observe: bool = False
    total: Total | None = None

    @property
    def measure(self) -> str:
        """Names what its total adds up. Rules that differ only in their threshold or effect share one."""
        total = self.total
        assert total is not None
        # Stored tallies are under digests of the first five alone.
        later = [
            total.calendar and total.zone,
            total.each_person,
            total.shared,
            *(getattr(self, t) for t in PART_TESTS),
        ]
        return digest(self.tool, self.when, total.sum, total.by, total.per, *(later if any(later) else ()))

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        return (self.tool,) if isinstance(self.tool, str) else self.tool

    @cached_property
    def command_test(self) -> CommandTest:
        return CommandTest(self.command, self.flags, self.args, self.only_flags, self.only_args)

    @cached_property
    def kinds(self) -> set[str]:
        """The kind of part that it is about, if any. A rule with more than one cannot be saved."""
        tests = (self.command, self.path, self.sql, self.url, self.sets or self.uses)
        return {kind for kind, test in zip(conditions.PARTS, tests, strict=True) if test}.union(
            conditions.parts_read(self.when)
        )

    @cached_property
    def topics(self) -> set[str] | None:
        """It can apply only to a call that has a part of one of these kinds or programs. None if to any call."""
        if not self.kinds or any(map(tool_patterns.misspelling, self.patterns)):
            return None
        programs = self.command_test.programs
        return self.kinds if programs is None else self.kinds - {"command"} | programs

    def misses(self, tools: Collection[str]) -> list[str]:
        """Its patterns that name none of these tools, as a misspelt one would."""

        def may_name(pattern: str) -> bool:
            if not is_glob(pattern):
                return names_tool(tools, pattern)
            return any(is_glob(tool) or names_tool([pattern], tool) for tool in tools)

        return [pattern for pattern in self.patterns if not may_name(pattern)]

    def reached(self, reckon: "Reckon", call: Situation) -> Decimal:
        """What its total comes to with this call."""
        assert self.total is not None
        group, as_spelt = self.total.group_of(call), self.total.group_of(call, as_spelt=True)
        total = reckon(self, group, self.total.amount_of(call))
        # The tallies that 0.1.0 stored are under each spelling.
        return total if as_spelt == group else reckon(self, as_spelt, total)

    @property
    def flaws(self) -> list[str]:
        """What could no longer be saved. The rule fails closed until it is mended."""
        found = list(filter(None, map(tool_patterns.misspelling, self.patterns)))
        for expression in filter(None, [self.when, *([self.total.sum, self.total.by] if self.total else [])]):
            try:
                conditions.checked(expression)
            except ValueError as error:
                found.append(str(error))
        return found

    @property
    def fault(self) -> tuple[str, str] | None:
        """The field that does not go with the others, and why."""
        if self.then != "ask" and (self.approvers or self.quorum > 1):
            return "then", "Only a rule that asks has approvers or a quorum."
        if self.approvers and self.quorum > len(self.approvers) and not any(map(is_group, self.approvers)):
            return "quorum", f"A quorum of {self.quorum} cannot be met by {len(self.approvers)} named approver(s)."
        if self.total and self.then == "allow":
            return "then", "A total applies once it is exceeded, so its rule must ask or deny."
        if self.confirm and (self.then != "ask" or self.approvers or self.quorum > 1):
            return "confirm", "A rule that asks for a confirmation has `then: ask`, and no approvers or quorum."
        if (self.one_by_one or self.step_up) and self.then != "ask":
            flag = "step_up" if self.step_up else "one_by_one"
            return flag, "Only a rule that asks says how its requests are approved."
        has_only = self.only_flags is not None or self.only_args is not None
        if (self.flags or self.args or has_only) and not self.command:
            return "command", 'Say which command the flags or args are of. For any, write "*".'
        if has_only and self.then != "allow":
            return "then", "only_flags and only_args list what is allowed, so their rule must allow."
        if len(self.kinds) > 1:
            return "when", f"A rule is about one kind of part, and this has {' and '.join(sorted(self.kinds))}."
        return None


class Shipped(Struct, frozen=True, kw_only=True):
    """A policy that comes with the portal, as it was when it was taken up. So the journal has the very rules."""

    name: str
    version: int
    rules: tuple[Rule, ...]


class Policy(Struct, frozen=True, kw_only=True, dict=True):
    """A rule of its own takes the place of a shipped one of the same name, and it goes `without` others."""

    use: Shipped | None = None
    without: Names = ()
    default: Effect = "ask"
    arguments: tuple[Argument, ...] = ()
    rules: tuple[Rule, ...] = ()

    @property
    def shipped_rules(self) -> tuple[Rule, ...]:
        """Those in force."""
        left_out = {*self.without, *(rule.name for rule in self.rules)} if self.use else set()
        return tuple(rule for rule in self.use.rules if rule.name not in left_out) if self.use else ()

    @cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        return (*self.rules, *self.shipped_rules)

    @property
    def binding_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.all_rules if not rule.observe)

    def readings(self, tool: str) -> tuple[Reading, ...]:
        declared = {
            one.name: one for one in (arguments.reading_of(a) for a in self.arguments if names_tool([a.tool], tool))
        }
        return tuple(({one.name: one for one in arguments.BUILT_IN.get(tool, ())} | declared).values())

    def can_match(self, rule: Rule) -> bool:
        """Whether any of the rule's tools has an argument with the kind of part that the rule is about."""
        known = [(argument.tool, arguments.reading_of(argument)) for argument in self.arguments]
        known += [(tool, reading) for tool, readings in arguments.BUILT_IN.items() for reading in readings]
        tools = [tool for tool, reading in known if all(reading.kind in _FOUND_IN[kind] for kind in rule.kinds)]
        return not rule.kinds or len(rule.misses(tools)) < len(rule.patterns)


class Span(Struct, frozen=True):
    """Where a part is: the characters of an argument from `start` up to `end`."""

    argument: str
    start: int
    end: int


class Match(Struct, frozen=True, kw_only=True):
    """A rule that applies to a call, or to these `parts` of it.

    With no `approvers`, an `ask` goes to those who control the run. With `confirm`, its one approver is the person whom
    the call is for. `reached` is what its `total` came to, this call included.
    """

    agent: str
    name: str
    then: Effect
    when: str | None = None
    approvers: tuple[str, ...] = ()
    quorum: int = 1
    total: Total | None = None
    reached: Decimal | None = None
    error: str | None = None
    message: str | None = None
    parts: tuple[Span, ...] = ()
    confirm: bool = False
    one_by_one: bool = False  # it is never approved together with others
    step_up: bool = False  # a vote counts only with a passkey or an authenticator code

    @property
    def is_unknowable(self) -> bool:
        return self.name == UNKNOWABLE

    @property
    def id(self) -> str:
        return f"{self.agent}:{self.name}"


# What a rule's total comes to for a group, with this call's amount. It may raise `Unreadable`.
Reckon = Callable[[Rule, str, Decimal], Decimal]


def digest(*parts: Any) -> str:
    return hashlib.sha256(jsontext.dumps(parts).encode()).hexdigest()[:32]


def is_group(approver: str) -> bool:
    return approver.startswith(GROUP_PREFIX)


def strictest(matches: Collection[Match]) -> Effect:
    effects = {match.then for match in matches}
    return "deny" if "deny" in effects else "ask" if "ask" in effects else "allow"
