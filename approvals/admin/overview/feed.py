"""The latest that happened in the runs that a person may see."""

from approvals import access, models
from approvals.domain import events as ev
from approvals.domain.records import Run
from approvals.selectors.abridged import abridged
from approvals.selectors.log_search import newest_of
from approvals.selectors.visible_history import VisibleHistory
from approvals.text.timeline import Line, lines
from audit.models import Entry

_SHOWN = 10
_MOST_READ = 500
# Routine, or told better by the entry that follows. A run's timeline has them all.
_LEFT_OUT = {
    event.TYPE
    for event in (
        *(ev.MemoStored, ev.RunCheckpointed, ev.RunReleased, ev.RunClaimed, ev.RunRechecked, ev.PauseDelivered),
        *(ev.ChildOpened, ev.ChildUnblocked, ev.ChildEnded, ev.RunStopped, ev.InterruptionAdvanced),
        *(ev.StepProposed, ev.StepCounted, ev.StepDelivered, ev.StepReported, ev.LeaseRenewed, ev.OnceMoved),
        *(ev.SleepRequested, ev.SleepDelivered, ev.NotificationQueued, ev.NotificationSkipped),
        *(ev.ApprovalEscalated, ev.ReminderPutOff, ev.EscalationResolved),
    )
}


def feed(history: VisibleHistory, agents: set[str]) -> list[tuple[Line, Run]]:
    """`agents` are those whose runs they have a part in, so that others' busy agents do not crowd them out."""
    entries = Entry.objects.order_by("-time", "-id")
    if not access.reads_all(history.state, history.caller):
        entries = entries.filter(agent__in=agents)
    news = {
        entry_id: stream.removeprefix("run:")
        for entry_id, stream, kind in entries.values_list("id", "stream", "type")[:_MOST_READ]
        if stream.startswith("run:") and kind not in _LEFT_OUT
    }
    seen = set(history.among(set(news.values())).values_list("id", flat=True))
    shown = [entry_id for entry_id, run_id in news.items() if run_id in seen][:_SHOWN]
    runs = {run.id: run for run in abridged(models.Run.objects.filter(id__in={news[entry_id] for entry_id in shown}))}
    found = lines(newest_of(shown))
    return [(line, runs[line.run]) for line in found if line.run in runs]
