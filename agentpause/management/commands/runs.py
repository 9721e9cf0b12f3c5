"""`agentpause runs`."""

from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import datetime
from typing import Any, get_args

from django.db.models import QuerySet
from django.utils import timezone
from msgspec.structs import asdict

from agentpause.management import identity, listing, tailing
from agentpause.management.arguments import (
    add_fields,
    add_json,
    add_reason,
    duration,
    fields_given,
    non_blank,
    whole_number,
)
from agentpause.management.base import AgentsCommandGroup, OperatorCommand
from agentpause.management.terminal import as_json, clipped, facts, printable, table, when
from approvals import access, masking, models
from approvals.commands import control, deadlines
from approvals.commands.agents import PauseAgents, ResumeAgents
from approvals.commands.base import RunCommand
from approvals.commands.catalogue import RUN_COMMANDS
from approvals.commands.deadlines import read_run
from approvals.commands.fields import MAX_SEQ
from approvals.domain.control.records import grace_end
from approvals.domain.records import Pause, Run, Step
from approvals.domain.refusals import Invalid
from approvals.domain.runs.records import Status
from approvals.models.store import stored_state
from approvals.selectors import ids, responses, sizes
from approvals.text import timeline
from approvals.text.html import plain
from approvals.text.runs import grace_of, states, status_sentence, why_not_stopped
from approvals.text.values import call
from audit import journal, jsontext
from audit.models import Entry


class Command(AgentsCommandGroup):
    help = "Lists, follows and controls runs. It works on the database, and needs no server."


def _list_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--status", metavar="STATUS", choices=get_args(Status), action="append", help="%(choices)s; may be repeated"
    )
    parser.add_argument("--liveness", choices=["ok", "lost"], help="whether the agent is in contact")
    parser.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's")
    parser.add_argument("--parent", metavar="RUN", type=non_blank, help="only those directly below this run")
    listing.add_paging(parser)


@Command.subcommand("list", "list runs, newest first", _list_arguments)
def _list(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = command.operator
    rows = access.visible_runs(stored_state(), caller).filter(listing.of_agent(caller, options["agent"], "agent"))
    deadlines.enforce(rows)
    if options["status"]:
        rows = rows.filter(status__in=options["status"])
    if options["liveness"]:
        rows = rows.filter(lost=options["liveness"] == "lost")
    if options["parent"]:
        rows = rows.filter(parent=ids.run_id(caller, options["parent"]))
    runs, cursor = listing.page(rows, "opened_at", options)
    if options["json"]:
        command.say(as_json(responses.Page(responses.runs(runs), cursor)))
        return
    command.say(table([("RUN", "STATUS", "AGENT", "OPENED", "INTENT"), *map(_run_row, runs)]) if runs else "No runs.")
    if cursor:
        command.note(listing.more(cursor))
    state = stored_state()
    for pause in (pause for holder in state.paused_holders() for pause in holder.pauses):
        command.note(pause_sentence(pause))


def _run_row(run: Run) -> tuple[str, ...]:
    return ids.short(run.id), ",".join(states(run)), run.agent, when(run.opened_at), clipped(run.declared.intent, 60)


_MOST_STEPS = 20
_MOST_CHARACTERS = 500


def _show_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=non_blank, help=ids.HELP)
    add_json(parser, "the run")


@Command.subcommand("show", "show where a run stands, its pauses and its latest steps", _show_arguments)
def _show(command: OperatorCommand, options: dict[str, Any]) -> None:
    _, found = read_run(command.operator, ids.run_id(command.operator, options["run"]))
    if options["json"]:
        command.say(as_json(responses.run(found)))
        return
    command.say(f"{standing(found)}\n\n{facts(_facts(found))}")
    latest, more = sizes.first_page(models.Step.objects.filter(run=found.id).order_by("-seq"), _MOST_STEPS)
    if latest:
        rows = [_step_row(step.record) for step in reversed(latest)]
        command.say("\n" + table([("STEP", "STATE", "APPROVAL", "CALL"), *rows]))
    if more:
        command.note(f"These are its latest {len(latest)} steps. `agentpause runs tail` goes further back.")


def _facts(run: Run) -> Iterator[tuple[str, str | None]]:
    yield "Run", run.id
    yield "Key", run.key
    yield "Intent", clipped(run.declared.intent, _MOST_CHARACTERS)
    yield "Agent", run.agent
    yield "Owner", run.owner
    yield "Parent", run.parent
    if run.children:
        yield "Below it", f"{run.children}, of which {run.open_children} open (agentpause runs list --parent RUN)"
    yield "Opened", when(run.opened_at)
    yield "Last contact", when(run.last_contact_at)
    yield "Plan", _brief(run.plan or None)
    yield "Next", _brief(run.next)
    yield "Result", _brief(run.result)
    if run.dormancy:
        yield "Asleep", clipped(run.dormancy.reason, _MOST_CHARACTERS)
    for pause in run.pauses:
        yield "Pause", pause_sentence(pause)
        # Only a run's own pause has its seq from this run's journal. For another, `resume` gives it.
        yield "To resume", how_to_resume(pause) if pause in run.own_pauses[-1:] else None
    if run.pauses and not run.stopped:
        yield "Not stopped", plain(why_not_stopped(run))


