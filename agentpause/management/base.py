"""What the commands share: who the journal says ran them, and how they end."""

import getpass
import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connections
from rest_framework.exceptions import ValidationError

from agentpause import database
from agentpause.management import terminal
from agentpause.management.arguments import add_subcommand, add_subcommands
from approvals import models
from approvals.access import Caller
from approvals.commands.fields import each_error
from approvals.domain import refusals
from approvals.selectors import responses
from audit import jsontext, keys
from audit.format import Actor

# As argparse does, a mistake in the command is 2. Any other failure is 1.
_EXIT_STATUS = {refusals.Invalid: 2, refusals.NotFound: 3, refusals.Forbidden: 4, refusals.Conflict: 5}
_WHERE_TO_LOOK = {
    refusals.NotFound(what).detail: f" `agentpause {command}` lists them."
    for what, command in {
        "run": "runs list",
        "approval": "approvals list --status any",
        "agent": "config",
        "person": "config",
        "token": "token list",
        "legal hold": "audit hold list",
    }.items()
}


class Refused(CommandError):
    def __init__(self, refusal: refusals.Refusal) -> None:
        status = next(status for kind, status in _EXIT_STATUS.items() if isinstance(refusal, kind))
        super().__init__(terminal.printable(refusal.detail) + _WHERE_TO_LOOK.get(refusal.detail, ""), returncode=status)
        self.refusal = refusal

    def as_json(self) -> str:
        """The problem that the REST API would answer with."""
        return terminal.ascii_json(jsontext.dumps(responses.refusal(self.refusal)))


class OperatorCommand(BaseCommand):
    migrates = True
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

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # A script that shortened a flag would break when another flag came to begin alike.
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def run_from_argv(self, argv: list[str]) -> None:
        self._called_from_command_line = True
        options = vars(self.create_parser(argv[0], argv[1]).parse_args(argv[2:]))
        try:
            if self.migrates:
                database.migrate_if_needed()
            self.execute(**options)
        except CommandError as error:
            if options["traceback"]:
                raise
            as_json = isinstance(error, Refused) and options.get("json") and error.as_json()
            self.note(as_json or "\n".join(map(terminal.printable, f"agentpause: {error}".split("\n"))))
            sys.exit(error.returncode)
        except BrokenPipeError:
            _discard_output()
            sys.exit(128 + signal.SIGPIPE)
        finally:
            connections.close_all()

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except refusals.Refusal as refusal:
            raise Refused(refusal) from None
        except ValidationError as error:  # from a command's serializer, each of whose fields has a flag of its name
            field, problem = next(each_error(error.detail))
            raise Refused(refusals.Invalid(f"--{field}", problem)) from None

    def say(self, text: str) -> None:
        try:
            self.stdout.write(text)
            self.stdout.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise incomplete_output(error) from None

    def note(self, text: str) -> None:
        """For the person, and not for a program that reads the output."""
        self.stderr.write(text, str)


Run = Callable[[OperatorCommand, dict[str, Any]], None]


class CommandGroup(OperatorCommand):
    """A command with subcommands, each of which is a function under `@Command.subcommand`."""

    subcommands: ClassVar[dict[str, tuple[str, Callable[[ArgumentParser], None] | None, Run]]]

    def __init_subclass__(cls) -> None:
        cls.subcommands = {}

    @classmethod
    def subcommand(
        cls, name: str, does: str, add_arguments: Callable[[ArgumentParser], None] | None = None
    ) -> Callable[[Run], Run]:
        def register(run: Run) -> Run:
            cls.subcommands[name] = does, add_arguments, run
            return run

        return register

    def add_arguments(self, parser: ArgumentParser) -> None:
        choices = add_subcommands(parser, "subcommand")
        for name, (does, add_arguments, _) in self.subcommands.items():
            its_parser = add_subcommand(choices, name, does)
            if add_arguments:
                add_arguments(its_parser)

    def handle(self, *args: Any, subcommand: str, **options: Any) -> None:
        self.subcommands[subcommand][2](self, options)


class AgentsCommandGroup(CommandGroup):
    """A mistaken home is a new one, where nothing waits and stopping every agent succeeds. That must not reassure."""

    def handle(self, *args: Any, **options: Any) -> None:
        if not (options["json"] or models.Agent.objects.exists()):
            self.note("This portal has no agents. If yours has, check AGENTPAUSE_HOME and AGENTPAUSE_DATABASE_URL.")
        super().handle(*args, **options)


def incomplete_output(error: OSError) -> CommandError:
    _discard_output()
    return CommandError(f"The output is incomplete: {error.strerror or error}.")


def _discard_output() -> None:
    """After a write has failed: what is left in the buffer would fail again as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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


def require_signing_key() -> None:
    """A node that could not seal the log must not start."""
    try:
        keys.signer()
    except keys.CannotSign as error:
        raise CommandError(error) from None
