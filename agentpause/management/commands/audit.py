"""`agentpause audit`."""

import codecs
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from agentpause.management.arguments import add_reason, add_subcommand, add_subcommands, non_blank, reason_of
from agentpause.management.base import CommandGroup, OperatorCommand, incomplete_output, interruptible
from agentpause.management.terminal import table, when
from approvals.commands import erasure, evidence, packs, report, restores, rotation, verification
from approvals.domain.records import PORTAL_STREAM
from approvals.domain.refusals import Invalid
from approvals.models.store import stored_state
from approvals.selectors import ids
from approvals.text.html import escape_hidden
from audit import inspection, keys
from audit.keys import CannotSign
from audit.models import Entry
from audit.verifier import kept, progress
from audit.verifier.command import HELP, add_arguments, kept_checkpoints, stamps_for, verify_file
from audit.verifier.faults import Fault, NotExtended
from audit.verifier.history import extended
from audit.verifier.notes import Checkpoint

_WHEN = "a date such as 2027-01-31, or a time such as 2027-01-31T14:30; in the portal's zone unless it names one"


class Command(CommandGroup):
    help = "Exports and verifies the log, reports on it, and erases runs or keeps them from being erased."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            super().handle(*args, **options)
        except (CannotSign, Fault) as error:
            raise CommandError(error) from None
        except Entry.DoesNotExist:
            raise CommandError("An entry is missing from the log. `agentpause audit verify` says which.") from None


@Command.subcommand("key", "print the verifier key, with which anyone can check the log, and any handovers since")
def _key(command: OperatorCommand, options: dict[str, Any]) -> None:
    command.say(evidence.verifier_key(command.operator))


def _rotation_arguments(parser: ArgumentParser) -> None:
    leak = "trust the keys so far only up to this checkpoint: a file that holds it, or its number of entries"
    parser.add_argument("--leaked-after", metavar="CHECKPOINT", type=non_blank, help=leak)
    add_reason(parser, required=False)


@Command.subcommand("rotate-key", "sign the log with a new key, for which the old one vouches", _rotation_arguments)
def _rotate_key(command: OperatorCommand, options: dict[str, Any]) -> None:
    last: Checkpoint | int | None = None
    if given := options["leaked_after"]:
        is_number = given.strip().isdecimal() and len(given) < 20
        last = int(given) if is_number else max(_kept(command, given))
    rotated = rotation.rotate(command.operator, reason_of(options), last)
    command.say(f"The log is now signed by {rotated.key}")
    if last is None:
        command.say(f"Every node follows by itself. {keys.source()} is unchanged, and auditors keep the key they have.")
    else:
        command.say(
            f"The keys before it are trusted for the first {rotated.leaked_after} entries only. Now:\n"
            f"  1. Keep a new copy of {keys.source()}, give it to every other node, and take a backup.\n"
            "  2. Give auditors what `agentpause audit key` prints. Until then, a forged file can pass for them.\n"
            "  3. If a backup or the database leaked too, replace destinations' secrets and authenticator apps."
        )


def _kept(command: OperatorCommand, file: str) -> list[Checkpoint]:
    return kept.checkpoints(file, kept.key(evidence.verifier_key(command.operator)))


@Command.subcommand("checkpoint", "seal the log and print its signed checkpoint, to be kept elsewhere")
def _checkpoint(command: OperatorCommand, options: dict[str, Any]) -> None:
    write_out(command, [evidence.checkpoint(command.operator).encode()])


def _export_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--without-payloads", action="store_true", help="leave out the data of every entry")


@Command.subcommand("export", "seal the log and print all of it as JSON Lines", _export_arguments)
def _export(command: OperatorCommand, options: dict[str, Any]) -> None:
    write_out(command, evidence.export(command.operator, payloads=not options["without_payloads"]))


def _receipt_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=non_blank, help=ids.HELP)
    parser.add_argument("--checkpoint", metavar="FILE", help="also prove that the log extends this kept checkpoint")
    parser.add_argument("--without-payloads", action="store_true", help="leave out the data of every entry")


