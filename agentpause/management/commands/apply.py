from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agentpause.management.arguments import add_reason
from agentpause.management.base import OperatorCommand
from agentpause.management.configfiles import apply_file
from agentpause.management.terminal import printable
from approvals import configfile
from approvals.domain.team.configuration import Change, warnings


class Command(OperatorCommand):
    help = "Creates or replaces the people and agents named in a file, all or nothing. Leaves others alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="YAML or JSON; - is standard input")
        parser.add_argument(
            "--dry-run", action="store_true", help="show a diff of what would change, and change nothing"
        )
        add_reason(parser, required=False)

    def handle(self, *args: Any, file: str, dry_run: bool, reason: str | None, **options: Any) -> None:
        applied = apply_file(self.operator, file, reason or f"Applied {printable(Path(file).name)}", dry_run=dry_run)
        for change in applied.changes:
            self.say(_describe(change, dry_run))
            for line in configfile.diff(change) if dry_run else ():
                self.say(f"  {line}")
        if not applied.changes:
            self.say("Nothing to change.")
        for name in applied.retired:
            self.note(
                f"Warning: {name} is retired, and stays so. Take it out of the file, or bring it back on its page."
            )
        for agent in applied.state.agents():
            for warning in warnings(applied.state, agent):
                self.note(f"Warning: {warning}")


def _describe(change: Change, dry_run: bool) -> str:
    if change.before is None:
        return f"{'Would create' if dry_run else 'Created'} {change.kind} {change.name}"
    fields = [f for f in change.after.__struct_fields__ if getattr(change.before, f) != getattr(change.after, f)]
    return f"{'Would change' if dry_run else 'Changed'} {change.kind} {change.name}: {', '.join(fields)}"
