"""What one agent's policy says about one call. Each of its parts meets the rules on its own."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec.structs import replace

from approvals.domain.policy import conditions, tool_patterns
from approvals.domain.policy.conditions import Incomplete, Unreadable, Unsure
from approvals.domain.policy.matchers import unversioned
from approvals.domain.policy.rules import DEFAULT_RULE, UNKNOWABLE, Match, Policy, Reckon, Rule, Span
from approvals.domain.policy.situations import Situation, kind_of
from approvals.domain.policy.tool_patterns import names_tool
from approvals.domain.reading import arguments
from approvals.domain.reading.parts import Command, Part, Path, Sql, Url, Variable

_MOST_SPANS = 20


class _Meeting(NamedTuple):
    """The parts that meet a rule, and those for which it cannot be evaluated."""

    met: list[Part]
    troubled: list[tuple[Part, Unreadable]]


def parts_of(policy: Policy, call: Situation) -> list[Part]:
    """The first is the call as a whole, which needs a rule of its own only if no other part does."""
    found = arguments.parts_of(policy.readings(call.tool), call.args, call.place)
    return [Part(is_aside=any(not part.is_aside for part in found)), *found]


def matches(policy: Policy, agent: str, call: Situation, reckon: Reckon, rules: Iterable[Rule]) -> list[Match]:
    """Each of these rules that applies, and the default for the parts that none covers.

    One that cannot be evaluated applies, with the reason. A part that cannot be known asks, whatever allows it.
    """
    parts, found = parts_of(policy, call), []
    uncovered = {id(part): part for part in parts if not part.is_aside}
    doubts = [(part, part.unknowable) for part in parts if part.unknowable]
    topics = _topics(parts)
    for rule in rules:
        if rule.topics is not None and topics.isdisjoint(rule.topics):
            continue
        met, troubled = _meeting(rule, call, parts)
        if not (met or troubled):
            continue
        is_wary = rule.then != "allow"
        covered = [*met, *(part for part, why in troubled if not (is_wary and isinstance(why, Unsure)))]
        demands_more = rule.approvers or rule.quorum > 1 or rule.total or rule.step_up or rule.one_by_one
        if not demands_more:  # or that would be lost
            doubts += [(part, str(why)) for part, why in troubled if isinstance(why, Unsure)]
            troubled = [(part, why) for part, why in troubled if not isinstance(why, Unsure)]
        if rule.total and rule.kinds:
            doubts += [(part, "it is counted, and may run many times") for part in met if part.repeats]
        match = _match(rule, agent, call, reckon, _Meeting(met, troubled)) if met or troubled else None
        found += [match] if match else []
        for part in covered if match or not rule.total else ():
            uncovered.pop(id(part), None)
    if doubts:
        doubted = _spans(part for part, _ in doubts)
        found.append(Match(agent=agent, name=UNKNOWABLE, then="ask", error=doubts[0][1], parts=doubted))
    # To say that the default asks about such a part too would only repeat that.
    left = [part for part in uncovered.values() if policy.default != "ask" or not part.unknowable]
    if left:
        found.append(Match(agent=agent, name=DEFAULT_RULE, then=policy.default, parts=_spans(left)))
    return found


def _topics(parts: list[Part]) -> set[str]:
    """Most rules are about other programs, and need not be tried."""
    facts = [part.facts for part in parts if part.facts]
    return {*map(kind_of, facts), *(unversioned(one.program) for one in facts if isinstance(one, Command))}


def is_met(policy: Policy, rule: Rule, call: Situation) -> bool:
    return bool(_meeting(rule, call, parts_of(policy, call)).met)


def allows_each_part(policy: Policy, rule: Rule, call: Situation) -> bool:
    parts = parts_of(policy, call)
    met = {id(part) for part in _meeting(rule, call, parts).met}
    return all(id(part) in met and not part.unknowable for part in parts if not part.is_aside)


def shares(
    policy: Policy, rules: Iterable[Rule], call: Situation
) -> dict[tuple[str, str], tuple[Rule, Decimal | None]]:
    """What a granted call adds to each total, by measure and group. None is an amount that cannot be read."""
    found: dict[tuple[str, str], tuple[Rule, Decimal | None]] = {}
    parts = parts_of(policy, call)
    for rule in rules:
        if rule.total and any(meeting := _meeting(rule, call, parts)):
            group = _or_none(rule.total.group_of, call)
            if group is not None:
                found[rule.measure, group] = rule, _or_none(rule.total.amount_of, _counted(rule, call, meeting))
    return found


def reached(policy: Policy, rule: Rule, call: Situation, reckon: Reckon) -> Decimal:
    """What the rule's total comes to with this call. Raises Unreadable."""
    return rule.reached(reckon, _counted(rule, call, _meeting(rule, call, parts_of(policy, call))))