@Command.subcommand("receipt", "print one run's entries, each with the proof that it is in the log", _receipt_arguments)
def _receipt(command: OperatorCommand, options: dict[str, Any]) -> None:
    sizes = []
    if options["checkpoint"] is not None:
        sizes = [earlier.size for earlier in _kept(command, options["checkpoint"])]
    run_id, payloads = ids.logged_run_id(options["run"]), not options["without_payloads"]
    write_out(command, evidence.receipt(command.operator, run_id, payloads=payloads, extending=sizes))


def _add_period(parser: ArgumentParser, *, required: bool) -> None:
    parser.add_argument("--from", metavar="WHEN", type=non_blank, required=required, help=_WHEN)
    parser.add_argument("--to", metavar="WHEN", type=non_blank, help="the same; a date includes that day")


@contextmanager
def _naming_flags() -> Iterator[None]:
    """A refusal names the flag in place of the field."""
    try:
        yield
    except Invalid as refusal:
        raise Invalid(f"--{refusal.field}", refusal.problem) from None


def _pack_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the ZIP file to make; - is standard output")
    _add_period(parser, required=True)
    parser.add_argument("--agent", metavar="NAME", type=non_blank, action="append", help="only these; repeat the flag")
    parser.add_argument("--sample", metavar="N", help="also draw this many of its actions")
    parser.add_argument("--seed", metavar="TEXT", help="any text; the same one draws the same sample")


@Command.subcommand("pack", "write a period's report, with the proof that nothing is missing", _pack_arguments)
def _pack(command: OperatorCommand, options: dict[str, Any]) -> None:
    file, typed = options["file"], [options[name] or "" for name in ("from", "to", "agent", "sample", "seed")]
    with _naming_flags():
        chosen = packs.selection(*typed)
    if file == "-" and sys.stdout.isatty():
        raise Invalid("FILE", "A pack is not text. Name a file, or send it to a pipe.")
    with interruptible("No pack was made."), progress.on_terminal("Packed") as show:

        def pieces() -> Iterator[bytes]:
            yield from _readable(packs.pack(command.operator, chosen, show), "pack")

        write_out(command, pieces()) if file == "-" else _save(Path(file), pieces())
    if file != "-":
        command.say(f"Wrote {file}. Its report is report.html. To check it: agentpause audit verify {file} --key KEY")


def _save(path: Path, pieces: Iterable[bytes]) -> None:
    """As a new file, for its owner only."""
    try:
        file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
        try:
            with file:
                file.writelines(pieces)
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror or error}. No pack was made.") from None


@Command.subcommand("verify", HELP, add_arguments)
def _verify(command: OperatorCommand, options: dict[str, Any]) -> None:
    if options["file"] is None and options["without_payloads"]:
        raise CommandError("--without-payloads is for a FILE. In the database, every payload is checked.")
    if options["file"] is None and (options["sample"] or options["seed"]):
        raise CommandError("--sample and --seed are for a pack.")
    try:
        verdict = _database(options) if options["file"] is None else verify_file(**options)
    except Fault as fault:
        raise CommandError(f"FAILED. {fault}") from None
    command.say(verdict)


def _database(options: dict[str, Any]) -> str:
    given = options["key"]
    trusted = inspection.trusted_key(None if given is None else kept.key(given))
    earlier = kept_checkpoints(trusted, options)
    with progress.on_terminal() as show, closing(stamps_for(options)) as stamps:
        try:
            counts = verification.check(trusted, earlier, show, stamps)
        except NotExtended as fault:
            if restores.note_lost_checkpoint():
                raise Fault(f"{fault} Every agent is now paused, as after a restore.") from None
            raise
        stamped, key = stamps.finish(), trusted.keys[-1]
    lines = [
        f"OK. The database holds the {counts.sealed} entries that {key.name} signed, and its rows agree with them."
    ]
    if counts.unsealed:
        lines.append(f"{counts.unsealed} more are not sealed yet. They chain to the others, but nothing signs them.")
    lines += [*counts.absences, *trusted.history(), *stamped]
    if given is None and keys.held() is None:
        lines.append("The key came from the database itself. --key gives one that you trust.")
    return "\n".join([*lines, extended(earlier, stamps)])


def _report_arguments(parser: ArgumentParser) -> None:
    _add_period(parser, required=False)
    parser.add_argument("--agent", metavar="NAME", type=non_blank, help="only this agent's actions")


