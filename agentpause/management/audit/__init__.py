"""The subcommands of `audit`."""

from collections.abc import Iterable

from agentpause.management.base import OperatorCommand, incomplete_output


def write_out(command: OperatorCommand, chunks: Iterable[bytes]) -> None:
    """Print UTF-8 as it is, whatever the locale. Evidence that is cut short is an error, even by a closed pipe."""
    binary = getattr(command.stdout, "buffer", None)
    if binary is None:
        command.stdout.write(b"".join(chunks).decode(), ending="")
        return
    try:
        binary.writelines(chunks)
        binary.flush()
    except OSError as error:
        raise incomplete_output(error) from None
