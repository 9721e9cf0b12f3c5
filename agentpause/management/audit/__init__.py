"""The subcommands of `audit`. Each module here is one, with `HELP`, `add_arguments` and `run`."""

from collections.abc import Iterable

from agentpause.management.base import OperatorCommand


def write_out(command: OperatorCommand, chunks: Iterable[bytes]) -> None:
    """Print UTF-8 as it is, whatever the locale."""
    binary = getattr(command.stdout, "buffer", None)
    for chunk in chunks:
        if binary:
            binary.write(chunk)
        else:
            command.stdout.write(chunk.decode(), ending="")
    command.stdout.flush()
