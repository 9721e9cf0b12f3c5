import shutil
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.management import CommandError

from agentpause.backup import restoring
from agentpause.backup.format import BackupError
from agentpause.management.base import OperatorCommand, interruptible
from agentpause.management.terminal import printable, when
from approvals.domain.evidence.restores import Precautions
from audit import keys
from audit.keys import CannotSign
from audit.verifier import progress

_NOTHING = "Nothing was restored."


class Command(OperatorCommand):
    help = "Fills a new home, or an empty PostgreSQL database, from a backup. Every agent starts paused."
    migrates = False  # it makes the tables as they were at the backup

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="from `agentpause backup`; - is standard input")
        parser.add_argument(
            "--move",
            action="store_true",
            help="the portal was stopped before the backup and has not run since, so keep its approvals and grants",
        )
        parser.add_argument(
            "--new-key",
            action="store_true",
            help="the backup's signing key is lost or has leaked, so go on with this node's other one",
        )

    def handle(self, *args: Any, file: str, move: bool, new_key: bool, **options: Any) -> None:
        try:
            with interruptible(_NOTHING), _opened(file) as backup, progress.on_terminal() as show:
                restored, precautions, lost = restoring.restore(
                    self.operator, backup, show, moved=move, new_key=new_key
                )
        except (BackupError, CannotSign) as error:
            raise CommandError(f"{printable(str(error))} {_NOTHING}") from None
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror or error}. {_NOTHING}") from None
        self.say(f"Restored the portal as it was at {when(restored.backed_up_at)}.")
        self.say(f"Its log verifies. Entries: {restored.entries}. Open runs: {precautions.runs}.")
        if not move:
            self.say(_warning(precautions))
        if lost is not None:
            self.say(_lost_key(lost))
        self.say("Every agent is paused, until an administrator resumes them.")


def _lost_key(to_set_again: list[str]) -> str:
    lines = [
        "The backup's signing key was not here, so nothing vouches for the backup, and the log has a new key.",
        f"Give auditors {keys.pinned()}, and keep a copy of {keys.source()}.",
        "If you do have the old key, put it in a new home as signing-key, and restore there instead.",
        "These were encrypted under the old key, and must be set again:" if to_set_again else "No secret was lost.",
    ]
    return "\n".join([*lines, *(f"  {printable(what)}" for what in to_set_again)])


def _warning(taken: Precautions) -> str:
    lines = [
        "All that came later is forgotten, so these no longer stand:",
        f"  approvals not yet used: {taken.approvals}",
        f"  standing grants: {taken.grants}",
        f"  open prohibited interruptions: {taken.interruptions}",
    ]
    if taken.legal_hold:
        lines.append(f"Nothing is erased until you lift legal hold {taken.legal_hold}.")
    lines.append("A step that may have run since asks a person, until its agent's owner has reconciled the gap.")
    lines.append("Tokens and people removed since are back. Before you serve, apply your config file and revoke those.")
    return "\n".join([*lines, "Then sign in: every page links to what is left to do."])


@contextmanager
def _opened(file: str) -> Iterator[IO[bytes]]:
    """A backup is checked whole before it is used, so one from a pipe is kept meanwhile."""
    with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as given:
        if given.seekable():
            yield given
            return
        with tempfile.TemporaryFile(dir=settings.AGENTPAUSE_HOME) as copy:
            shutil.copyfileobj(given, copy)
            yield copy
