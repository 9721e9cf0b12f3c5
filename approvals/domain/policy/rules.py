"""What one agent's policy says about one call."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Callable, Collection
from decimal import MAX_PREC, Context, Decimal
from typing import Any, Literal

from msgspec import Struct

from approvals.domain.policy import conditions, tool_patterns
from approvals.domain.policy.conditions import Unreadable
from approvals.domain.policy.tool_patterns import is_glob, names_tool
from audit import jsontext

Effect = Literal["allow", "ask", "deny"]
DEFAULT_RULE = "default"
GROUP_PREFIX = "group:"  # no username has a colon
EXACT = Context(prec=MAX_PREC)
_NUMBER = re.compile(r"[+-]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})(e[+-]?\d{1,3})?")
_INVISIBLE = re.compile("VARIATION SELECTOR|GRAPHEME JOINER|HANGUL .*FILLER|BRAILLE PATTERN BLANK")


class Incomplete(Unreadable):
    """The total is under its threshold as far as anyone can tell, so its rule asks and does not deny."""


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
        return self._group(tool, args, _spelt_alike)

    def _group(self, tool: str, args: Any, spell: Callable[[str], str]) -> str:
        return "" if self.by is None else jsontext.dumps(_as_texts(conditions.value(self.by, tool, args), spell))


def _as_texts(value: Any, spell: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return sorted([str(name), _as_texts(member, spell)] for name, member in value.items())
    if isinstance(value, list):
        return [_as_texts(member, spell) for member in value]
    return spell(str(int(value) if isinstance(value, float) and value.is_integer() else value).strip().casefold())


def _spelt_alike(text: str) -> str:
    """3300, "03300" and "3300.0" are one order, or an agent could split a total by respelling its subject."""
    if not text.isascii() or not text.isprintable():
        seen = "".join(letter for letter in text if not _draws_nothing(letter))
        text = unicodedata.normalize("NFKC", seen).strip().casefold()
    return f"{EXACT.plus(EXACT.normalize(Decimal(text))):f}" if _NUMBER.fullmatch(text) else text


def _draws_nothing(letter: str) -> bool:
    return unicodedata.category(letter) in ("Cc", "Cf") or bool(_INVISIBLE.search(unicodedata.name(letter, "")))


class Rule(Struct, frozen=True, kw_only=True):
    name: str
    tool: str | tuple[str, ...] = "*"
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

    @property
    def patterns(self) -> tuple[str, ...]:
        return (self.tool,) if isinstance(self.tool, str) else self.tool

    def misses(self, tools: Collection[str]) -> list[str]:
        """Its patterns that name none of these tools, as a misspelt one would."""

        def may_name(pattern: str) -> bool:
            if not is_glob(pattern):
                return names_tool(tools, pattern)
            return any(is_glob(tool) or names_tool([pattern], tool) for tool in tools)

        return [pattern for pattern in self.patterns if not may_name(pattern)]

    def covers(self, tool: str, args: Any) -> bool:
        if names_tool(self.patterns, tool):
            return conditions.holds(self.when, tool, args)
        for pattern in self.patterns:  # stored before such patterns were refused
            if not tool_patterns.misspelling(pattern):
                continue
            if names_tool(tool_patterns.meant(pattern) or ([] if self.then == "allow" else ["*"]), tool):
                raise Unreadable(f'the pattern "{pattern}" is misspelt')
        return False

    def reached(self, reckon: "Reckon", tool: str, args: Any) -> Decimal:
        """What its total comes to with this call."""
        assert self.total is not None
        group, as_spelt = self.total.group_of(tool, args), self.total._group(tool, args, str)
        total = reckon(self, group, self.total.amount_of(tool, args))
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
    message: str | None = None

    @property
    def id(self) -> str:
        return f"{self.agent}:{self.name}"


# What a rule's total comes to for a group, with this call's amount. It may raise `Unreadable`.
Reckon = Callable[[Rule, str, Decimal], Decimal]


def digest(*parts: Any) -> str:
    return hashlib.sha256(jsontext.dumps(parts).encode()).hexdigest()[:32]


def is_group(approver: str) -> bool:
    return approver.startswith(GROUP_PREFIX)


def matches(policy: Policy, agent: str, tool: str, args: Any, reckon: Reckon) -> list[Match]:
    """Every rule that applies, or the default if none does. One that cannot be evaluated applies, with the reason."""
    found = []
    for rule in policy.rules:
        reached = error = None
        then = rule.then
        try:
            if not rule.covers(tool, args):
                continue
            if total := rule.total:
                reached = rule.reached(reckon, tool, args)
                if reached <= total.over:
                    continue
        except Unreadable as unreadable:
            error = str(unreadable)
            then = "ask" if then == "allow" or isinstance(unreadable, Incomplete) else then
        found.append(
            Match(
                agent=agent,
                name=rule.name,
                then=then,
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
