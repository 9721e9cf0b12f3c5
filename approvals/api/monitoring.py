"""The routes for monitoring: readiness, and `GET /metrics` for Prometheus."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import get_args

from django.db import Error
from django.db.models import Count, Min, Q
from django.db.models.functions import Substr
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeHistogramMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from rest_framework import exceptions

from approvals import access, models
from approvals.api import problems
from approvals.commands import tokens
from approvals.domain import events
from approvals.domain.runs.records import Status
from approvals.models.store import stored_state
from audit.models import Entry, Unsealed, Verification


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        models.Portal.objects.exists()
    except Error:
        return problems.problem(503, "unavailable", "The database is unavailable.")
    return JsonResponse({"status": "ok"})


_WINDOW = timedelta(hours=1)
_DECISIONS = (
    *(events.ApprovalApproved, events.ApprovalCovered, events.ApprovalDenied),
    *(events.ApprovalSteered, events.ApprovalAnswered),
)
_DECISION_SECONDS = (10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 12 * 3600, 24 * 3600, 72 * 3600)


class Figures(Collector):
    """The metrics that come from the database, and so are the same at every node."""

    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        for part in (_approvals, _runs, _outbox, _background):
            yield from part(now)


def _approvals(now: datetime) -> Iterator[Metric]:
    pending = models.Approval.objects.filter(status="pending").aggregate(n=Count("*"), oldest=Min("requested_at"))
    yield _gauge("approvals_pending", "Approvals that wait for a person.", pending["n"])
    yield _gauge("approvals_oldest_pending_seconds", "How long the oldest has waited.", _age(now, pending["oldest"]))
    yield _time_to_decide(now - _WINDOW)


def _time_to_decide(since: datetime) -> Metric:
    """Over a window. A count since the start would fall with every erasure, which Prometheus takes for a restart."""
    decisions = Entry.objects.filter(type__in=[event.TYPE for event in _DECISIONS], time__gt=since)
    runs = decisions.values(run=Substr("stream", len("run:") + 1))
    decided = models.Approval.objects.filter(run__in=runs, closed_at__gt=since, decided_by__isnull=False)
    times = sorted(_age(closed or asked, asked) for asked, closed in decided.values_list("requested_at", "closed_at"))
    buckets = [(str(float(most)), bisect_right(times, most)) for most in _DECISION_SECONDS]
    return GaugeHistogramMetricFamily(
        "agentpause_time_to_decide_seconds",
        "From request to decision, for the decisions of the last hour.",
        buckets=[*buckets, ("+Inf", len(times))],
        gsum_value=sum(times),
    )


def _runs(now: datetime) -> Iterator[Metric]:
    found = dict(models.Run.objects.values_list("status").annotate(n=Count("*")))
    yield _gauges("runs", "Runs by status.", "status", {status: found.get(status, 0) for status in get_args(Status)})
    late = models.Run.objects.filter(due_at__lte=now).aggregate(n=Count("*"), oldest=Min("due_at"))
    yield _gauge("deadlines_overdue", "Runs with a deadline that has passed and is not yet enforced.", late["n"])
    yield _gauge("deadlines_lag_seconds", "How long ago the oldest of those passed.", _age(now, late["oldest"]))
    # Every unknown step has an escalation until it is settled, and those are far fewer than steps.
    doubts = models.Escalation.objects.filter(kind="unknown_outcome").exclude(status="resolved")
    unknown = models.Step.objects.filter(run__in=doubts.values("run"), state="unknown")
    yield _gauge("unknown_outcomes", "Steps that may or may not have had their effect.", unknown.count())
    unanswered = models.Escalation.objects.filter(status="open")
    yield _gauge("escalations_open", "Escalations that nobody has acknowledged.", unanswered.count())
    yield _gauge("paused", "1 while every agent is paused.", bool(stored_state().portal().pauses))


def _outbox(now: datetime) -> Iterator[Metric]:
    unsent = models.Delivery.objects.filter(due_at__isnull=False).aggregate(n=Count("*"), oldest=Min("due_at"))
    yield _gauge("outbox_pending", "Notifications that are still to be sent, or tried again.", unsent["n"])
    yield _gauge("outbox_lag_seconds", "How long the most overdue has been due.", _age(now, unsent["oldest"]))
    troubled = models.Delivery.objects.exclude(error="").filter(tried_at__gt=now - timedelta(days=1))
    tests_aside = troubled.exclude(type="destination.tested")
    failures = tests_aside.aggregate(
        retrying=Count("pk", filter=Q(state="pending")), given_up=Count("pk", filter=Q(state="failed"))
    )
    yield _gauges("outbox_failures", "Notifications whose last try, within a day, failed.", "state", failures)


def _background(now: datetime) -> Iterator[Metric]:
    unsealed = Unsealed.objects.aggregate(n=Count("*"), first=Min("entry"))
    oldest = Entry.objects.filter(id=unsealed["first"] or 0).values_list("time", flat=True).first()
    yield _gauge("unsealed_entries", "Entries that no signed checkpoint covers yet.", unsealed["n"])
    yield _gauge("sealing_lag_seconds", "The age of the oldest of those.", _age(now, oldest))
    failed = Verification.objects.exclude(problem="").exists()
    yield _gauge("verification_failed", "1 if the log failed its last scheduled verification.", failed)
    seen = models.WorkerPulse.last()
    seen_at = seen.timestamp() if seen else 0
    yield _gauge("worker_last_seen_timestamp_seconds", "When any worker last ran a task, or 0.", seen_at)


def _age(now: datetime, since: datetime | None) -> float:
    return max((now - since).total_seconds(), 0) if since else 0


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"agentpause_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"agentpause_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _of_this_node() -> Collector:
    """Any of the processes that share a port may be asked, so they keep their counts in files and give the sum."""
    return MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else REGISTRY  # type: ignore[no-untyped-call]


@csrf_exempt
def metrics(request: HttpRequest) -> HttpResponse:
    """Unlike the API, it answers under any host name, because a scraper finds each node by its address."""
    try:
        caller = tokens.from_header(request.headers.get("Authorization", ""))
        if caller is None:
            raise exceptions.NotAuthenticated
        request.user = caller  # type: ignore[assignment]  # which earns the token a lane of its own
        if request.method != "GET":
            raise exceptions.MethodNotAllowed(request.method or "")
        access.require_reader(stored_state(), caller)
        text = generate_latest(Figures()) + generate_latest(_of_this_node())
    except Exception as error:
        if (problem := problems.from_exception(error, {})) is None:
            raise
        return problem
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")
