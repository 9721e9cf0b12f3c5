"""Each control has a page that says what it will do. None is live, so what is sent is what the person saw."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.admin.erasure import or_erased
from approvals.admin.forms import undo  # noqa: F401  (importing it declares its form)
from approvals.admin.forms.controls import RunForm, Settle
from approvals.admin.forms.decisions import changes
from approvals.admin.pages import confirm, show
from approvals.browsers import posted
from approvals.commands.base import RunCommand
from approvals.commands.catalogue import RUN_COMMANDS
from approvals.commands.deadlines import read_run
from approvals.domain.events import StepReported
from approvals.domain.records import Run, Step
from approvals.domain.refusals import NotFound
from approvals.domain.state import State
from approvals.selectors import lookups
from approvals.selectors.sleeps import Sleeps
from approvals.text.timeline import readable
from audit import journal

CONTROLS = [command for command in RUN_COMMANDS.values() if command.tag == "Control"]
SLEEP_CONTROLS = [command for command in RUN_COMMANDS.values() if command.tag == "Dormancy"]


def buttons(
    state: State, caller: Caller, run: Run, commands: Iterable[type[RunCommand]]
) -> list[tuple[str, str, str, str | None]]:
    return [(command.verb, command.title, command.icon, command.why_not(state, caller, run)) for command in commands]


@or_erased
def command_page(request: HttpRequest, caller: Caller, run_id: str, command: type[RunCommand]) -> HttpResponse:
    state, run = read_run(caller, run_id)
    form = RunForm.for_command(command, posted(request), caller, run)
    if form.submit():
        confirm(request, form.success)
        return redirect("admin:run", run.id)
    if form.is_bound:
        state, run = read_run(caller, run_id)
    context = {
        "form": form,
        "run": run,
        "sleeps": Sleeps.of(state, run),
        "why_not": command.why_not(state, caller, run),
    }
    templates = [f"controls/{command.verb}", "controls/base"]
    return show(request, templates, command.title, form.status, description=command.__doc__, **context)


@or_erased
def step_page(request: HttpRequest, caller: Caller, run_id: str, seq: int) -> HttpResponse:
    state, run = read_run(caller, run_id)
    row = models.Step.objects.filter(run=run.id, seq=seq).first()
    if row is None:
        raise NotFound("step")
    step = row.record
    form = Settle(posted(request), caller, step)
    if form.submit():
        confirm(request, form.success)
        return redirect("admin:run", run.id)
    if form.is_bound:  # someone else may have come first
        state, run = read_run(caller, run_id)
        step = state.get(Step, *step.identity)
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
        why_not=access.why_not(state, caller, run, access.OWNERS)
        or (None if is_open else "No outcome is unknown now."),
    )


def _doubt(run: Run, step: Step) -> StepReported | None:
    """The agent's latest report that it does not know the outcome. The step keeps only the error of a failure."""
    if step.state != "unknown" or step.doubt_seq is None:
        return None
    report = readable(journal.read(run.stream).get(seq=step.doubt_seq))
    return report if isinstance(report, StepReported) else None
