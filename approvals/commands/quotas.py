"""What an agent may have open and may store. Reports of results, and whatever stops a run, are always taken.

Counting at every write would make all of an agent's runs queue for one row. So each process counts only now and then,
the more often the nearer the limit is, and a quota may be passed by a little.
"""

from collections import Counter
from datetime import timedelta

from django.db.models import F

from approvals import models
from approvals.commands import outbox
from approvals.domain import events
from approvals.domain.approvals import escalations
from approvals.domain.context import CommandContext
from approvals.domain.records import Agent, Person, Run
from approvals.domain.refusals import OverQuota
from approvals.models.bookkeeping import Notice
from audit import jsontext
from audit.format import Draft

MEGABYTE = 10**6
WHILE_STOPPED = 5 * MEGABYTE
_ENTRY_BYTES = 600  # beside its payload
_UNCOUNTED_BYTES = MEGABYTE // 4
_SHARE_OF_ROOM = 8  # so that as many processes together stay within it
_KEPT = timedelta(days=30)
_CONTENT = (
    *(events.RunOpened, events.MemoStored, events.RunCheckpointed, events.StepProposed, events.StepReopened),
    *(events.StepDeduplicated, events.SleepRequested, events.SignalReceived),
)
_room: Counter[tuple[str, str, int]] = Counter()
_uncounted: Counter[str] = Counter()
_at_limit: set[str] = set()  # agents whose every write is counted


def charge(ctx: CommandContext) -> None:
    """For an agent's command, before it is saved. Raises OverQuota."""
    if ctx.actor.kind != "agent" or not (drafts := [d for d in ctx.drafts if d.stream.startswith("run:")]):
        return
    name, run = ctx.actor.name, ctx.state.run(drafts[0].stream.removeprefix("run:"))
    size = sum(len(jsontext.dumps(draft.data).encode()) + _ENTRY_BYTES for draft in drafts)
    may_refuse = any(_is_optional(ctx, run, draft, size) for draft in drafts)
    try:
        if may_refuse:
            _require_room(ctx, name)
        if stop := _stop_on(run) if may_refuse else None:
            problem = (
                f"While it is paused, or in a run that has ended, it may store {WHILE_STOPPED // MEGABYTE} MB more."
            )
            _add(ctx, f"stopped:{name}:{stop}", size, WHILE_STOPPED, OverQuota("while_stopped", problem))
        _charge_day(ctx, name, size, may_refuse)
    except OverQuota as refusal:
        _tell_owner(ctx, ctx.state.agent(name), refusal)
        raise


def _is_optional(ctx: CommandContext, run: Run, draft: Draft, size: int) -> bool:
    match event := draft.data:
        case events.StepReported():  # the same outcome again, with another result
            attempt = ctx.step(run, event.key).granted(event.attempt)
            return attempt is not None and attempt.reports.count(event.outcome) > 2
        case events.PauseDelivered():  # it holds the arguments of the step that was stopped
            return size > _UNCOUNTED_BYTES
        case events.StepProposed():  # a prohibited interruption is seen through
            return not any(isinstance(other.data, events.InterruptionAdvanced) for other in ctx.drafts)
    return isinstance(event, _CONTENT)


def _stop_on(run: Run) -> str | None:
    """What the bytes are counted against. A pause from above is shared by all the runs that it reaches."""
    if run.ending:
        return run.root
    widest = min(run.pauses, key=lambda pause: (pause.source.startswith("run:"), pause.at), default=None)
    return f"{run.root if widest.source.startswith('run:') else ''}:{widest.at.timestamp()}" if widest else None


def _require_room(ctx: CommandContext, name: str) -> None:
    kinds = {type(draft.data) for draft in ctx.drafts}
    if events.RunOpened in kinds:
        _take(ctx.state.agent(name), "open_runs", models.Run, agent=name, active=True)
    if events.ApprovalRequested in kinds:
        _take(ctx.state.agent(name), "pending_approvals", models.Approval, status="pending", run__agent=name)


def _take(holder: Agent, quota: str, model: type[models.Run | models.Approval], /, **counted: object) -> None:
    limit = getattr(holder.settings.quotas, quota)
    key = holder.name, quota, limit
    if _room[key] <= 0:
        if (left := limit - model.objects.filter(**counted).count()) <= 0:
            raise OverQuota(quota, f"It has {limit:,} {quota.replace('_', ' ')}, which is its quota.")
        _room[key] = left // _SHARE_OF_ROOM
    _room[key] -= 1


def _charge_day(ctx: CommandContext, name: str, size: int, may_refuse: bool) -> None:
    if (due := _uncounted[name] + size) < _UNCOUNTED_BYTES and name not in _at_limit:
        _uncounted[name] = due
        return
    limit = ctx.state.agent(name).settings.quotas.megabytes_a_day
    problem = f"It has stored {limit:,} MB today (UTC), which is its quota."
    refusal = OverQuota("megabytes_a_day", problem) if may_refuse else None
    _at_limit.add(name)
    if _add(ctx, f"day:{name}:{ctx.now:%F}", due, limit * MEGABYTE, refusal):
        _at_limit.discard(name)
    _uncounted[name] = 0


def _add(ctx: CommandContext, subject: str, size: int, limit: int, refusal: OverQuota | None) -> bool:
    """Returns whether the subject is still within its limit."""
    usage, is_new = models.Usage.objects.get_or_create(subject=subject, defaults={"since": ctx.now})
    if is_new and subject.startswith("day:"):
        models.Usage.objects.filter(subject__contains=f":{ctx.actor.name}:", since__lt=ctx.now - _KEPT).delete()
    fits = usage.stored_bytes + size <= limit
    if refusal and not fits:
        raise refusal
    models.Usage.objects.filter(subject=subject).update(stored_bytes=F("stored_bytes") + size)
    return fits


def _tell_owner(ctx: CommandContext, agent: Agent, refusal: OverQuota) -> None:
    """Once a day for each quota."""
    subject = _told(agent.name, f"{ctx.now:%F}") + refusal.facts["quota"]
    if not models.Usage.objects.get_or_create(subject=subject, defaults={"since": ctx.now})[1]:
        return
    owner = ctx.state.get(Person, agent.owner)
    people = [owner] if owner.is_active else [ctx.state.get(Person, n) for n in escalations.administrators(ctx.state)]
    message = f"{refusal.detail} What would go over that is refused."
    names = tuple(person.username for person in people)
    notice = Notice(type="quota.reached", time=ctx.now, agent=agent.name, people=names, message=message)
    outbox.queue(notice, [one for person in people for one in person.all_destinations])


def reached_on(agent: str, day: str) -> list[str]:
    """The quotas that refused something that day."""
    told = models.Usage.objects.filter(subject__startswith=_told(agent, day)).order_by("subject")
    return [subject.rpartition(":")[2] for subject in told.values_list("subject", flat=True)]


def _told(agent: str, day: str) -> str:
    return f"told:{agent}:{day}:"
