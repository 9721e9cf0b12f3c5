"""The subcommands of `audit`."""

import codecs
from collections.abc import Iterable, Iterator

from agentpause.management.base import OperatorCommand, incomplete_output
from approvals.admin.words.text import escape_hidden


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
