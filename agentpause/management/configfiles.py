"""What the commands that take a config file share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.management import CommandError

from approvals import configfile
from approvals.access import Caller
from approvals.commands import configuration
from approvals.domain.refusals import Invalid


@contextmanager
def reading(file: str) -> Iterator[bytes]:
    """The file's content. A mistake that is found in it ends the command."""
    try:
        content = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
    try:
        yield content
    except configfile.ConfigError as error:
        raise CommandError(f"{file}, {error} Nothing was changed.") from None


def apply_file(caller: Caller, file: str, reason: str, *, dry_run: bool) -> configuration.Applied:
    with reading(file) as content:
        parsed = configfile.read(content)
        try:
            return configuration.apply(caller, parsed.configuration, reason, dry_run=dry_run)
        except Invalid as refusal:
            raise parsed.locate(refusal) from None
