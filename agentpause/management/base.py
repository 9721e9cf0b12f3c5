"""What the commands share: who the journal says ran them, and how a refusal reads."""

import getpass
import signal
from argparse import ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError

from approvals.access import Caller
from approvals.configfile import durations
from approvals.contract.refusals import Refusal
from audit.format import Actor


class OperatorCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    @property
    def operator(self) -> Caller:
        try:
            return Caller(Actor("system", f"command line ({getpass.getuser()[:100]})"))
        except (KeyError, OSError):  # a container's user may have no name
            return Caller(Actor("system", "command line"))

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def duration(flag: str, text: str) -> timedelta:
    try:
        return timedelta(seconds=durations.seconds(text))
    except ValueError as error:
        raise CommandError(f"{flag}: {error}") from None


def printable(text: str) -> str:
    """An agent's words, with nothing in them that a terminal would obey."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def non_blank(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("it must not be blank")
    return text.strip()


@contextmanager
def interruptible(outcome: str) -> Iterator[None]:
    """Ctrl-C and SIGTERM unwind the command, so that it clears up after itself."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        raise CommandError(f"Interrupted. {outcome}") from None
    finally:
        signal.signal(signal.SIGTERM, usual)
