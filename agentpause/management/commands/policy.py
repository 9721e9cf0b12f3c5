from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management import CommandError

from agentpause.management.arguments import duration, whole_number
from agentpause.management.base import CommandGroup, OperatorCommand
from agentpause.management.configfiles import apply_file, reading
from agentpause.management.terminal import clipped, printable, when
from approvals import configfile, masking
from approvals.commands import trials
from approvals.configfile import cases, claude
from approvals.configfile.writer import write_policy
from approvals.domain.policy.trials import Difference, Rehearsal
from approvals.domain.records import AgentSettings
from approvals.domain.refusals import Invalid
from approvals.domain.team.configuration import check_policy
from audit import jsontext

_MOST_STEPS = 1_000_000


class Command(CommandGroup):
    help = "Tries a draft of the policy, or makes one from a coding agent's settings. Changes nothing."


def _test_arguments(test: ArgumentParser) -> None:
    test.add_argument("file", metavar="FILE", help="a config file, as for `apply`; - is standard input")
    test.add_argument("--cases", metavar="FILE", help="judge these calls instead, and exit 1 if a verdict is wrong")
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


@Command.subcommand("test", "try a config file's policies on past steps, or on your own cases", _test_arguments)
def test(command: OperatorCommand, options: dict[str, Any]) -> None:
    if options["cases"]:
        _judge_cases(command, options["file"], options["cases"])
        return
    drafts = {
        change.name: change.after
        for change in apply_file(command.operator, options["file"], "A test", dry_run=True).changes
        if isinstance(change.before, AgentSettings)
        and isinstance(change.after, AgentSettings)
        and (change.before.policy, change.before.tools) != (change.after.policy, change.after.tools)
    }
    if not drafts:
        command.say("The file changes the tools and policy of no agent that the portal has.")
    differing = sum(_replay(command, name, draft, options["since"], options["show"]) for name, draft in drafts.items())
    if options["check"] and differing:
        raise CommandError(f"{differing} of the steps would have gone differently.")


def _import_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="such as .claude/settings.json; - is standard input")


@Command.subcommand(
    "import", "print Claude Code's permissions as rules, and exit 1 if any is left out", _import_arguments
)
def import_permissions(command: OperatorCommand, options: dict[str, Any]) -> None:
    with reading(options["file"]) as content:
        policy, left_out = claude.read(content)
    command.say(write_policy(policy).rstrip())
    if left_out:
        raise CommandError("\n  ".join(["These are left out:", *(entry.replace("\n", " ") for entry in left_out)]))


def _judge_cases(command: OperatorCommand, file: str, cases_file: str) -> None:
    """With no look at the portal's data or at the environment, so that it gives the same answer in any pipeline."""
    with reading(file) as content:
        draft = configfile.read_draft(content)
        agents = draft.configuration.agents
        try:
            for name, settings in agents.items():
                check_policy(name, settings.policy)
        except Invalid as refusal:
            raise draft.locate(refusal) from None
    with reading(cases_file) as content:
        found, wrong = cases.read(content, one_on_each_line=cases_file.lower().endswith(".jsonl")), 0
    for case in found:
        name = case.agent or (next(iter(agents)) if len(agents) == 1 else "")
        if name not in agents:
            raise CommandError(f"{cases_file}, line {case.line}: Give its agent, from: {', '.join(agents) or 'none'}.")
        ruling = Rehearsal(name, agents[name]).rule_on(case.call)
        if ruling.then not in cases.VERDICTS[case.expect]:
            wrong += 1
            said = (
                f"line {case.line}: expected {case.expect}, and got {ruling}: {_call(case.call.tool, case.call.args)}"
            )
            command.say(printable(f"{cases_file}, {said}"))
    if wrong:
        raise CommandError(f"{wrong} of {len(found)} cases got another verdict.")
    command.say(f"All {len(found)} cases got their verdict.")


def _replay(command: OperatorCommand, name: str, draft: AgentSettings, period: timedelta, show: int) -> int:
    replay = trials.replay(command.operator, name, draft, period, most_steps=_MOST_STEPS, most_examples=show)
    differing = replay.changes.total()
    command.say(f"{name}: {differing} of {replay.steps} steps since {when(replay.since)} would change")
    for (now, then), count in replay.changes.most_common():
        command.say(f"  {count:>6}  {now} -> {then}{', with other approvers or another quorum' if now == then else ''}")
    for difference in replay.examples:
        command.say(_example(difference))
    if show and differing > show:
        command.say(f"  and {differing - show} earlier. --show lists more.")
    return differing


def _call(tool: str | None, args: Any) -> str:
    return printable(clipped(f"{tool} {jsontext.dumps(masking.value(args))}", 160))


def _example(difference: Difference) -> str:
    step = difference.step
    shown = _call(step.tool, step.proposal.args)
    return f"  {when(step.proposed_at)}  run {step.run}  {shown}\n      {difference.now} -> {difference.draft}"
