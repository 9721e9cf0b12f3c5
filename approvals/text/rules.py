"""Policy in sentences."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from django.utils.safestring import SafeString

from approvals.domain.approvals import authority
from approvals.domain.policy import DEFAULT_RULE, GROUP_PREFIX, UNKNOWABLE, Effect, Match, Policy, Rule, Total, is_group
from approvals.domain.reading.arguments import reading_of
from approvals.domain.records import GrantTerms, Vote
from approvals.text.html import code, joined, listing, say
from approvals.text.times import duration

_NOT_FROM_POLICY = {
    authority.AGENT_ASKED: "the agent asked for a person",
    authority.ASKED_BEFORE: "it was held before, and that approval no longer stands",
    authority.STEERED: "a person changed its arguments",
    authority.MAY_HAVE_RUN: "it may have run after the backup that the portal was restored from",
    authority.MAY_REPEAT: "it must run only once, and another run made a call that may be the same",
    UNKNOWABLE: "what it would do cannot be known before it runs",
    DEFAULT_RULE: "no rule covers it, and the default is to ask",
}
_IN_A_TRIAL = {
    DEFAULT_RULE: "the default",
    UNKNOWABLE: "a part that cannot be known",
    authority.NOT_PERMITTED: "a tool that the agent may not use",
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
    ours = _IN_A_TRIAL.get(match.name)
    return say(ours) if ours else say("“{}”", match.name)


def rule_sentence(rule: Rule) -> SafeString:
    tool = say("any tool") if rule.tool == "*" else _any_of(rule.patterns)
    about = _part_tested(rule)
    subject = say("it calls {}", tool) if not about else about if rule.tool == "*" else say("in {}, {}", tool, about)
    condition = say(" and <code>{}</code>", rule.when) if rule.when else say("")
    total = say(", and that takes {} over {}", measure(rule.total), amount(rule.total.over)) if rule.total else ""
    then = effect(rule.then, rule.approvers, rule.quorum, rule.confirm)
    then = say("that part may go ahead") if rule.then == "allow" and rule.kinds else then
    told = say(" It says “{}”", rule.message) if rule.message else ""
    how = " Each vote needs a passkey or an authenticator code." * rule.step_up
    how += " Each request is approved alone." * rule.one_by_one + " It is only observed." * rule.observe
    return say("When {}{}{}, {}.{}{}", subject, condition, total, then, told, how)


def _part_tested(rule: Rule) -> SafeString | None:
    clauses: list[tuple[str, object]] = [("it runs {}", rule.command), ("with {}", rule.flags), ("on {}", rule.args)]
    for words, listed in (("with no flags", rule.only_flags), ("with no further arguments", rule.only_args)):
        clauses.append((f"{words} but {{}}" if listed else words, listed or listed is not None))
    if path := rule.path:
        does = " or ".join(f"{access}s" for access in path.access) or "names"
        clauses += [(f"it {does} a path", True), ("with all that is under it", path.recursive)]
        clauses += [("within {}", path.within), ("outside {}", path.outside), ("like {}", path.like)]
        clauses += [("unless it is like {}", path.unlike)]
    if sql := rule.sql:
        clauses += [("it runs SQL", True), ("of the kind {}", sql.kind), ("on {}", sql.tables)]
        clauses += [("with a WHERE", sql.bounded), ("with no WHERE", sql.bounded is False)]
        clauses += [("calling {} if it likes", sql.functions)]
    if url := rule.url:
        clauses += [("it names a URL", True), ("by {}", url.scheme), ("on {}", url.host), ("at {}", url.path)]
    clauses += [("it sets the variable {}", rule.sets), ("it uses the variable {}", rule.uses)]
    said = [say(words, _any_of(test)) if isinstance(test, tuple) else say(words) for words, test in clauses if test]
    return joined(said) if said else None


def _any_of(names: Sequence[str]) -> SafeString:
    return listing(map(code, names), "or", most=len(names))


def arguments_sentence(policy: Policy) -> SafeString:
    read = ((argument.tool, reading_of(argument)) for argument in policy.arguments)
    return joined(
        say("{} of {} is {}{}.", code(one.name), code(tool), one.kind, f" ({one.detail})" if one.detail else "")
        for tool, one in read
    )


def default_sentence(then: Effect) -> SafeString:
    return say("When no rule matches, {}.", effect(then))


def measure(total: Total) -> SafeString:
    what = say("the sum of <code>{}</code>", total.sum) if total.sum else say("the number of such calls")
    each = say(" for the same <code>{}</code>", total.by) if total.by else say("")
    rolling = "in the last " + re.sub(r"^1 (\w+)$", r"\1", duration(total.per))
    period = f"in the calendar {total.calendar} ({total.zone})" if total.calendar else rolling
    shared = say(", across all that share “{}”", total.shared) if total.shared else ""
    return say("{}{}{} {}{}", what, each, " for one person" * total.each_person, period, shared)


def amount(number: Decimal) -> str:
    return f"{number:f}"


def effect(then: Effect, approvers: tuple[str, ...] = (), quorum: int = 1, confirm: bool = False) -> SafeString:
    if confirm:
        return say("the person whom it is for must confirm")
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
    return effect(match.then, match.approvers, match.quorum, match.confirm)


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
    was_used, used = (policy.use.name if policy and policy.use else None for policy in (before, after))
    # A shipped policy that comes or goes is one change, and not one for each of its rules.
    old, new = (
        {rule.name: rule for rule in (policy.all_rules if was_used == used else policy.rules)} if policy else {}
        for policy in (before, after)
    )
    found = []
    if was_used != used:
        was, now = (say("The {} policy applies.", name) if name else None for name in (was_used, used))
        found.append(RuleChange("added" if used else "removed", "A shipped policy", was, now))
    if (before.arguments if before else ()) != after.arguments:
        was, now = (arguments_sentence(policy) if policy and policy.arguments else None for policy in (before, after))
        found.append(RuleChange("changed", "How arguments are read", was, now))
    for name in {**new, **old}:
        if old.get(name) != new.get(name):
            how = "added" if name not in old else "removed" if name not in new else "changed"
            was, now = (rule_sentence(rules[name]) if name in rules else None for rules in (old, new))
            found.append(RuleChange(how, name, was, now))
    if before is None or before.default != after.default:
        was = default_sentence(before.default) if before else None
        found.append(RuleChange("changed" if before else "added", "The default", was, default_sentence(after.default)))
    return found


def grant_scope(terms: GrantTerms) -> SafeString:
    person = say(" for {}", terms.acts_for) if terms.acts_for else ""
    return say("{}{}", person, say(" in {}", code(terms.project)) if terms.project else "")


def voters(votes: Sequence[Vote]) -> SafeString:
    how = (
        "{} (standing grant)" if vote.grant else "{} (confirming their own)" if vote.confirms else "{}"
        for vote in votes
    )
    return listing(say(words, vote.person) for words, vote in zip(how, votes, strict=True))
