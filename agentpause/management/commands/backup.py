import os
import sys
from argparse import ArgumentParser
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

from django.core.management import CommandError

from agentpause.backup import making, tables
from agentpause.backup.format import BackupError, Header
from agentpause.management.base import OperatorCommand, interruptible
from agentpause.management.terminal import when
from audit import keys


class Command(OperatorCommand):
    help = "Writes the portal's state to a file, while the portal runs too. `restore` reads it into either database."
    migrates = False  # a backup is what one takes before an upgrade

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="an earlier backup there is replaced; - is standard output")
        key = parser.add_mutually_exclusive_group()
        key.add_argument("--with-key", action="store_true", help="put in the signing key, which also opens its secrets")
        key.add_argument("--without-key", action="store_true", help="leave it out, which is the default")

    def handle(self, *args: Any, file: str, with_key: bool, **options: Any) -> None:
        try:
            with interruptible("No backup was made."), _opened(file) as output:
                header = making.make(output, with_key=with_key)
        except (BackupError, keys.CannotSign) as error:
            raise CommandError(f"{error} No backup was made.") from None
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror or error}. No backup was made.") from None
        said = f"Backed up the portal as it was at {when(header.made_at)}.\n{_advice(header)}"
        (self.note if file == "-" else self.say)(said)


def _advice(header: Header) -> str:
    if header.signing_key:
        return "It holds the signing key, so its reader can sign the log and open people's credentials. Keep it secret."
    apart = f"Keep a copy of {keys.source()} apart from it. Without that, a restore starts a new key."
    if tables.has_encrypted_secrets(header.migrations):
        return apart
    return f"{apart}\nThe database is not upgraded yet, so the backup holds people's credentials in the clear."


def _opened(file: str) -> AbstractContextManager[IO[bytes]]:
    if file != "-":
        return making.replacing(Path(file))
    if sys.stdout.isatty():
        raise BackupError("A backup is not text. Send it to a file or a pipe.")
    # With a buffer of its own, so that a write that fails is not tried again as Python exits.
    return os.fdopen(os.dup(sys.stdout.fileno()), "wb")
