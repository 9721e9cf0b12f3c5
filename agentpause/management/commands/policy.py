from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management import CommandError

from agentpause.management.arguments import add_subcommand, add_subcommands, duration, whole_number
from agentpause.management.base import OperatorCommand
from agentpause.management.configfiles import apply_file
from agentpause.management.terminal import clipped, printable, when
from approvals import masking
from approvals.commands import trials
from approvals.domain.policy.trials import Difference
from approvals.domain.records import AgentSettings
from audit import jsontext

_MOST_STEPS = 1_000_000


class Command(OperatorCommand):
    help = "Tries a draft of the policy on what agents have asked for in the past. Changes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = add_subcommands(parser, "action")
        test = add_subcommand(actions, "test", "replay a config file's tools and policies over past steps")
        test.add_argument("file", metavar="FILE", help="a config file, as for `apply`; - is standard input")
        test.add_argument(
            "--since", metavar="DURATION", type=duration, default="30d", help="how far back to go (%(default)s)"
        )
        test.add_argument(
            "--show",
            metavar="N",
            type=whole_number(0, _MOST_STEPS),
            default=20,
            help="steps to list for each agent (%(default)s)",
        )
        test.add_argument("--check", action="store_true", help="exit 1 if any step would have gone differently")

    def handle(self, *args: Any, file: str, since: timedelta, show: int, check: bool, **options: Any) -> None:
        changes = apply_file(self.operator, file, "A test", dry_run=True).changes
        drafts = {
            change.name: change.after
            for change in changes
            if isinstance(change.before, AgentSettings)
            and isinstance(change.after, AgentSettings)
            and (change.before.policy, change.before.tools) != (change.after.policy, change.after.tools)
        }
        if not drafts:
            self.say("The file changes the tools and policy of no agent that the portal has.")
        differing = sum(self._replay(name, draft, since, show) for name, draft in drafts.items())
        if check and differing:
            raise CommandError(f"{differing} of the steps would have gone differently.")

    def _replay(self, name: str, draft: AgentSettings, period: timedelta, show: int) -> int:
        replay = trials.replay(self.operator, name, draft, period, most_steps=_MOST_STEPS, most_examples=show)
        differing = replay.changes.total()
        self.say(f"{name}: {differing} of {replay.steps} steps since {when(replay.since)} would change")
        for (now, then), count in replay.changes.most_common():
            self.say(
                f"  {count:>6}  {now} -> {then}{', with other approvers or another quorum' if now == then else ''}"
            )
        for difference in replay.examples:
            self.say(_example(difference))
        if show and differing > show:
            self.say(f"  and {differing - show} earlier. --show lists more.")
        return differing


def _example(difference: Difference) -> str:
    step = difference.step
    call = f"{step.tool} {jsontext.dumps(masking.value(step.proposal.args))}"
    shown = printable(clipped(call, 160))
    return f"  {when(step.proposed_at)}  run {step.run}  {shown}\n      {difference.now} -> {difference.draft}"
