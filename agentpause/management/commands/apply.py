import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from agentpause.management.base import OperatorCommand
from approvals import configfile, models
from approvals.actions import configuration
from approvals.contract.configuration import Change
from approvals.contract.refusals import Invalid


class Command(OperatorCommand):
    help = "Creates or replaces the people and agents named in a file, all or nothing. Leaves others alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="YAML or JSON; - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")
        parser.add_argument("--reason", default="", help="why, for the journal")

    def handle(self, *args: Any, file: str, dry_run: bool, reason: str, **options: Any) -> None:
        try:
            changes = self._apply(file, reason.strip() or f"Applied {Path(file).name}", dry_run)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
        except configfile.ConfigError as error:
            raise CommandError(f"{file}, {error} Nothing was changed.") from None
        for change in changes:
            self.say(_describe(change, dry_run))
        if not changes:
            self.say("Nothing to change.")
        for agent in models.Agent.objects.filter(owner__is_active=False):
            self.stderr.write(f"Warning: {agent.record.owner} is not active, and still owns the agent {agent.name}.")

    def _apply(self, file: str, reason: str, dry_run: bool) -> list[Change]:
        parsed = configfile.read(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
        try:
            return configuration.apply(self.operator, parsed.configuration, reason, dry_run=dry_run)
        except Invalid as refusal:
            raise parsed.locate(refusal) from None


def _describe(change: Change, dry_run: bool) -> str:
    if change.before is None:
        return f"{'Would create' if dry_run else 'Created'} {change.kind} {change.name}"
    fields = [f for f in change.after.__struct_fields__ if getattr(change.before, f) != getattr(change.after, f)]
    return f"{'Would change' if dry_run else 'Changed'} {change.kind} {change.name}: {', '.join(fields)}"
