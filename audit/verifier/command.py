"""`agentpause audit verify FILE`, which is also `python -m audit.verifier FILE`."""

import sys
from argparse import ArgumentParser
from contextlib import closing
from functools import partial

from audit.verifier import exports, kept, progress, receipts
from audit.verifier.chains import Chains
from audit.verifier.faults import Fault
from audit.verifier.history import extended
from audit.verifier.reading import Lines, opened

HELP = "check the database, or an export or a receipt with no database; exit 0 or 1"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="an export or a receipt, or - for standard input")
    parser.add_argument("--key", help="the verifier key that `audit key` printed, or a file that holds it")
    parser.add_argument(
        "--checkpoint", metavar="FILE", help="a checkpoint kept earlier, or the message that brought it"
    )
    parser.add_argument(
        "--checkpoint-key", metavar="KEY", help="the key of that checkpoint, if the log's has been replaced"
    )
    parser.add_argument("--without-payloads", action="store_true", help="for a FILE that was made with this flag")


def parser() -> ArgumentParser:
    made = ArgumentParser(prog="agentpause audit verify", description=f"{HELP.capitalize()}.")
    add_arguments(made)
    return made


def verify_file(
    file: str,
    key: str | None,
    checkpoint: str | None = None,
    without_payloads: bool = False,
    checkpoint_key: str | None = None,
) -> str:
    """Returns what was proved, or raises a Fault."""
    if key is None:
        raise Fault("Checking a file needs --key: the verifier key, from a source that you trust.")
    trusted = kept.key(key)
    earlier = (
        []
        if checkpoint is None
        else kept.checkpoints(checkpoint, kept.key(checkpoint_key) if checkpoint_key else trusted)
    )
    with (
        opened(file) as text,
        closing(Chains(without_payloads=without_payloads)) as chains,
        progress.on_terminal() as show,
    ):
        lines = Lines(text, partial(show, "lines"))
        first = lines.read()
        if first and "receipt" in first:
            proved = receipts.check(first, lines, chains, trusted, earlier)
        else:
            proved = exports.check(first, lines, chains, trusted, earlier)
    return "\n".join([f"OK. {proved}", *chains.absences(), extended(earlier)])


def main(arguments: list[str]) -> int:
    options = (usage := parser()).parse_args(arguments)
    if options.file is None:
        usage.error("name the FILE to check")
    try:
        verdict, stream, status = verify_file(**vars(options)), sys.stdout, 0
    except Fault as fault:
        verdict, stream, status = f"FAILED. {fault}", sys.stderr, 1
    stream.buffer.write(f"{verdict}\n".encode(errors="backslashreplace"))
    return status
