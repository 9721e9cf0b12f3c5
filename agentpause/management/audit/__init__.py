"""The subcommands of `audit`."""

from collections.abc import Iterable

from django.core.management import CommandError

from agentpause.management.base import OperatorCommand
from agentpause.management.terminal import discard_output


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
        discard_output(binary)
        raise CommandError(f"The output is incomplete: {error.strerror or error}.") from None