def _counted(rule: Rule, call: Situation, meeting: _Meeting) -> Situation:
    """A rule about parts counts each, so that chaining commands gets round no total."""
    places = {(part.argument, part.start) for part in (*meeting.met, *(part for part, _ in meeting.troubled))}
    return replace(call, times=max(len(places), 1)) if rule.kinds else call


def _or_none(read: Callable[[Situation], Any], call: Situation) -> Any:
    try:
        return read(call)
    except Unreadable:
        return None


def _match(rule: Rule, agent: str, call: Situation, reckon: Reckon, meeting: _Meeting) -> Match | None:
    """None if its total is not exceeded."""
    then, reached, (parts, troubled) = rule.then, None, meeting
    trouble = None
    if troubled and (then == "allow" or not parts):
        parts, trouble = [part for part, _ in troubled], min((why for _, why in troubled), key=_only_asks)
    elif total := rule.total:
        try:
            reached = rule.reached(reckon, _counted(rule, call, meeting))
            if reached <= total.over:
                return None
        except Unreadable as why:
            trouble = why
    confirms = rule.confirm and call.person is not None and not trouble
    return Match(
        agent=agent,
        name=rule.name,
        then="ask" if trouble and (then == "allow" or _only_asks(trouble)) else then,
        when=rule.when,
        approvers=(call.person,) if confirms and call.person else rule.approvers,
        quorum=rule.quorum,
        total=rule.total,
        reached=reached,
        error=str(trouble) if trouble else None,
        message=rule.message,
        parts=_spans(parts),
        confirm=confirms,
        one_by_one=rule.one_by_one,
        step_up=rule.step_up,
    )


def _only_asks(why: Unreadable) -> bool:
    return isinstance(why, Incomplete)


def _meeting(rule: Rule, call: Situation, parts: Sequence[Part]) -> _Meeting:
    meeting = _Meeting([], [])
    if not names_tool(rule.patterns, call.tool):
        if why := _misspelling(rule, call.tool):
            meeting.troubled.extend((part, why) for part in parts if not part.is_aside)
        return meeting
    trials = _trials(rule, parts)
    for seen, standing_for in trials:
        try:
            if (seen is None or _fits(rule, seen, call)) and call.holds(rule.when, seen, len(trials)):
                meeting.met.extend(standing_for)
        except Unreadable as why:
            meeting.troubled.extend((part, why) for part in standing_for)
    return meeting


def _trials(rule: Rule, parts: Sequence[Part]) -> list[tuple[Part | None, Sequence[Part]]]:
    """What the rule is tried on, with None for the call as it is, and the parts that each trial speaks for."""
    if kinds := rule.kinds:
        needed = (part for part in parts if rule.then != "allow" or not part.is_aside)
        return [(part, [part]) for part in needed if part.facts and kind_of(part.facts) in kinds]
    needed = (part for part in parts if not part.is_aside)
    apart: list[tuple[Part | None, Sequence[Part]]] = []
    together = []
    for part in needed:
        if part.argument and conditions.reads_argument(rule.when, part.argument):
            apart.append((part, [part]))
        else:
            together.append(part)
    if apart and rule.then != "allow":  # it may look for something that spans several parts, such as a pipe
        together.append(parts[0])
    return [*apart, (None, together)] if together else apart


def _fits(rule: Rule, part: Part, call: Situation) -> bool:
    wary = rule.then != "allow"
    match part.facts:
        case Command() if rule.command:
            return rule.command_test.fits(part.facts, wary)
        case Path() if rule.path:
            return rule.path.fits(part.facts, call.place, wary)
        case Sql() if rule.sql:
            return rule.sql.fits(part.facts, wary)
        case Url() if rule.url:
            return rule.url.fits(part.facts)
        case Variable() if rule.sets or rule.uses:
            return names_tool(rule.sets if part.facts.is_set else rule.uses, part.facts.name)
    return True


def _misspelling(rule: Rule, tool: str) -> Unreadable | None:
    """For a rule that was stored before such patterns were refused."""
    for pattern in filter(tool_patterns.misspelling, rule.patterns):
        if names_tool(tool_patterns.meant(pattern) or ([] if rule.then == "allow" else ["*"]), tool):
            return Unreadable(f'the pattern "{pattern}" is misspelt')
    return None


def _spans(parts: Iterable[Part]) -> tuple[Span, ...]:
    return tuple(dict.fromkeys(Span(p.argument, p.start, p.end) for p in parts if p.end))[:_MOST_SPANS]
