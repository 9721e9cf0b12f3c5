"""What a command's events call for telling, and to which destinations."""

import logging
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from approvals import masking
from approvals.domain import events
from approvals.domain.approvals.records import ABOUT_A_STEP
from approvals.domain.context import CommandContext
from approvals.domain.records import PORTAL_STREAM, Approval, Destination, Escalation, Run
from approvals.models.bookkeeping import Notice
from audit import jsontext
from audit.format import Draft

logger = logging.getLogger(__name__)
_LONGEST_TEXT, _LONGEST_ARGUMENTS = 1000, 64 * 1024
_DECISIONS = (
    *(events.ApprovalApproved, events.ApprovalCovered, events.ApprovalDenied),
    *(events.ApprovalSteered, events.ApprovalAnswered, events.ApprovalExpired),
)
Addressed = tuple[Notice, Iterable[Destination]]


def called_for(ctx: CommandContext) -> Iterator[Addressed]:
    for draft in ctx.drafts:
        event = draft.data
        if isinstance(event, events.NotificationQueued):
            yield _for_people(ctx, _run_of(ctx, draft), event), event.destinations
        elif isinstance(event, events.NotificationSkipped):
            logger.warning("Nobody to notify of the %s %s in %s", event.about, event.subject, draft.stream)
        elif isinstance(event, events.AgentPaused):
            yield from _agents_paused(ctx, draft)
        elif isinstance(event, (*_DECISIONS, events.RunFinished, events.RunAborted, events.PauseRequested)):
            yield from _for_programs(ctx, draft)


def _run_of(ctx: CommandContext, draft: Draft) -> Run:
    return ctx.state.run(draft.stream.removeprefix("run:"))


def _for_people(ctx: CommandContext, run: Run, queued: events.NotificationQueued) -> Notice:
    people = (*queued.recipients, *queued.stand_ins)
    notice = replace(_of_run(ctx, run), people=people)
    if queued.about == "approval":
        return _about(ctx, run, notice, ctx.state.approval(queued.subject))
    raised = ctx.state.get(Escalation, queued.subject)
    message = _short(raised.message)
    notice = replace(notice, type="escalation.raised", escalation=raised.id, kind=raised.kind, message=message)
    if raised.kind not in ABOUT_A_STEP:
        return notice
    step = ctx.step(run, raised.subject)
    if raised.kind == "unanswered":
        return _about(ctx, run, notice, ctx.state.approval_of(step))
    return _with_call(ctx, run, notice, step.tool, step.args)


def _for_programs(ctx: CommandContext, draft: Draft) -> Iterator[Addressed]:
    """Only a webhook that has chosen these gets them, so the journal does not list each delivery."""
    event, run = draft.data, _run_of(ctx, draft)
    if isinstance(event, events.PauseRequested) and event.source != run.stream:
        return  # a copy of a pause above
    notice = replace(_of_run(ctx, run), type="run.ended", status=run.ending)
    if isinstance(event, _DECISIONS):
        notice = replace(notice, type="approval.decided", status=ctx.state.approval(event.token).status)
    elif isinstance(event, events.PauseRequested):
        notice = replace(notice, type="run.paused", status=None)
    agents = ctx.state.agents_above(run)
    if wanting := [one for agent in agents for one in agent.settings.notify if one.wants(notice.type)]:
        if isinstance(event, _DECISIONS):
            notice = _about(ctx, run, notice, ctx.state.approval(event.token))
            notice = _with_call(ctx, run, notice, notice.tool, getattr(event, "args", None) or notice.args)
        yield _signed(notice, draft), wanting


def _agents_paused(ctx: CommandContext, draft: Draft) -> Iterator[Addressed]:
    for agent in ctx.state.agents() if draft.stream == PORTAL_STREAM else [ctx.state.agent(draft.agent)]:
        notice = Notice(type="agent.paused", time=ctx.now, agent=agent.name)
        yield _signed(notice, draft), [one for one in agent.settings.notify if one.wants(notice.type)]


def _signed(notice: Notice, draft: Draft) -> Notice:
    reason = getattr(draft.data, "reason", None)
    return replace(notice, by=draft.actor.name, reason=reason and _short(reason))


def _of_run(ctx: CommandContext, run: Run) -> Notice:
    return Notice(
        type="approval.requested", time=ctx.now, run=run.id, agent=run.agent, intent=_short(run.declared.intent)
    )


def _about(ctx: CommandContext, run: Run, notice: Notice, approval: Approval) -> Notice:
    return replace(
        _with_call(ctx, run, notice, approval.tool, approval.args),
        approval=approval.token,
        question=approval.question and _short(approval.question.prompt),
        rules=tuple(approval.rule_names),
        expires_at=approval.expires_at,
    )


def _with_call(ctx: CommandContext, run: Run, notice: Notice, tool: str | None, args: object) -> Notice:
    notice = replace(notice, tool=tool and masking.text(tool))
    if len(jsontext.dumps(args)) > _LONGEST_ARGUMENTS:
        return replace(notice, args=None, args_left_out=True)
    with masking.for_run(ctx.state, run.id):
        return replace(notice, args=masking.value(args))


def _short(text: str) -> str:
    return masking.text(text, _LONGEST_TEXT)[:_LONGEST_TEXT]
