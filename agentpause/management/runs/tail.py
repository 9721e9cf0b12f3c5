from argparse import ArgumentParser
from typing import Any

from django.db.models import QuerySet
from msgspec.structs import asdict

from agentpause.management import ids, listing, tailing
from agentpause.management.arguments import add_json, non_blank, whole_number
from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import as_json, clipped, printable, when
from approvals.actions.reads import read_run
from approvals.admin.words import timeline
from approvals.admin.words.text import plain
from audit import journal
from audit.models import Entry

HELP = "follow the journal of one run until it ends, or of all runs"


def add_arguments(parser: ArgumentParser) -> None:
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


def run(command: OperatorCommand, options: dict[str, Any]) -> None:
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
