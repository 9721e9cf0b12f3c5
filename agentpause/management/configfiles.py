"""What the commands that take a config file share."""

import sys
from pathlib import Path

from django.core.management import CommandError

from approvals import configfile
from approvals.access import Caller
from approvals.commands import configuration
from approvals.domain.refusals import Invalid


def apply_file(caller: Caller, file: str, reason: str, *, dry_run: bool) -> configuration.Applied:
    try:
        parsed = configfile.read(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
        try:
            return configuration.apply(caller, parsed.configuration, reason, dry_run=dry_run)
        except Invalid as refusal:
            raise parsed.locate(refusal) from None
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
    except configfile.ConfigError as error:
        raise CommandError(f"{file}, {error} Nothing was changed.") from None
