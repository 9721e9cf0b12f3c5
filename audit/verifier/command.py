"""`agentpause audit verify FILE`, which is also `python -m audit.verifier FILE`."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from audit.verifier import exports, kept, progress, receipts
from audit.verifier.chains import Chains
from audit.verifier.faults import Fault
from audit.verifier.history import extended
from audit.verifier.keyring import Keyring
from audit.verifier.notes import Checkpoint
from audit.verifier.packs import checking
from audit.verifier.packs.selection import MOST_SAMPLED
from audit.verifier.reading import Lines, as_text, binary
from audit.verifier.stamps import USUAL_HOURS, Stamps
from audit.verifier.trust import Trust

HELP = "check the database, or a pack, an export or a receipt with no database; exit 0 or 1"
_ZIP = b"PK"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a pack, an export or a receipt, or - for standard input")
    add("--key", help="the verifier key that `audit key` printed, or a file that holds it")
    add("--checkpoint", metavar="FILE", help="a checkpoint kept earlier, or the message that brought it")
    add("--checkpoint-key", metavar="KEY", help="the key of that checkpoint, if the log's has been replaced")
    add("--without-payloads", action="store_true", help="for a FILE that was made with this flag")
    add("--authority", metavar="FILE", help="require time stamps under one of these root certificates, in PEM")
    within = f"how long an entry may have waited for its stamp; by default {USUAL_HOURS}"
    add("--stamped-within", metavar="HOURS", type=partial(_number, 10**6), help=within)
    add("--stamped-since", metavar="WHEN", type=_moment, help="earlier entries need no stamp; UTC unless it has a zone")
    add("--sample", metavar="N", type=partial(_number, MOST_SAMPLED), help="also print this many of a pack's actions")
    add("--seed", metavar="TEXT", type=str.strip, help="any text; the same one draws the same sample")


def _number(most: int, text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 10 and 0 < int(text) <= most):
        raise ArgumentTypeError(f"it must be a whole number from 1 to {most}")
    return int(text)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ArgumentTypeError("it must be a date such as 2027-01-31, or a time such as 2027-01-31T14:30") from None


def parser() -> ArgumentParser:
    made = ArgumentParser(prog="agentpause audit verify", description=f"{HELP.capitalize()}.")
    add_arguments(made)
    return made


def kept_checkpoints(keys: Keyring, options: dict[str, Any], *, more_keys_to_come: bool = False) -> list[Checkpoint]:
    if options.get("checkpoint") is None:
        return []
    if options.get("checkpoint_key"):
        return kept.checkpoints(options["checkpoint"], kept.key(options["checkpoint_key"]))
    return kept.checkpoints(options["checkpoint"], keys, more_keys_to_come=more_keys_to_come)


def stamps_for(options: dict[str, Any]) -> Stamps:
    return Stamps(*map(options.get, ("authority", "stamped_within", "stamped_since")))


def verify_file(file: str, key: str | None, **options: Any) -> str:
    """`options` are the other arguments. Returns what was proved, or raises a Fault."""
    if key is None:
        raise Fault("Checking a file needs --key: the verifier key, from a source that you trust.")
    keys, sample, seed = kept.key(key), options.get("sample"), options.get("seed")
    if bool(sample) != bool(seed):
        raise Fault("--sample and --seed go together.")
    earlier = kept_checkpoints(keys, options, more_keys_to_come=True)
    with ExitStack() as stack:
        trust = Trust(keys, earlier, stack.enter_context(closing(stamps_for(options))))
        show = stack.enter_context(progress.on_terminal())
        is_folder = file != "-" and Path(file).is_dir()
        given = None if is_folder else stack.enter_context(binary(file))
        if given is None or given.peek(2)[:2] == _ZIP:
            files = stack.enter_context(checking.in_zip(given)) if given else checking.in_folder(Path(file))
            said, drawn = checking.check(files, trust, show, sample, seed)
        elif sample:
            raise Fault("--sample is for a pack.")
        else:
            chains = stack.enter_context(closing(Chains(without_payloads=bool(options.get("without_payloads")))))
            said, drawn = [_check(Lines(as_text(given), partial(show, "lines")), chains, trust), *chains.absences()], []
        return "OK. " + "\n".join(
            [*said, *keys.history(), *trust.stamps.finish(), extended(earlier, trust.stamps), *drawn]
        )


def _check(lines: Lines, chains: Chains, trust: Trust) -> str:
    first = lines.read()
    if first and "receipt" in first:
        return receipts.check(first, lines, chains, trust)
    if first and "pack" in first:
        raise Fault("These are a pack's proofs. Name the pack, or the folder that holds all of its files.")
    note = exports.check(first, lines, lambda line: chains.add(*lines.entry(line)), chains.finish, trust)
    return f"The export holds the {note.split()[1]} entries that {trust.keys.signer(note)} signed."


def main(arguments: list[str]) -> int:
    options = (usage := parser()).parse_args(arguments)
    if options.file is None:
        usage.error("name the FILE to check")
    try:
        verdict, stream, status = verify_file(**vars(options)), sys.stdout, 0
    except Fault as fault:
        verdict, stream, status = f"FAILED. {fault}", sys.stderr, 1
    except OSError as error:  # in a pack's folder
        verdict, stream, status = f"FAILED. Cannot read {error.filename}: {error.strerror}.", sys.stderr, 1
    stream.buffer.write(f"{verdict}\n".encode(errors="backslashreplace"))
    return status
