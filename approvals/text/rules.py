"""Policy in sentences."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from django.utils.safestring import SafeString

from approvals.domain.approvals import authority
from approvals.domain.policy import DEFAULT_RULE, GROUP_PREFIX, Effect, Match, Policy, Rule, Total, is_group, trials
from approvals.domain.records import Vote
from approvals.text.html import code, listing, say
from approvals.text.times import duration

_NOT_FROM_POLICY = {
    authority.AGENT_ASKED: "the agent asked for a person",
    authority.ASKED_BEFORE: "it was held before, and that approval no longer stands",
    authority.STEERED: "a person changed its arguments",
    authority.MAY_HAVE_RUN: "it may have run after the backup that the portal was restored from",
    authority.MAY_REPEAT: "it must run only once, and another run made a call that may be the same",
    DEFAULT_RULE: "no rule covers it, and the default is to ask",
}
_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_NEGATED = re.compile(r"!\s*\((?:[^()]|\([^()]*\))*\)")
_ARGUMENT = r"\bargs(?:\.\w+|\[[^\]]*\])+"


class RuleChange(NamedTuple):
    """`before` and `after` are sentences, and one is None for a rule that was added or removed."""

    how: str
    name: str
    before: SafeString | None
    after: SafeString | None


def held_by(match: Match) -> SafeString:
    ours = _NOT_FROM_POLICY.get(match.name)
    return say(ours) if ours else say("the rule “{}”", match.name)


def ruled_by(match: Match) -> SafeString:
    """In a trial, where the default may have any effect."""
    ours = {DEFAULT_RULE: "the default", trials.NOT_PERMITTED: "a tool that the agent may not use"}.get(match.name)
    return say(ours) if ours else say("“{}”", match.name)


def rule_sentence(rule: Rule) -> SafeString:
    tool = say("any tool") if rule.tool == "*" else listing(map(code, rule.patterns), "or", most=len(rule.patterns))
    condition = say(" and <code>{}</code>", rule.when) if rule.when else say("")
    total = say(", and that takes {} over {}", measure(rule.total), amount(rule.total.over)) if rule.total else ""
    return say("When it calls {}{}{}, {}.", tool, condition, total, effect(rule.then, rule.approvers, rule.quorum))


def default_sentence(then: Effect) -> SafeString:
    return say("When no rule matches, {}.", effect(then))


def measure(total: Total) -> SafeString:
    what = say("the sum of <code>{}</code>", total.sum) if total.sum else say("the number of such calls")
    each = say(" for the same <code>{}</code>", total.by) if total.by else say("")
    return say("{}{} in the last {}", what, each, re.sub(r"^1 (\w+)$", r"\1", duration(total.per)))


def amount(number: Decimal) -> str:
    return f"{number:f}"


def effect(then: Effect, approvers: tuple[str, ...] = (), quorum: int = 1) -> SafeString:
    if then != "ask":
        return say("the call goes ahead" if then == "allow" else "the call is denied")
    if quorum == 1:
        anyone = _named(approvers, "someone in the group {}", "or") if approvers else "its owner or a backup"
        return say("{} must approve", anyone)
    among = _named(approvers, "the group {}", "and") if approvers else "its owner and backups"
    return say(
        "{} people from {} must approve" if any(map(is_group, approvers)) else "{} of {} must approve", quorum, among
    )


def demand(match: Match) -> SafeString:
    return effect(match.then, match.approvers, match.quorum)


def _named(approvers: tuple[str, ...], group: str, last: str) -> SafeString:
    names = [say(group, name.removeprefix(GROUP_PREFIX)) if is_group(name) else name for name in approvers]
    return listing(names, last, most=len(names))


def groups_in(approvers: Iterable[str]) -> list[str]:
    return [name.removeprefix(GROUP_PREFIX) for name in approvers if is_group(name)]


def loophole(rule: Rule) -> SafeString | None:
    """Says so if another type for an argument would get round the rule. It reads the text, so it is only a guide."""
    text = _NEGATED.sub("true", _STRING.sub('""', rule.when or ""))
    sign = "!=" if rule.then == "allow" else "=="
    compares = re.search(rf"{_ARGUMENT}\s*{sign}|{sign}\s*{_ARGUMENT}(?![\w.(\[])", text)
    if rule.then == "allow":
        what = "<code>!=</code> is true across types, so this also allows"
    else:
        what = "<code>==</code> and <code>in</code> are false across types, so this misses"
        compares = compares or re.search(rf"{_ARGUMENT}\s+in\b", text)
    advice = (
        "It is safer to allow what you expect, with <code>==</code>, and leave the rest to a default of ask or deny."
    )
    example = '<code>["prod"]</code> sent for <code>"prod"</code>, or <code>"1"</code> for <code>1</code>.'
    return say(f"{what} {example} {advice}") if compares else None


def differences(before: Policy | None, after: Policy) -> list[RuleChange]:
    old = {rule.name: rule for rule in before.rules} if before else {}
    new = {rule.name: rule for rule in after.rules}
    found = []
    for name in {**new, **old}:
        if old.get(name) != new.get(name):
            how = "added" if name not in old else "removed" if name not in new else "changed"
            was, now = (rule_sentence(rules[name]) if name in rules else None for rules in (old, new))
            found.append(RuleChange(how, name, was, now))
    if before is None or before.default != after.default:
        was = default_sentence(before.default) if before else None
        found.append(RuleChange("changed" if before else "added", "The default", was, default_sentence(after.default)))
    return found


def voters(votes: Iterable[Vote]) -> SafeString:
    return listing(say("{} (standing grant)", vote.person) if vote.grant else vote.person for vote in votes)
