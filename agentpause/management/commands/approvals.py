"""`agentpause approvals`."""

import shlex
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from django.db.models import QuerySet
from django.utils import timezone

from agentpause.management import identity, listing, tailing
from agentpause.management.arguments import add_fields, add_json, fields_given, non_blank
from agentpause.management.base import AgentsCommandGroup, OperatorCommand
from agentpause.management.terminal import as_json, clipped, facts, indented, printable, table, when
from approvals import access, models
from approvals.access import Caller
from approvals.commands import deadlines
from approvals.commands.deadlines import read_approval
from approvals.commands.decisions import Decide
from approvals.domain import events
from approvals.domain.approvals import decisions, figures
from approvals.domain.approvals.records import ApprovalStatus
from approvals.domain.records import Approval, Run
from approvals.domain.refusals import Invalid
from approvals.models.store import stored_state
from approvals.selectors import ids, responses
from approvals.selectors.ballots import Ballot
from approvals.text import rules
from approvals.text.html import counted, plain
from approvals.text.outlooks import status_of
from approvals.text.values import request
from audit import jsontext
from audit.models import Entry


class Command(AgentsCommandGroup):
    help = "Lists, follows and decides what agents ask for. It works on the database, and needs no server."


def add_filters(parser: ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's")
    parser.add_argument("--run", metavar="RUN", type=non_blank, help="only this run's")


def selected(caller: Caller, options: dict[str, Any]) -> QuerySet[models.Approval]:
    state = stored_state()
    deadlines.enforce(access.visible_runs(state, caller))
    rows = access.visible_approvals(state, caller).filter(listing.of_agent(caller, options["agent"], "run__agent"))
    return rows.filter(run=ids.run_id(caller, options["run"])) if options["run"] else rows


def _list_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--status",
        metavar="STATUS",
        choices=[*get_args(ApprovalStatus), "any"],
        action="append",
        help="%(choices)s; may be repeated (pending)",
    )
    add_filters(parser)
    listing.add_paging(parser)


@Command.subcommand("list", "list the approvals that are pending, or others, newest first", _list_arguments)
def _list(command: OperatorCommand, options: dict[str, Any]) -> None:
    rows, statuses = selected(command.operator, options), options["status"] or ["pending"]
    if "any" not in statuses:
        rows = rows.filter(status__in=statuses)
    approvals, cursor = listing.page(rows, "requested_at", options)
    if options["json"]:
        command.say(as_json(responses.Page(responses.approvals(approvals), cursor)))
        return
    agents = agents_of(approvals)
    lines = [
        (ids.short(it.token), it.status, agents[it.run], when(it.requested_at), plain(request(it))) for it in approvals
    ]
    none = "No approvals." if options["status"] else "No approval is pending."
    command.say(table([("APPROVAL", "STATUS", "AGENT", "REQUESTED", "REQUEST"), *lines]) if lines else none)
    if cursor:
        command.note(listing.more(cursor))


def _show_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("approval", metavar="APPROVAL", type=non_blank, help=ids.HELP)
    add_json(parser, "the approval")


@Command.subcommand("show", "show why a step was held, who may decide, and its arguments whole", _show_arguments)
def _show(command: OperatorCommand, options: dict[str, Any]) -> None:
    state, approval = read_approval(command.operator, ids.approval_token(command.operator, options["approval"]))
    if options["json"]:
        command.say(as_json(responses.approval(approval)))
        return
    # What would run comes last, so that nothing else of the agent's can push it off the screen.
    command.say("\n\n".join([facts(_facts(approval, state.run(approval.run))), *_in_full(approval)]))


def _facts(approval: Approval, run: Run) -> Iterator[tuple[str, str | None]]:
    yield "Approval", approval.token
    yield "Status", approval_status(approval)
    yield "Agent", run.agent
    yield "Run", f"{ids.short(run.id)}, which is {run.status}: “{clipped(run.declared.intent, 160)}”"
    yield "Step", approval.key
    yield "Requested", when(approval.requested_at)
    yield ("Closed", when(approval.closed_at)) if approval.closed_at else ("Expires", when(approval.expires_at))
    yield from holds(approval)
    yield "Agent's claim", approval.reason and f"“{clipped(approval.reason, 2000)}”"
    if decision := approval.decision:
        yield "Reason", decision.reason
        yield "Instruction", decision.instruction


def _in_full(approval: Approval) -> Iterator[str]:
    if question := approval.question:
        yield "\n  ".join(["The agent asks:", *map(printable, question.prompt.split("\n"))])
        if question.schema is not None:
            yield f"The answer must fit this JSON Schema:\n{indented(question.schema)}"
    else:
        yield f"The agent asks to run {printable(approval.tool or '')} with:\n{indented(approval.args)}"
    decision = approval.decision
    if decision and decision.args is not None:
        yield f"It was steered to:\n{indented(decision.args)}"
    if decision and decision.decision == "answer":
        yield f"The answer was:\n{indented(decision.answer)}"


_CHANGES = [name for name in events.TYPES if name.startswith("approval.") and name != events.ApprovalEscalated.TYPE]


def _tail_arguments(parser: ArgumentParser) -> None:
    add_filters(parser)
    add_json(parser, "each approval on a line")


