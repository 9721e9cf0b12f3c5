"""What needs a person now."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.ballots import Ballot
from approvals.admin.pages import caller_of
from approvals.admin.worlds import world_around
from approvals.contract import escalations, notices
from approvals.contract.state import Approval, Escalation, Run, Step
from approvals.contract.turn import SYSTEM, Turn
from approvals.contract.world import World
from approvals.models.store import records, stored_world


class Request(NamedTuple):
    approval: Approval
    run: Run
    told_next: list[str]
    ballot: Ballot


@dataclass(frozen=True)
class Needs:
    requests: list[Request]
    voted: list[Request]
    unknown: list[tuple[Step, Run]]
    escalations: list[tuple[Escalation, Run]]
    obligations: list[tuple[Escalation, Run]]
    standing_in: list[Request]  # those of someone away, on which this person has no vote

    @property
    def count(self) -> int:
        escalated = len(self.escalations) + len(self.obligations)
        return len(self.requests) + len(self.unknown) + escalated + len(self.standing_in)


def needs_for(request: HttpRequest) -> Needs:
    """Worked out once a request, because the sidebar counts what the inbox lists."""
    if "needs" not in vars(request):
        vars(request)["needs"] = needs_of(caller_of(request))
    needs: Needs = vars(request)["needs"]
    return needs


def needs_of(caller: Caller) -> Needs:
    reader = stored_world()
    absent = [Caller.person(name) for name in _stands_in_for(reader, caller)]
    addressed = access.addressed_approvals(reader, caller)
    for person in absent:
        addressed |= access.addressed_approvals(reader, person) & access.visible_approvals(reader, caller)
    approvals = records(addressed.order_by("expires_at", "token"))
    told = records(access.addressed_escalations(reader, caller).order_by("raised_at"))
    # Every unknown step has an escalation until it is settled, and those are far fewer than steps.
    doubts = access.visible_escalations(reader, caller).filter(kind="unknown_outcome").exclude(status="resolved")
    doubted = set(doubts.values_list("run", "subject"))
    wanted = doubted | {(approval.run, approval.key) for approval in approvals}
    run_ids = {run_id for run_id, _ in wanted}
    steps = records(models.Step.objects.filter(run__in=run_ids, key__in={key for _, key in wanted}).order_by("id"))
    named = [name for approval in approvals for name in approval.named_approvers]
    used = [grant for step in steps for grant in step.grants]
    world = world_around([*run_ids, *(escalation.run for escalation in told)], [caller.name, *named], used)
    for step in steps:
        world.put(step)

    mine, theirs, now = [], [], timezone.now()
    for approval in approvals:
        ballot = Ballot.of(world, approval, now)
        request = Request(approval, world.run(approval.run), told_next(world, approval), ballot)
        if not access.why_not_decide(world, caller, approval):
            mine.append(request)
        elif any(not ballot.spent_vote(p.name) and not access.why_not_decide(world, p, approval) for p in absent):
            theirs.append(request)
    unknown = [
        (step, world.run(step.run))
        for step in steps
        if step.state == "unknown" and not access.why_not(world, caller, world.run(step.run), "settle")
    ]
    listed = {("unanswered", request.run.id, request.approval.key) for request in mine}
    listed |= {("unknown_outcome", step.run, step.key) for step, _ in unknown}
    rest = [(e, world.run(e.run)) for e in told if (e.kind, e.run, e.subject) not in listed]
    return Needs(
        requests=[request for request in mine if not request.ballot.spent_vote(caller.name)],
        voted=[request for request in mine if request.ballot.spent_vote(caller.name)],
        unknown=unknown,
        escalations=[(e, run) for e, run in rest if e.kind != "obligation"],
        obligations=[(e, run) for e, run in rest if e.kind == "obligation"],
        standing_in=theirs,
    )


def _stands_in_for(world: World, caller: Caller) -> list[str]:
    now = timezone.now()
    # The column is JSON text, where "not away" is the word null and not SQL's NULL.
    away = records(models.Person.objects.filter(away__startswith="{").exclude(username=caller.name))
    for person in away:
        world.put(person)
    return [p.username for p in away if caller.name in notices.standing_in_for(world, [p.username], now)]


def sleepers_minded_by(caller: Caller) -> QuerySet[models.Run]:
    """The sleeping runs whose safety contact they are. These ask nothing of them, and so are not counted."""
    return models.Run.objects.filter(status="dormant", safety_contact=caller.name)


def told_next(world: World, approval: Approval) -> list[str]:
    if approval.status != "pending" or approval.escalates_at is None:
        return []
    levels = escalations.ladder(Turn(world, SYSTEM, timezone.now()), approval)
    level = escalations.next_level(levels, approval.escalation_level)
    return levels[level - 1] if level else []
