"""The subcommands of `audit`. Each module here is one, with `HELP`, `add_arguments` and `run`."""

import os
from collections.abc import Iterable

from django.core.management import CommandError

from agentpause.management.base import OperatorCommand


def write_out(command: OperatorCommand, chunks: Iterable[bytes]) -> None:
    """Print UTF-8 as it is, whatever the locale."""
    binary = getattr(command.stdout, "buffer", None)
    if binary is None:
        command.stdout.write(b"".join(chunks).decode(), ending="")
        return
    try:
        binary.writelines(chunks)
        binary.flush()
    except OSError as error:
        # What is left in the buffer would fail again as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), binary.fileno())
        raise CommandError(f"The output is incomplete: {error.strerror or error}.") from None
