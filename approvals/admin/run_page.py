"""The run page, and the run's past: one raw entry, and the state as it was at a freeze."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access, models
from approvals.access import Caller
from approvals.admin.audit_log import details
from approvals.admin.controls import CONTROLS, SLEEP_CONTROLS, buttons
from approvals.admin.erasure import evidence_card, or_erased
from approvals.admin.pages import REVEALED, paged, show, team_state
from approvals.commands import accounts
from approvals.commands.control import Pause
from approvals.commands.deadlines import read_run
from approvals.domain import events
from approvals.domain.control import pauses
from approvals.domain.records import Escalation, Run, Step
from approvals.domain.refusals import NotFound
from approvals.domain.state import State
from approvals.domain.steps.records import UNDO_PREFIX
from approvals.models.store import descendants, stored_state, subtree
from approvals.selectors import sizes
from approvals.selectors.abridged import abridged, steps_at
from approvals.selectors.freezes import at_freeze
from approvals.selectors.inbox_rows import as_rows
from approvals.selectors.progress import Progress, calls_among, count_from, steps_seen
from approvals.selectors.sleeps import Sleeps
from approvals.text.timeline import FREEZES, lines, with_unsent
from audit import journal
from audit.models import Entry

_ENTRIES = 40
_STEPS = 20
_RUNS = 100
_SLEEPS = 10
_CALM = ("obligation", "handed_over", "total_nearly_spent")


class Permissions(NamedTuple):
    run: Run
    now: tuple[str, ...]
    removed: list[str]
    added: list[str]


@or_erased
def run_page(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    state, run = read_run(caller, run_id, team_state(request))
    seen = access.visible_runs(state, caller).filter(root=run.root)
    steps, escalations = steps_seen(state, caller, run), _escalations(run, seen)
    holders = access.visible_runs(state, caller).filter(id__in=[awaited.first_run for awaited in run.awaited])
    return show(
        request,
        "run",
        f"Run of {run.agent}",
        run=run,
        controls=buttons(state, caller, run, CONTROLS),
        progress=Progress.now(steps),
        escalations=escalations,
        alarming=any(escalation.kind not in _CALM for escalation, _, _ in escalations),
        undone=pauses.is_undone(state, run),
        kept=access.kept_by_a_takeover(state, run),
        may_pause=Pause.why_not(state, caller, run) is None,
        open_to_me=set(holders.values_list("id", flat=True)),
        agent=state.agent(run.agent),
        permissions=[_permissions(state, above) for above in state.lineage(run)],
        **_dormancy(request, state, caller, run),
        **_unstopped(run, seen),
        **_tree(run, seen),
        **_ledger(request, steps),
        **_timeline(request, run),
        **evidence_card(state, caller, run),
    )


def _escalations(run: Run, seen: QuerySet[models.Run]) -> list[tuple[Escalation, Run, Step | None]]:
    """The open ones of its whole tree. A sound sleep lists its obligations itself, and raises no alarm."""
    of_the_tree = Q(run__in=seen & subtree(run)) if run.children else Q(run=run.id)
    rows = models.Escalation.objects.filter(of_the_tree, status="open").order_by("raised_at")
    if run.status == "dormant" and not run.lost:
        rows = rows.exclude(run=run.id, kind="obligation")
    return as_rows(rows[:_STEPS])[0]


def _permissions(state: State, run: Run) -> Permissions:
    now = state.agent(run.agent).settings.tools
    removed = [tool for tool in run.agent_tools if tool not in now]
    return Permissions(run, now, removed, [tool for tool in now if tool not in run.agent_tools])


def _dormancy(request: HttpRequest, state: State, caller: Caller, run: Run) -> dict[str, Any]:
    sleeps = Sleeps.of(state, run)
    shown = [sleep.key for sleep in (sleeps.present, sleeps.refused) if sleep]
    # A sleep may have begun since the run was read, and that one is not past.
    past = models.Sleep.objects.filter(run=run.id, seq__lte=run.seq).exclude(key__in=shown).order_by("-seq")
    return {
        "sleeps": sleeps,
        "sleep_controls": buttons(state, caller, run, SLEEP_CONTROLS),
        "kept_signals": list(run.signals.values()),
        "past_sleeps": paged(request, past, _SLEEPS, "sleeps", abridged),
    }


def _unstopped(run: Run, seen: QuerySet[models.Run]) -> dict[str, Any]:
    if not (run.pauses or run.ending):
        return {}
    below = descendants(run.id).filter(root=run.root, unstopped=True)
    shown = abridged(seen.filter(id__in=below.values("id")).order_by("opened_at")[:_RUNS])
    return {"unstopped": [run, *shown] if run.unstopped else shown, "more_unstopped": below.count() - len(shown)}


def _tree(run: Run, seen: QuerySet[models.Run]) -> dict[str, Any]:
    """The runs above this one and below it, each after its parent."""
    if not (run.ancestors or run.children):
        return {}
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

    return {"tree": list(walk(None, 0)), "more_runs": count_from(members, _RUNS, family) - len(members)}


def _ledger(request: HttpRequest, steps: QuerySet[models.Step]) -> dict[str, Any]:
    page = paged(request, calls_among(steps), _STEPS, "steps", abridged)
    undos = steps_at((step.run, UNDO_PREFIX + step.key) for step in page if step.undo)
    return {"ledger_page": page, "ledger": [(step, undos.get((step.run, UNDO_PREFIX + step.key))) for step in page]}


def _timeline(request: HttpRequest, run: Run) -> dict[str, Any]:
    """Paged by seq, so that an older page stays put while the run goes on."""
    asked = request.GET.get("until", "")
    until = min(int(asked), run.seq) if asked.isdecimal() and len(asked) < 19 else run.seq
    entries, _ = sizes.first_page(journal.read(run.stream).filter(seq__lte=until).reverse(), _ENTRIES)
    after = entries[-1].seq - 1 if entries else 0
    worth_reading = [line for line in with_unsent(lines(entries)) if not line.bookkeeping]
    return {"lines": worth_reading, "older": after, "newer": until + _ENTRIES if until < run.seq else None}


def _entry(caller: Caller, run_id: str, seq: int) -> tuple[Run, Entry]:
    run = access.run_for(stored_state(), caller, run_id)
    if not 1 <= seq <= run.seq:
        raise NotFound("entry")
    return run, journal.read(run.stream).get(seq=seq)


@or_erased
def raw_entry(request: HttpRequest, caller: Caller, run_id: str, seq: int) -> HttpResponse:
    run, entry = _entry(caller, run_id, seq)
    return show(request, "entry", f"Entry {seq}", run=run, **details(entry))


def reveal(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    """Shows one of the run's pages unmasked, once, and journals that."""
    run, page = access.run_for(stored_state(), caller, run_id), request.POST.get("page", "")
    if not (page.startswith(reverse("admin:index")) and re.fullmatch(r"[\w/.~-]{1,300}", page)):
        return redirect("admin:run", run.id)
    accounts.record(caller, caller.name, events.CredentialsRevealed(run.id, page))
    request.session[REVEALED] = [run.id, page]
    return redirect(page)


@or_erased
def freeze(request: HttpRequest, caller: Caller, run_id: str, seq: int) -> HttpResponse:
    run, entry = _entry(caller, run_id, seq)
    if entry.type not in FREEZES:
        raise NotFound("freeze")
    then = Q(proposed_at__lte=entry.time) & (Q(seq__lte=seq) | ~Q(run=run.id))
    steps = steps_seen(stored_state(), caller, run).filter(then)
    page = paged(request, calls_among(steps).values_list("run", "key"), 50, "steps")
    frozen = at_freeze(run, entry, steps, list(page))
    return show(
        request, "freeze", "The run at its freeze", entry=entry, frozen=True, ledger_page=page, **frozen._asdict()
    )
