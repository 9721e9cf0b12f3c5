"""Each control has a page that says what it will do. None is live, so what is sent is what the person saw."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.actions import lookups
from approvals.actions.reads import read_run
from approvals.admin.forms.controls import Abort, Control, Pause, Reassign, Resume, TakeOver
from approvals.admin.forms.edit import Edit
from approvals.admin.forms.settle import Settle
from approvals.admin.forms.sleeps import ExtendBudget, SendSignal, Wake
from approvals.admin.forms.steer import changes
from approvals.admin.forms.undo import Undo
from approvals.admin.pages import confirm, show
from approvals.admin.queries.sleeps import Sleeps
from approvals.admin.views.audit.erasure import or_erased
from approvals.admin.words.timeline import readable
from approvals.browsers import posted
from approvals.contract.events import StepReported
from approvals.contract.refusals import NotFound
from approvals.contract.state import Run, Step
from approvals.contract.world import World
from audit import journal

CONTROLS: tuple[type[Control], ...] = (Pause, Resume, Edit, Undo, TakeOver, Reassign, Abort)
SLEEP_CONTROLS: tuple[type[Control], ...] = (Wake, SendSignal, ExtendBudget)


def buttons(
    world: World, caller: Caller, run: Run, kinds: Iterable[type[Control]]
) -> list[tuple[str, str, str, str | None]]:
    return [(kind.verb, kind.label, kind.icon, kind.why_not(world, caller, run)) for kind in kinds]


@or_erased
def control(request: HttpRequest, caller: Caller, run_id: str, kind: type[Control]) -> HttpResponse:
    world, run = read_run(caller, run_id)
    form = kind(posted(request), caller, run)
    if form.submit():
        confirm(request, form.done)
        return redirect("admin:run", run.id)
    if form.is_bound:
        world, run = read_run(caller, run_id)
    context = {"form": form, "run": run, "sleeps": Sleeps.of(world, run), "why_not": kind.why_not(world, caller, run)}
    return show(request, f"controls/{kind.verb}", kind.label, form.status, **context)


@or_erased
def step_page(request: HttpRequest, caller: Caller, run_id: str, seq: int) -> HttpResponse:
    world, run = read_run(caller, run_id)
    row = models.Step.objects.filter(run=run.id, seq=seq).first()
    if row is None:
        raise NotFound("step")
    step = row.record
    form = Settle(posted(request), caller, step)
    if form.submit():
        confirm(request, "You settled the step.")
        return redirect("admin:run", run.id)
    if form.is_bound:  # someone else may have come first
        world, run = read_run(caller, run_id)
        step = world.get(Step, *step.identity)
    settlements = lookups.settlements(step)
    is_open = any(attempt.outcome == "unknown" for attempt in step.attempts)
    return show(
        request,
        "step",
        "Step",
        form.status,
        form=form,
        run=run,
        step=step,
        doubt=_doubt(run, step),
        steered=changes(step.proposal.args or {}, step.args or {}),
        attempts=[(attempt, settlements.get(attempt.id)) for attempt in step.attempts],
        why_not=access.why_not(world, caller, run, "settle") or (None if is_open else "No outcome is unknown now."),
    )


def _doubt(run: Run, step: Step) -> StepReported | None:
    """The agent's latest report that it does not know the outcome. The step keeps only the error of a failure."""
    if step.state != "unknown":
        return None
    reports = journal.read(run.stream, after=step.seq).filter(type=StepReported.TYPE)
    in_doubt = reports.filter(payload__text__contains='"outcome":"unknown"').reverse()  # the column is JSON text
    for report in map(readable, in_doubt.iterator(chunk_size=10)):
        if isinstance(report, StepReported) and (report.key, report.outcome) == (step.key, "unknown"):
            return report
    return None