def _brief(value: Any) -> str | None:
    if value is None:
        return None
    return clipped(value if isinstance(value, str) else jsontext.dumps(masking.value(value)), _MOST_CHARACTERS)


def _step_row(step: Step) -> tuple[str, ...]:
    question = step.proposal.question
    asked = clipped(question.prompt, 160) if question else plain(call(step.tool or "", step.args))
    return clipped(step.key, 40), step.state, ids.short(step.approval or "-"), asked


def _tail_arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("run", metavar="RUN", nargs="?", type=non_blank, help=ids.HELP)
    which.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's")
    parser.add_argument(
        "--last",
        metavar="N",
        type=whole_number(0, 1_000_000),
        default=20,
        help="start this many entries back (%(default)s)",
    )
    parser.add_argument("--no-follow", action="store_true", help="print those, and wait for no more")
    add_json(parser, "each entry on a line, with its run's id")


@Command.subcommand("tail", "follow the journal of one run until it ends, or of all runs", _tail_arguments)
def _tail(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = command.operator
    run_id = options["run"] and ids.run_id(caller, options["run"])
    if run_id:
        entries = Entry.objects.filter(stream=f"run:{run_id}").order_by("-seq")
    else:
        of_agent = listing.of_agent(caller, options["agent"], "agent")
        entries = Entry.objects.filter(of_agent, stream__startswith="run:").order_by("-time", "-id")

    def is_over() -> bool:
        """Asked before the entries are read, so that the last of them are printed."""
        has_ended = bool(run_id) and not read_run(caller, run_id)[1].active
        return has_ended or options["no_follow"]

    last_round, arrivals = is_over(), tailing.Arrivals()
    earlier = set(entries.values_list("id", flat=True)[: options["last"]])
    _print(command, entries, sorted(earlier), options["json"])
    while not last_round:
        tailing.wait()
        last_round = is_over()
        _print(command, entries, [new for new in arrivals.take() if new not in earlier], options["json"])


def _print(command: OperatorCommand, entries: QuerySet[Entry], entry_ids: list[int], json: bool) -> None:
    for some in tailing.load(entries, entry_ids):
        command.say("\n".join(map(_json, some) if json else map(_sentence, timeline.lines(some))))


def _json(entry: Entry) -> str:
    return as_json({"run": entry.stream.removeprefix("run:"), **asdict(journal.Line.of(entry))})


def _sentence(line: timeline.Line) -> str:
    added = [(label, text) for label, text in (("Reason", line.reason), ("Instruction", line.instruction)) if text]
    said = " ".join([plain(line.sentence), *(f"{label}: “{clipped(text, 300)}”" for label, text in added)])
    return printable(f"{when(line.entry.time)}  {ids.short(line.run or '')}  {said}")


def add_target(parser: ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("run", metavar="RUN", nargs="?", type=non_blank, help=ids.HELP)
    target.add_argument("--agent", metavar="NAME", type=non_blank, help="this agent's runs, present and future")
    target.add_argument("--all", action="store_true", help="every agent")


def add_answer(parser: ArgumentParser) -> None:
    add_json(parser, "the run, or the pause of the agent or of all")


def _pause_arguments(parser: ArgumentParser) -> None:
    add_target(parser)
    add_fields(parser, control.Pause, but=("grace_seconds",))
    parser.add_argument(
        "--grace",
        metavar="DURATION",
        type=_grace_seconds,
        default=0,
        help="let a run go on to its next pause point, for this long; without it, its very next step stops",
    )
    identity.add_token_file(parser, stopping=True)
    add_answer(parser)


@Command.subcommand("pause", "pause a run and those below it, an agent, or every agent", _pause_arguments)
def _pause(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller = identity.stopper(command, options)
    order = {**fields_given(control.Pause, options), "grace_seconds": options["grace"]}
    if options["run"]:
        paused = control.Pause.execute(caller, ids.run_id(caller, options["run"]), order).record
        own = _placed(paused.own_pauses, grace_of(paused))
        command.say(as_json(responses.run(paused)) if options["json"] else "\n".join([standing(paused), *own]))
        return
    holder = PauseAgents.execute(caller, options["agent"], order).record
    said = "\n".join(_placed(holder.pauses, grace_end(holder.pauses, timezone.now())))
    command.say(as_json(responses.pause_state(holder)) if options["json"] else said)


def _grace_seconds(text: str) -> int:
    return 0 if text in ("0", "0s") else int(duration(text).total_seconds())


def _placed(pauses: tuple[Pause, ...], grace: datetime | None) -> list[str]:
    lines = [*map(pause_sentence, pauses)]
    if grace:
        lines.append(
            f"A run that declared pause points may act until {when(grace)}. To stop now, pause without --grace."
        )
    return [*lines, *(f"To resume: {how_to_resume(latest)}" for latest in pauses[-1:])]


def _resume_arguments(parser: ArgumentParser) -> None:
    add_target(parser)
    add_reason(parser)
    parser.add_argument(
        "--seq",
        metavar="N",
        type=whole_number(0, MAX_SEQ),
        help="says which pause you saw, so that a newer one is not lifted; leave it out to be shown the pause",
    )
    identity.add_token_file(parser)
    add_answer(parser)


@Command.subcommand(
    "resume", "lift the pause on a run, an agent or every agent; it takes your token", _resume_arguments
)
def _resume(command: OperatorCommand, options: dict[str, Any]) -> None:
    caller, state, name = identity.person(options), stored_state(), options["agent"]
    if options["run"]:
        seen = control.Resume.authorise(state, caller, ids.run_id(caller, options["run"]))
        resumed, lifted = control.Resume.execute(caller, seen.id, _request(seen.own_pauses, options))
        said = f"{_outcome(lifted, 'this run')}\n{standing(resumed)}"
        command.say(as_json(responses.run(resumed)) if options["json"] else said)
        return
    shown = ResumeAgents.authorise(state, caller, name).pauses
    holder, lifted = ResumeAgents.execute(caller, name, _request(shown, options))
    said = _outcome(lifted, f"the agent {name}" if name else "every agent")
    command.say(as_json(responses.pause_state(holder)) if options["json"] else said)


def _outcome(lifted: tuple[Pause, ...], what: str) -> str:
    if not lifted:
        return f"There was no pause on {what}."
    named = (f"  {pause_sentence(pause)}" for pause in lifted)
    return "\n".join([f"Lifted the pause{'s' * (len(lifted) > 1)} on {what}. Any other pause stands.", *named])


def _request(pauses: tuple[Pause, ...], options: dict[str, Any]) -> Any:
    if pauses and options["seq"] is None:
        which = "that pause" if len(pauses) == 1 else "those pauses"
        raise Invalid(
            "--seq", f"{'. '.join(map(pause_sentence, pauses))}. To lift {which}, add --seq {pauses[-1].seq}."
        )
    # With no pause to see, 0 lifts none that is placed meanwhile.
    return {"reason": options["reason"], "seq": options["seq"] or 0}


def standing(run: Run) -> str:
    return printable(f"Run {ids.short(run.id)} is {run.status}. {plain(status_sentence(run))}")


def pause_sentence(pause: Pause) -> str:
    kind, _, name = pause.source.partition(":")
    what = {"run": f"run {ids.short(name)}", "agent": f"the agent {name}", "portal": "every agent"}[kind]
    return printable(f"{pause.by.name} paused {what} at {when(pause.at)}: “{clipped(pause.reason, 500)}”")


def how_to_resume(pause: Pause) -> str:
    kind, _, name = pause.source.partition(":")
    target = {"run": ids.short(name), "agent": f"--agent {name}", "portal": "--all"}[kind]
    return f"agentpause runs resume {target} --seq {pause.seq} --reason TEXT"


def _add_subcommand(declared: type[RunCommand]) -> None:
    """What an agent may do to stop a run, the command line may too. The rest takes a person's token."""
    is_a_stop = declared.allowed.agents_above

    def add_arguments(parser: ArgumentParser) -> None:
        parser.add_argument("run", metavar="RUN", type=non_blank, help=ids.HELP)
        add_fields(parser, declared)
        identity.add_token_file(parser, stopping=is_a_stop)
        add_json(parser, "the answer")

    does = str(declared.__doc__).partition(".")[0]

    @Command.subcommand(declared.verb, does[0].lower() + does[1:], add_arguments)
    def run(command: OperatorCommand, options: dict[str, Any]) -> None:
        caller = identity.stopper(command, options) if is_a_stop else identity.person(options)
        done = declared.execute(caller, ids.run_id(caller, options["run"]), fields_given(declared, options))
        said = f"{standing(done.record)}\n{printable(declared.describe(done))}"
        command.say(as_json(declared.respond(done)) if options["json"] else said)


for _declared in RUN_COMMANDS.values():
    if _declared.verb not in Command.subcommands:
        _add_subcommand(_declared)