@Command.subcommand(
    "tail", "print the pending approvals, then each that is requested, voted on or closed", _tail_arguments
)
def _tail(command: OperatorCommand, options: dict[str, Any]) -> None:
    rows, arrivals = selected(command.operator, options), tailing.Arrivals()
    tokens: Iterable[str] = rows.filter(status="pending").order_by("requested_at").values_list("token", flat=True)
    # An approval is read after its entry, so it may already show a change whose entry the next round brings.
    shown: set[tuple[str, str]] = set()
    while True:
        shown_before, shown = shown, set()
        for approval in _read(rows, tokens):
            shown.add(state := (approval.token, approval_status(approval)))
            if state not in shown_before:
                command.say(as_json(responses.approval(approval)) if options["json"] else _line(approval))
        tailing.wait()
        changes = tailing.load(Entry.objects.filter(type__in=_CHANGES), arrivals.take())
        tokens = dict.fromkeys(entry.data["token"] for some in changes for entry in some if not entry.erased)


def _read(rows: QuerySet[models.Approval], tokens: Iterable[str]) -> Iterator[Approval]:
    """One at a time, since each may be as large as a request."""
    return (row.record for token in tokens for row in rows.filter(token=token))


def _line(approval: Approval) -> str:
    changed_at = approval.closed_at or max([approval.requested_at, *(vote.at for vote in approval.votes)])
    agent = agents_of([approval])[approval.run]
    said = (
        f"{approval_status(approval)}: {agent} asks {'' if approval.question else 'to run '}{plain(request(approval))}"
    )
    return printable(f"{when(changed_at)}  {ids.short(approval.token)}  {said}")


def _decide_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("approval", metavar="APPROVAL", type=non_blank, help=ids.HELP)
    parser.add_argument(
        "decision", metavar="DECISION", choices=["approve", "deny", "steer", "answer"], help="%(choices)s"
    )
    add_fields(parser, Decide, but=("decision",))
    identity.add_token_file(parser)
    add_json(parser, "the approval")


@Command.subcommand("decide", "approve, deny, steer or answer; it takes your token", _decide_arguments)
def _decide(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = identity.person(options)
    token, sent = (
        ids.approval_token(caller, options["approval"]),
        {**fields_given(Decide, options), "decision": options["decision"]},
    )
    if not Decide.check(sent).get("totals") and (sent["decision"] == "approve" or "args" in sent):
        _require_no_growth(Decide.authorise(stored_state(), caller, token))
    approval = Decide.execute(caller, token, sent).record
    command.say(as_json(responses.approval(approval)) if options["json"] else _outcome(approval))


def _require_no_growth(approval: Approval) -> None:
    """A vote on the request's own figures would only be asked for again."""
    present = responses.approval(approval).totals
    if any(rule.reached is not None and present.get(rule.id, 0) > rule.reached for rule in approval.rules):
        flag = f"--totals {shlex.quote(jsontext.dumps(present))}"
        raise Invalid("--totals", f"A total has grown since the request was made. To decide on today's, add {flag}")


def _outcome(approval: Approval) -> str:
    lines = [f"Approval {ids.short(approval.token)} is {approval_status(approval)}."]
    for row in models.Approval.objects.filter(run=approval.run, key=approval.key, status="pending"):
        lines += [f"The step still waits, on approval {ids.short(row.token)}:", facts(holds(row.record))]
    return "\n".join(lines)


def agents_of(approvals: Iterable[Approval]) -> dict[str, str]:
    """By the id of the run."""
    return dict(models.Run.objects.filter(id__in={approval.run for approval in approvals}).values_list("id", "agent"))


def approval_status(approval: Approval) -> str:
    if approval.decided_by:
        state = stored_state()
        has_lapsed = status_of(state, approval, state.step_of(approval)) == "lapsed"
        return f"{approval.status} by {' and '.join(decisions.deciders(approval))}{', and has lapsed' * has_lapsed}"
    if approval.status == "pending" and approval.voters:
        return f"pending, with {counted(len(approval.voters), 'vote')}"
    return approval.status


def holds(approval: Approval) -> Iterator[tuple[str, str | None]]:
    """Why it was held, who has voted, and who still may."""
    state, now = stored_state(), timezone.now()
    ballot, step = Ballot.of(state, approval, now), state.step_of(approval)
    present = figures.present(state, step, step.args, approval.rules, now) if approval.status == "pending" else {}
    for hold in ballot.holds:
        rule = hold.rule
        yield "Held by", plain(rules.held_by(rule)) + (f": {rule.when}" if rule.when else "")
        if rule.total and rule.reached is not None:
            measure, over = plain(rules.measure(rule.total)), rules.amount(rule.total.over)
            yield "Total", f"{measure} came to {rules.amount(rule.reached)}, which is over {over}"
            if (figure := present.get(rule.id)) and figure.total != rule.reached:
                yield (
                    "Total now",
                    f"{rules.amount(figure.total)}, with {rules.amount(figure.approved)} approved and not run",
                )
        yield "Not evaluated", rule.error
        if approval.status == "pending" and not hold.met:
            missing = counted(rule.quorum - len(hold.votes), "vote")
            yield "Needs", f"{missing}, from {', '.join(hold.awaited) or 'nobody who may vote now'}"
    for vote in ballot.votes:
        yield "Vote", f"{vote.person}{', by a standing grant' if vote.grant else ''}: “{vote.reason}”"
