"""The actions of the list of runs. Each leads to a page that names the ticked runs, and runs a command on each."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse

from approvals import access
from approvals.access import Caller
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.pages import route, show
from approvals.browsers import posted
from approvals.commands import control
from approvals.commands.base import RunCommand
from approvals.domain.records import Run
from approvals.domain.refusals import Refusal
from approvals.models.store import stored_state
from approvals.selectors.abridged import abridged
from approvals.selectors.preloading import state_around
from approvals.text.html import counted

_DONE: dict[type[RunCommand], str] = {control.Pause: "paused", control.Resume: "resumed", control.Abort: "aborted"}
_MOST = 50  # a page of the list


def _action(command: type[RunCommand]) -> Callable[..., HttpResponse]:
    def action(model_admin: Any, request: HttpRequest, ticked: QuerySet[Any]) -> HttpResponse:
        ids = list(ticked.values_list("id", flat=True)[:_MOST])
        return redirect(reverse(f"admin:run_{command.verb}_selected", query={"run": ids}))

    action.__name__ = command.verb
    return admin.action(description=command.title)(action)


ACTIONS = [*map(_action, _DONE)]


def pages() -> list[URLPattern]:
    return [route(f"selected/{one.verb}/", selected_page, f"run_{one.verb}_selected", command=one) for one in _DONE]


class Selected(ReasonedForm):
    """It acts only on the runs that its page offered, each as far as the person had seen it."""

    def __init__(self, data: Any, caller: Caller, command: type[RunCommand], runs: list[Run]) -> None:
        self.caller, self.command, self.runs, self.presets = caller, command, runs, command.common_reasons
        self.done = 0
        self.refused: list[tuple[Run, Refusal]] = []
        super().__init__(data)
        for run in runs:
            self.fields[run.id] = forms.IntegerField(
                min_value=0, max_value=run.seq, initial=run.seq, required=False, widget=forms.HiddenInput
            )

    @property
    def tone(self) -> str:
        return "danger" if self.command is control.Abort else "primary"

    def act(self) -> None:
        takes_seq = "seq" in self.command().fields
        # Subagents first, or aborting their parent would leave nothing to do for them.
        for run in sorted(self.runs, key=lambda run: -len(run.ancestors)):
            if (seq := self.cleaned_data[run.id]) is not None:
                try:
                    self.command.execute(
                        self.caller, run.id, {"reason": self.why, **({"seq": seq} if takes_seq else {})}
                    )
                    self.done += 1
                except Refusal as refusal:
                    self.refused.append((run, refusal))


def selected_page(request: HttpRequest, caller: Caller, command: type[RunCommand]) -> HttpResponse:
    ids = [run_id for run_id in request.GET.getlist("run")[:_MOST] if run_id.isprintable()]
    runs = abridged(access.visible_runs(stored_state(), caller).filter(id__in=ids).order_by("-opened_at"))
    form = Selected(posted(request), caller, command, runs)
    if form.submit():
        tell = messages.success if form.done else messages.info
        tell(request, f"You {_DONE[command]} {counted(form.done, 'run')}.")
        for run, refusal in form.refused:
            messages.warning(request, f"Run {run.id[:8]} of {run.agent} was not {_DONE[command]}. {refusal.detail}")
        return redirect("admin:approvals_run_changelist")
    state = state_around([run.id for run in runs], [caller.name])
    rows = [(run, form[run.id], command.why_not(state, caller, run)) for run in runs]
    offered = counted(count := sum(not why_not for *_, why_not in rows), "run")
    title = f"{command.title} {offered}"
    return show(request, "controls/selected", title, form=form, rows=rows, verb=command.verb, count=count)
