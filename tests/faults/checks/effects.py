"""Did each effect happen once, and with the consent that it needed? The ledger and the people's notes say."""

from collections import Counter, defaultdict

from tests.faults import work


def repeated(evidence):
    effects = Counter((call.tool, call.ref) for call in evidence.calls if call.had_effect)
    yield from (f"{tool} {ref} took effect {times} times" for (tool, ref), times in effects.items() if times > 1)
    attempts = Counter(call.attempt for call in evidence.calls)
    yield from (f"the grant {attempt} was used {times} times" for attempt, times in attempts.items() if times > 1)


def unapproved(evidence):
    for call in evidence.calls:
        go = evidence.grants.get(call.attempt)
        if go is None or (go.request["tool"], go.answer["args"]) != (call.tool, call.args):
            yield f"{call.ref} ran with no go for {call.args}"
        if not call.is_undo and (objection := _objection(evidence, call)):
            yield f"{call.ref} ran {objection}"


def _objection(evidence, call):
    planned, votes = evidence.planned[call.ref], _votes_before(evidence, call)
    amount, agreed = planned["amount"], {vote.person for vote in votes if vote.args == call.args}
    if call.tool not in work.SHOP_TOOLS:
        return "though the job's agent lacks the tool"
    if amount > (work.HELPER_DENY_OVER if planned["agent"] == work.HELPER else work.DENY_OVER):
        return "though policy denies it"
    if any(vote.args is None for vote in votes):
        return "though a person denied it"
    if not agreed and (votes or call.args["amount"] != amount):
        return f"with other arguments than were allowed: {call.args}"
    if amount > work.ASK_OVER and work.OWNER not in agreed and not _grant_for(evidence, call):
        return "before its owner approved it"
    if amount > work.FINANCE_OVER and not agreed.issuperset(work.FINANCE):
        return "without its quorum"
    return None


def over_a_total(evidence):
    """The ledger does not know the order of the grants, so this counts only what must have been counted."""
    for account, calls in _by_account(evidence, "coupon").items():
        unasked = [call for call in calls if not _votes_before(evidence, call)]
        totals = [_sum(unasked)]
        for call in unasked:
            earlier = [other for other in calls if other.at < evidence.first_asked.get(call.attempt, 0)]
            totals.append(_sum([*earlier, call]))
        if max(totals) > work.COUPONS_UP_TO:
            yield f"the coupons of account {account} came to {max(totals)}"


def beyond_a_grant(evidence):
    for calls in _by_account(evidence, "refund").values():
        uses = [call for call in calls if _grant_for(evidence, call) and not _votes_before(evidence, call)]
        for number, call in enumerate(uses, 1):
            grant, go = _grant_for(evidence, call), evidence.grants.get(call.attempt)
            if call.args["amount"] > grant.up_to:
                yield f"{call.ref} is for more than its grant allows"
            if number > grant.max_uses:
                yield f"{call.ref} is use {number} of a grant for {grant.max_uses}"
            if go and go.sent_at > grant.until:
                yield f"{call.ref} was asked for after its grant had ended"


def _votes_before(evidence, call):
    return [vote for vote in evidence.votes.get(call.ref, ()) if vote.at < call.at]


def _grant_for(evidence, call):
    return evidence.notes.grants.get(call.args["account"]) if call.tool == "refund" else None


def _by_account(evidence, tool):
    found = defaultdict(list)
    for call in evidence.calls:
        if call.tool == tool and call.had_effect:
            found[call.args["account"]].append(call)
    return found


def _sum(calls):
    return sum(call.args["amount"] for call in calls)