@Command.subcommand(
    "report",
    "print a CSV row for each action that an agent asked to take, with who decided and the outcome",
    _report_arguments,
)
def _report(command: OperatorCommand, options: dict[str, Any]) -> None:
    given = {name: options[name] for name in ("from", "to", "agent") if options[name]}
    with _naming_flags():
        write_out(command, _readable(report.report(command.operator, given), "report"))


def _readable(lines: Iterator[bytes], what: str) -> Iterator[bytes]:
    try:
        with verification.reading("The log"):
            yield from lines
    except Fault as fault:
        raise Fault(f"The {what} is incomplete, and `agentpause audit verify` says more. {fault}") from None


def _erase_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=non_blank, help="its whole id; with --dry-run, the start will do")
    add_reason(parser, required=False)
    parser.add_argument("--dry-run", action="store_true", help="say what would be erased, and erase nothing")


@Command.subcommand(
    "erase",
    "erase the data of an ended run and of the runs under it, for good; the log still verifies, and keeps the reason",
    _erase_arguments,
)
def _erase(command: OperatorCommand, options: dict[str, Any]) -> None:
    run_id, dry_run = ids.logged_run_id(options["run"]), options["dry_run"]
    if not (dry_run or options["run"].lower().endswith(run_id)):
        raise Invalid("run", f"An erasure cannot be undone, so give the whole id: {run_id}")
    erased = erasure.erase(command.operator, run_id, reason_of(options), dry_run=dry_run)
    for member in erased:
        command.say(f"{'Would erase' if dry_run else 'Erased'} run {member}")
    if not erased:
        command.say(f"Run {run_id} was erased already.")


def _hold_arguments(parser: ArgumentParser) -> None:
    actions = add_subcommands(parser, "action")
    place = add_subcommand(actions, "place", "keep runs from being erased, by hand or by retention")
    subject = place.add_mutually_exclusive_group(required=True)
    subject.add_argument("--run", metavar="RUN", type=non_blank, help="this run, with those above and below it")
    subject.add_argument("--agent", metavar="NAME", type=non_blank, help="this agent's runs, present and future")
    subject.add_argument("--all", action="store_true", help="every run")
    add_subcommand(actions, "list", "list the holds in force")
    lift = add_subcommand(actions, "lift", "end a hold")
    lift.add_argument("hold", metavar="ID", type=non_blank, help="its id from `audit hold list`")
    for action in (place, lift):
        add_reason(action)


@Command.subcommand("hold", "place, list and lift legal holds, which keep runs from being erased", _hold_arguments)
def _hold(command: OperatorCommand, options: dict[str, Any]) -> None:
    if options["action"] == "place":
        hold = erasure.place_hold(command.operator, _subject(options), options["reason"])
        command.say(f"Placed legal hold {hold.id}")
    elif options["action"] == "lift":
        erasure.lift_hold(command.operator, options["hold"], options["reason"])
        command.say(f"Lifted legal hold {options['hold']}")
    else:
        rows = [(hold.id, when(hold.placed_at), hold.subject, hold.reason) for hold in stored_state().legal_holds()]
        command.say(table(rows) or "No legal hold is in force.")


def _subject(options: dict[str, Any]) -> str:
    if options["run"]:
        return f"run:{ids.logged_run_id(options['run'])}"
    return f"agent:{options['agent']}" if options["agent"] else PORTAL_STREAM


def write_out(command: OperatorCommand, chunks: Iterable[bytes]) -> None:
    """Print UTF-8 as it is, whatever the locale. Evidence that is cut short is an error, even by a closed pipe."""
    binary = getattr(command.stdout, "buffer", None)
    if binary is None:
        command.stdout.write(b"".join(chunks).decode(), ending="")
        return
    if binary.isatty():
        chunks = _for_a_terminal(chunks)
    try:
        binary.writelines(chunks)
        binary.flush()
    except OSError as error:
        raise incomplete_output(error) from None


def _for_a_terminal(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """It would obey what agents wrote. JSON means the same with these escapes, so an export still verifies."""
    for text in codecs.iterdecode(chunks, "utf-8-sig"):
        yield escape_hidden(text.replace("\r\n", "\n")).encode()
