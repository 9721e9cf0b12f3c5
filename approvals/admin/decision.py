"""The page on which a person decides a request."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from approvals import access, masking
from approvals.access import Caller
from approvals.admin.forms.answer import Answer
from approvals.admin.forms.decisions import Approve, DecisionForm, Deny, Steer, changes
from approvals.admin.forms.grants import AllowSimilar
from approvals.admin.inbox import on_to_the_next
from approvals.admin.pages import inbox_of, show
from approvals.browsers import posted
from approvals.commands.control import Abort, Pause
from approvals.commands.deadlines import read_approval
from approvals.domain import events
from approvals.domain.approvals import authority, decisions, figures, grants, quorums
from approvals.domain.records import Approval
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.selectors import lookups, precedents
from approvals.selectors.ballots import Ballot
from approvals.selectors.inbox_rows import told_next
from approvals.selectors.progress import Progress, steps_seen
from approvals.selectors.waiting import Filters
from approvals.text import outlooks
from approvals.text.html import plain
from approvals.text.values import action
from audit import journal, jsontext


def decision(request: HttpRequest, caller: Caller, token: str) -> HttpResponse:
    state, approval = read_approval(caller, token)
    kinds: tuple[type[DecisionForm], ...] = (Answer, Deny) if approval.question else (Approve, Steer, Deny)
    data = posted(request)
    chosen = data.get("decision") if data else None
    forms = {kind.verb: kind(data if kind.verb == chosen else None, caller, approval) for kind in kinds}
    sent = forms.get(chosen or "")
    if sent:
        if sent.submit():
            return _decided(request, caller, sent.done.record)
        state, approval = read_approval(caller, token)
    context = {**_facts(state, caller, approval), **_review(state, caller, approval, sent)}
    context |= _background(request, state, caller, approval)
    if (asked := forms[kinds[0].verb].proof) and asked.demand.why_waits:
        context["why_not_approve"] = context["why_not_approve"] or "Your vote must wait."
    title = "Question" if approval.question else "Decision"
    shown = sent or forms[kinds[0].verb]
    return show(request, "decision", title, shown.status, forms=forms, sent=sent, shown=shown.verb, **context)


def _facts(state: State, caller: Caller, approval: Approval) -> dict[str, Any]:
    run, step = state.run(approval.run), state.step_of(approval)
    ballot = Ballot.of(state, approval, timezone.now())
    closed = approval.status != "pending"
    why_not = decisions.already_closed(approval).detail if closed else access.why_not_decide(state, caller, approval)
    mine = ballot.spent_vote(caller.name)
    voted = mine is not None and mine.grant is None
    cast = [vote.grant for vote in ballot.votes if vote.grant]
    steered = approval.decision.args if approval.decision else None
    present = {} if closed else figures.present(state, step, step.args, approval.rules, timezone.now())
    denial = None if closed else authority.assess(state, run, step, step.args, timezone.now()).denial
    has_voted = "You have voted. It needs someone else's vote now." if voted else None
    return {
        "approval": approval,
        "masking_scope": masking.MaskingScope(
            state.agents_above(run)
        ),  # another agent's fields must hide nothing from this approver
        "standing": outlooks.status_of(state, approval, step),
        "obstacle": outlooks.obstacle_to(state, step) if closed else None,
        "withdrawal": lookups.withdrawal(approval),
        "denial_now": denial,
        "holds": [(hold, present.get(hold.rule.id)) for hold in ballot.holds],
        "totals": jsontext.dumps({rule: figure.total for rule, figure in present.items()}) if present else None,
        "may_pause": Pause.why_not(state, caller, run) is None,
        "run": run,
        "step": step,
        "ballot": ballot,
        "shortfalls": [] if closed else quorums.of_step(state, run, step.key),
        "readable_grants": set(access.visible_grants(state, caller).filter(id__in=cast).values_list("id", flat=True)),
        "policy_versions": _asked_under(approval),
        "progress": Progress.now(steps_seen(state, caller, run)),
        "told_next": told_next(state, approval),
        "closed": closed,
        "completes": ballot.completed_by(caller.name),
        "voted_by_grant": mine is not None and not voted,
        "why_not_grant": AllowSimilar.why_not(state, caller, approval),
        "why_not": why_not,
        "why_not_approve": why_not or ("Today's policy denies this call." if denial else has_voted),
        "why_not_abort": Abort.why_not(state, caller, run),
        "steered_before": changes(step.proposal.args or {}, approval.args or {}),
        "steered": [] if steered is None else changes(approval.args or {}, steered),
    }


def _background(request: HttpRequest, state: State, caller: Caller, approval: Approval) -> dict[str, Any]:
    """What helps with the decision, beyond the request itself."""
    run, step = state.run(approval.run), state.step_of(approval)
    agent, voters = state.agent(run.agent), authority.eligible_for_any(state, run, step, approval.rules)
    routine = precedents.routine_rules(agent) if agent.owner == caller.name else []
    return {
        "readings": [
            one for above in state.agents_above(run) for one in above.settings.policy.readings(step.tool or "")
        ],
        "precedents": precedents.like(state, caller, approval),
        "routine": [name for name in routine if name in approval.rule_names],
        "stands_in_for": [person for person in inbox_of(request).stands_in_for if person.username in voters],
        "filters": Filters.of(request.GET),
    }


def _asked_under(approval: Approval) -> dict[str, int]:
    """The step holds only the versions behind its latest verdict, which may be later ones."""
    asked = journal.read(f"run:{approval.run}").filter(type=events.ApprovalRequested.TYPE, time=approval.requested_at)
    found = (entry.data for entry in asked if not entry.erased)
    return next((data["policy_versions"] for data in found if data["token"] == approval.token), {})


def _review(state: State, caller: Caller, approval: Approval, sent: DecisionForm | None) -> dict[str, Any]:
    """What policy would make of a steer's arguments."""
    if not isinstance(sent, Steer) or sent.errors or sent.after is None:
        return {}
    run, step = state.run(approval.run), state.step_of(approval)
    now = timezone.now()
    assessment = authority.assess(state, run, step, sent.after, now)
    mine = [caller.name]
    enough = grants.completing(state, run, step, sent.after, assessment.asks, mine, now, proven=mine) is not None
    return {"reviewing": True, "denial": assessment.denial, "enough": enough}


def _decided(request: HttpRequest, caller: Caller, decided: Approval) -> HttpResponse:
    state = stored_state()
    step = state.step_of(decided)
    what = plain(action(step))
    said = f"Your vote on {what} is counted." if decided.status == "pending" else f"You {decided.status} {what}."
    if step.state == "waiting":
        said += " It needs more votes before it runs."
    elif step.state == "denied" and decided.status == "steered":
        said = f"You stopped {what}, and sent your instruction."
    elif obstacle := outlooks.obstacle_to(state, step):
        said += f" {obstacle}"
    return on_to_the_next(request, caller, said)
