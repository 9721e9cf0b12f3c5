"""What there is at all, in one prepared query, so that a page can skip the queries for what there is not."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from approvals import access, models
from approvals.models.plans import IN_DOUBT, any_of, one_row
from approvals.selectors import overdue
from audit.statements import Prepared


class Signs(NamedTuple):
    """Each says whether the portal has any such thing, whoever may see it. Only `own_agent` is about the person."""

    overdue: bool
    request: bool
    vote: bool
    grant: bool
    doubt: bool
    escalation: bool
    absence: bool
    sleeper: bool
    run: bool
    agent: bool
    own_agent: bool
    gap: bool
    pause_of_everything: bool
    worker_seen: datetime | None

    @classmethod
    def read(cls, username: str) -> "Signs":
        return cls(*_signs(username, timezone.now())[0])


@Prepared
def _signs(username: str, now: datetime) -> QuerySet[Any, Any]:
    pending = models.Approval.objects.filter(status="pending")
    step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("key"))
    columns = {
        "overdue": Exists(overdue.anyones(now)),
        "request": Exists(pending),
        "vote": Exists(pending.filter(~Q(votes=()) | any_of(step.exclude(grants=())))),
        "grant": Exists(models.Grant.objects.filter(usable_until__gt=now)),
        "doubt": Exists(models.Escalation.objects.filter(IN_DOUBT)),
        "escalation": Exists(models.Escalation.objects.filter(status="open")),
        "absence": Exists(models.Person.objects.exclude(stand_in=None)),
        "sleeper": Exists(models.Run.objects.filter(status="dormant")),
        "run": Exists(models.Run.objects.all()),
        "agent": Exists(models.Agent.objects.all()),
        "own_agent": Exists(access.agents_of(username)),
        "gap": Exists(models.Agent.objects.all().unreconciled()),
        "pause_of_everything": Exists(models.Portal.objects.exclude(pauses=())),
        "worker_seen": Subquery(models.WorkerPulse.objects.values("seen_at")[:1]),
    }
    return one_row(*(columns[name] for name in Signs._fields))
