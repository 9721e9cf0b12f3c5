"""What one agent's policy says about one call."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from fnmatch import translate
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from approvals.contract.policy import conditions
from approvals.contract.policy.conditions import Unreadable
from audit import jsontext

Effect = Literal["allow", "ask", "deny"]
DEFAULT_RULE = "default"
GROUP_PREFIX = "group:"  # no username has a colon


class Total(Struct, frozen=True, kw_only=True):
    """Over `per` seconds, for each value of `by`. With no `sum`, steps are counted."""

    sum: str | None = None
    by: str | None = None
    per: int
    over: Decimal

    def amount_of(self, tool: str, args: Any) -> Decimal:
        amount = 1 if self.sum is None else conditions.value(self.sum, tool, args)
        if isinstance(amount, bool) or not isinstance(amount, int | float) or not math.isfinite(amount):
            raise Unreadable("the amount to add up is not a number")
        if amount < 0:
            raise Unreadable("the amount to add up is negative")
        return Decimal(repr(amount))

    def group_of(self, tool: str, args: Any) -> str:
        return "" if self.by is None else jsontext.dumps(_spelt_alike(conditions.value(self.by, tool, args)))


def _spelt_alike(value: Any) -> Any:
    """3300, 3300.0 and "3300" are one order, or an agent could split a total by respelling its subject."""
    if isinstance(value, dict):
        return sorted([str(name), _spelt_alike(member)] for name, member in value.items())
    if isinstance(value, list):
        return [_spelt_alike(member) for member in value]
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip().casefold()


class Rule(Struct, frozen=True, kw_only=True):
    name: str
    tool: str = "*"
    when: str | None = None
    then: Effect
    approvers: tuple[str, ...] = ()
    quorum: int = 1
    total: Total | None = None

    @property
    def measure(self) -> str:
        """Names what its total adds up. Rules that differ only in their threshold or effect share one."""
        assert self.total is not None
        return digest(self.tool, self.when, self.total.sum, self.total.by, self.total.per)

    def misses(self, tools: Iterable[str]) -> bool:
        """Whether it names one tool that is none of these, as a misspelt name would be."""
        return not is_glob(self.tool) and not names_tool(tools, self.tool)

    def covers(self, tool: str, args: Any) -> bool:
        return names_tool([self.tool], tool) and conditions.holds(self.when, tool, args)

    @property
    def fault(self) -> tuple[str, str] | None:
        """The field that does not go with the others, and why."""
        if self.then != "ask" and (self.approvers or self.quorum > 1):
            return "then", "Only a rule that asks has approvers or a quorum."
        if self.approvers and self.quorum > len(self.approvers) and not any(map(is_group, self.approvers)):
            return "quorum", f"A quorum of {self.quorum} cannot be met by {len(self.approvers)} named approver(s)."
        if self.total and self.then == "allow":
            return "then", "A total applies once it is exceeded, so its rule must ask or deny."
        return None


class Policy(Struct, frozen=True, kw_only=True):
    default: Effect = "ask"
    rules: tuple[Rule, ...] = ()


class Match(Struct, frozen=True, kw_only=True):
    """A rule that applies to a call. With no `approvers`, an `ask` goes to those who control the run.

    `reached` is what its `total` came to, this call included.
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

    @property
    def id(self) -> str:
        return f"{self.agent}:{self.name}"


# What a rule's total comes to for a group, with this call's amount. It may raise `Unreadable`.
Reckon = Callable[[Rule, str, Decimal], Decimal]


def digest(*parts: Any) -> str:
    return hashlib.sha256(jsontext.dumps(parts).encode()).hexdigest()[:32]


def is_group(approver: str) -> bool:
    return approver.startswith(GROUP_PREFIX)


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def names_tool(patterns: Iterable[str], tool: str) -> bool:
    return any(_glob(pattern).match(tool) if is_glob(pattern) else pattern == tool for pattern in patterns)


@lru_cache(maxsize=4096)
def _glob(pattern: str) -> re.Pattern[str]:
    """`translate` makes an expression that does not backtrack from one star to another."""
    return re.compile(translate(pattern))


def matches(policy: Policy, agent: str, tool: str, args: Any, reckon: Reckon) -> list[Match]:
    """Every rule that applies, or the default if none does. One that cannot be evaluated applies, with the reason."""
    found = []
    for rule in policy.rules:
        reached = error = None
        try:
            if not rule.covers(tool, args):
                continue
            if total := rule.total:
                reached = reckon(rule, total.group_of(tool, args), total.amount_of(tool, args))
                if reached <= total.over:
                    continue
        except Unreadable as unreadable:
            error = str(unreadable)
        found.append(
            Match(
                agent=agent,
                name=rule.name,
                then="ask" if error and rule.then == "allow" else rule.then,
                when=rule.when,
                approvers=rule.approvers,
                quorum=rule.quorum,
                total=rule.total,
                reached=reached,
                error=error,
            )
        )
    return found or [Match(agent=agent, name=DEFAULT_RULE, then=policy.default)]


def shares(policy: Policy, tool: str, args: Any) -> dict[tuple[str, str], tuple[Rule, Decimal | None]]:
    """What a granted call adds to each total, by measure and group. None is an amount that cannot be read."""
    found: dict[tuple[str, str], tuple[Rule, Decimal | None]] = {}
    for rule in policy.rules:
        if rule.total is None or _or_else(True, rule.covers, tool, args) is False:
            continue
        group = _or_else(None, rule.total.group_of, tool, args)
        if group is not None:
            found[rule.measure, group] = rule, _or_else(None, rule.total.amount_of, tool, args)
    return found


def _or_else(fallback: Any, read: Callable[[str, Any], Any], tool: str, args: Any) -> Any:
    try:
        return read(tool, args)
    except Unreadable:
        return fallback
