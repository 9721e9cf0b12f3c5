"""Policy in sentences."""

from django.utils.safestring import SafeString

from approvals.admin.words.text import code, listing, say
from approvals.contract import authority
from approvals.contract.policy import DEFAULT_RULE, Effect, Match, Rule

_NOT_FROM_POLICY = {
    authority.AGENT_ASKED: "the agent asked for a person",
    authority.ASKED_BEFORE: "it was held before, and that approval no longer stands",
    authority.STEERED: "a person changed its arguments",
    DEFAULT_RULE: "no rule covers it, and the default is to ask",
}


def held_by(match: Match) -> SafeString:
    ours = _NOT_FROM_POLICY.get(match.name)
    return say(ours) if ours else say("the rule “{}”", match.name)


def rule_sentence(rule: Rule) -> SafeString:
    tool = say("any tool") if rule.tool == "*" else code(rule.tool)
    condition = say(" and <code>{}</code>", rule.when) if rule.when else say("")
    return say("When it calls {}{}, {}.", tool, condition, effect(rule.then, rule.approvers, rule.quorum))


def effect(then: Effect, approvers: tuple[str, ...] = (), quorum: int = 1) -> SafeString:
    if then != "ask":
        return say("the call goes ahead" if then == "allow" else "the call is denied")
    if quorum > 1:
        return say("{} of {} must approve", quorum, listing(approvers) if approvers else "its owner and backups")
    return say("{} must approve", listing(approvers, "or") if approvers else "its owner or a backup")
