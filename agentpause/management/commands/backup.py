import os
import sys
from argparse import ArgumentParser
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

from django.core.management import CommandError

from agentpause.backup import making
from agentpause.backup.format import BackupError
from agentpause.management.base import OperatorCommand, interruptible
from agentpause.management.terminal import when
from audit import keys


class Command(OperatorCommand):
    help = "Writes the portal's state to a file, while the portal runs too. `restore` reads it into either database."
    migrates = False  # a backup is what one takes before an upgrade

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="an earlier backup there is replaced; - is standard output")
        parser.add_argument("--without-key", action="store_true", help="leave out the log's signing key")

    def handle(self, *args: Any, file: str, without_key: bool, **options: Any) -> None:
        try:
            with interruptible("No backup was made."), _opened(file) as output:
                header = making.make(output, with_key=not without_key)
        except (BackupError, keys.CannotSign) as error:
            raise CommandError(f"{error} No backup was made.") from None
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror or error}. No backup was made.") from None
        key = (
            "It holds the log's signing key and people's credentials, so keep it secret."
            if header.signing_key
            else f"It holds people's credentials, so keep it secret. A restore also needs the key in {keys.source()}."
        )
        said = f"Backed up the portal as it was at {when(header.made_at)}.\n{key}"
        (self.note if file == "-" else self.say)(said)


def _opened(file: str) -> AbstractContextManager[IO[bytes]]:
    if file != "-":
        return making.replacing(Path(file))
    if sys.stdout.isatty():
        raise BackupError("A backup is not text. Send it to a file or a pipe.")
    # With a buffer of its own, so that a write that fails is not tried again as Python exits.
    return os.fdopen(os.dup(sys.stdout.fileno()), "wb")
