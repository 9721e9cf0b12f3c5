"""The run page: enough for someone who has never seen the run to understand it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse

from approvals import access, models, sizes
from approvals.access import Caller
from approvals.actions.reads import read_run
from approvals.admin.pages import paged, show
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.progress import Progress, calls_of
from approvals.admin.queries.sleeps import Sleeps
from approvals.admin.views.audit.erasure import evidence_card, or_erased
from approvals.admin.views.controls import CONTROLS, SLEEP_CONTROLS, buttons
from approvals.admin.words.timeline import lines
from approvals.contract.state import Run
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.contract.world import World
from approvals.models.store import descendants, records
from audit import journal

_ENTRIES = 40
_STEPS = 20
_RUNS = 100
_SLEEPS = 10


class Permissions(NamedTuple):
    run: Run
    now: tuple[str, ...]
    removed: list[str]
    added: list[str]


@or_erased
def run_page(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    world, run = read_run(caller, run_id)
    seen = access.visible_runs(world, caller).filter(root=run.root)
    escalations = records(models.Escalation.objects.filter(run=run.id, status="open").order_by("raised_at")[:_STEPS])
    if run.status == "dormant" and not run.lost:  # a sound sleep lists its obligations itself, and raises no alarm
        escalations = [escalation for escalation in escalations if escalation.kind != "obligation"]
    holders = access.visible_runs(world, caller).filter(id__in=[awaited.first_run for awaited in run.awaited])
    return show(
        request,
        "run",
        f"Run of {run.agent}",
        run=run,
        controls=buttons(world, caller, run, CONTROLS),
        progress=Progress.now(run),
        escalations=escalations,
        alarming=any(escalation.kind != "obligation" for escalation in escalations),
        open_to_me=set(holders.values_list("id", flat=True)),
        pause_points=models.PausePoint.objects.filter(run=run.id),
        interruptions=models.ProhibitedInterruption.objects.filter(run=run.id),
        owners=models.Ownership.objects.filter(run=run.id).reverse(),
        backups=world.agent(run.agent).settings.backups,
        permissions=[_permissions(world, above) for above in world.lineage(run)],
        **_dormancy(request, world, caller, run),
        **_unstopped(run, seen),
        **_tree(run, seen),
        **_ledger(request, run),
        **_timeline(request, run),
        **evidence_card(world, caller, run),
    )


def _permissions(world: World, run: Run) -> Permissions:
    now = world.agent(run.agent).settings.tools
    removed = [tool for tool in run.agent_tools if tool not in now]
    return Permissions(run, now, removed, [tool for tool in now if tool not in run.agent_tools])


def _dormancy(request: HttpRequest, world: World, caller: Caller, run: Run) -> dict[str, Any]:
    sleeps = Sleeps.of(world, run)
    shown = [sleep.key for sleep in (sleeps.present, sleeps.refused) if sleep]
    # A sleep may have begun since the run was read, and that one is not past.
    past = models.Sleep.objects.filter(run=run.id, seq__lte=run.seq).exclude(key__in=shown).order_by("-seq")
    return {
        "sleeps": sleeps,
        "sleep_controls": buttons(world, caller, run, SLEEP_CONTROLS),
        "kept_signals": list(run.signals.values()),
        "past_sleeps": paged(request, past, _SLEEPS, "sleeps"),
    }


def _unstopped(run: Run, seen: QuerySet[models.Run]) -> dict[str, Any]:
    if not (run.pauses or run.ending):
        return {}
    below = descendants(run.id).filter(root=run.root, unstopped=True)
    shown = abridged(seen.filter(id__in=below.values("id")).order_by("opened_at")[:_RUNS])
    return {"unstopped": [run, *shown] if run.unstopped else shown, "more_unstopped": below.count() - len(shown)}


def _tree(run: Run, seen: QuerySet[models.Run]) -> dict[str, Any]:
    """The runs above this one and below it, each after its parent."""
    family = seen.filter(Q(id__in=[*run.ancestors, run.id]) | Q(id__in=descendants(run.id).values("id")))
    members = abridged(family.order_by("opened_at")[:_RUNS])
    ids = {member.id for member in members}
    children: dict[str | None, list[Run]] = defaultdict(list)
    for member in members:
        children[member.parent if member.parent in ids else None].append(member)

    effects = models.Step.objects.filter(state="done", tool__isnull=False)
    counts = dict(effects.filter(run__in=ids).values_list("run").annotate(Count("id")))

    def walk(parent: str | None, depth: int) -> Iterator[tuple[Run, int, int]]:
        for child in children[parent]:
            yield child, depth, counts.get(child.id, 0)
            yield from walk(child.id, depth + 1)

    below = effects.filter(run__in=family.exclude(id__in=[*run.ancestors, run.id])).count()
    return {"tree": list(walk(None, 0)), "more_runs": family.count() - len(members), "done_below": below}


def _ledger(request: HttpRequest, run: Run) -> dict[str, Any]:
    steps = models.Step.objects.filter(run=run.id)
    page = paged(request, calls_of(run), _STEPS, "steps")
    shown = abridged(page.object_list)
    undos = {step.key: step for step in abridged(steps.filter(key__in=[UNDO_PREFIX + step.key for step in shown]))}
    return {"ledger_page": page, "ledger": [(step, undos.get(UNDO_PREFIX + step.key)) for step in shown]}


def _timeline(request: HttpRequest, run: Run) -> dict[str, Any]:
    """Paged by seq, so that an older page stays put while the run goes on."""
    asked = request.GET.get("until", "")
    until = min(int(asked), run.seq) if asked.isdecimal() and len(asked) < 19 else run.seq
    entries, _ = sizes.first_page(journal.read(run.stream).filter(seq__lte=until).reverse(), _ENTRIES)
    after = entries[-1].seq - 1 if entries else 0
    worth_reading = [line for line in lines(entries) if not line.bookkeeping]
    return {"lines": worth_reading, "older": after, "newer": until + _ENTRIES if until < run.seq else None}
