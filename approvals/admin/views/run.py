"""The run page: enough for someone who has never seen the run to understand it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse

from approvals import access, models, sizes
from approvals.access import Caller
from approvals.actions.reads import read_run
from approvals.admin.forms.controls import Pause
from approvals.admin.pages import paged, show
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.inbox import with_subjects
from approvals.admin.queries.progress import Progress, calls_among, steps_seen
from approvals.admin.queries.sleeps import Sleeps
from approvals.admin.queries.subjects import steps_at
from approvals.admin.views.audit.erasure import evidence_card, or_erased
from approvals.admin.views.controls import CONTROLS, SLEEP_CONTROLS, buttons
from approvals.admin.words.timeline import lines, with_unsent
from approvals.contract import pauses
from approvals.contract.state import Escalation, Run, Step
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.contract.world import World
from approvals.models.store import descendants, subtree
from audit import journal

_ENTRIES = 40
_STEPS = 20
_RUNS = 100
_SLEEPS = 10
_CALM = ("obligation", "handed_over")


class Permissions(NamedTuple):
    run: Run
    now: tuple[str, ...]
    removed: list[str]
    added: list[str]


@or_erased
def run_page(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    world, run = read_run(caller, run_id)
    seen = access.visible_runs(world, caller).filter(root=run.root)
    steps, escalations = steps_seen(world, caller, run), _escalations(run, seen)
    holders = access.visible_runs(world, caller).filter(id__in=[awaited.first_run for awaited in run.awaited])
    return show(
        request,
        "run",
        f"Run of {run.agent}",
        run=run,
        controls=buttons(world, caller, run, CONTROLS),
        progress=Progress.now(steps),
        escalations=escalations,
        alarming=any(escalation.kind not in _CALM for escalation, _, _ in escalations),
        undone=pauses.is_undone(world, run),
        kept=access.kept_by_a_takeover(world, run),
        may_pause=Pause.why_not(world, caller, run) is None,
        open_to_me=set(holders.values_list("id", flat=True)),
        pause_points=models.PausePoint.objects.filter(run=run.id),
        interruptions=models.ProhibitedInterruption.objects.filter(run=run.id),
        owners=models.Ownership.objects.filter(run=run.id).reverse(),
        backups=world.agent(run.agent).settings.backups,
        permissions=[_permissions(world, above) for above in world.lineage(run)],
        **_dormancy(request, world, caller, run),
        **_unstopped(run, seen),
        **_tree(run, seen),
        **_ledger(request, steps),
        **_timeline(request, run),
        **evidence_card(world, caller, run),
    )


def _escalations(run: Run, seen: QuerySet[models.Run]) -> list[tuple[Escalation, Run, Step | None]]:
    """The open ones of its whole tree. A sound sleep lists its obligations itself, and raises no alarm."""
    of_the_tree = Q(run__in=seen & subtree(run)) if run.children else Q(run=run.id)
    rows = models.Escalation.objects.filter(of_the_tree, status="open").order_by("raised_at")
    if run.status == "dormant" and not run.lost:
        rows = rows.exclude(run=run.id, kind="obligation")
    return with_subjects(rows[:_STEPS])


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
        "past_sleeps": (page := paged(request, past, _SLEEPS, "sleeps")),
        "sleeps_shown": abridged(page.object_list),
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

    return {"tree": list(walk(None, 0)), "more_runs": family.count() - len(members)}


def _ledger(request: HttpRequest, steps: QuerySet[models.Step]) -> dict[str, Any]:
    page = paged(request, calls_among(steps), _STEPS, "steps")
    shown = abridged(page.object_list)
    undos = steps_at((step.run, UNDO_PREFIX + step.key) for step in shown)
    return {"ledger_page": page, "ledger": [(step, undos.get((step.run, UNDO_PREFIX + step.key))) for step in shown]}


def _timeline(request: HttpRequest, run: Run) -> dict[str, Any]:
    """Paged by seq, so that an older page stays put while the run goes on."""
    asked = request.GET.get("until", "")
    until = min(int(asked), run.seq) if asked.isdecimal() and len(asked) < 19 else run.seq
    entries, _ = sizes.first_page(journal.read(run.stream).filter(seq__lte=until).reverse(), _ENTRIES)
    after = entries[-1].seq - 1 if entries else 0
    worth_reading = [line for line in with_unsent(lines(entries)) if not line.bookkeeping]
    return {"lines": worth_reading, "older": after, "newer": until + _ENTRIES if until < run.seq else None}
