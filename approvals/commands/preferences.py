"""What people choose for themselves: how they are notified, and the Slack account that acts as them."""

from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.commands import locks
from approvals.commands.write import write
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.records import Person
from approvals.domain.refusals import Conflict
from approvals.domain.team.preferences import Preferences


def _themselves(ctx: CommandContext, caller: Caller) -> Person:
    access.require_self_or_administrator(ctx.state, caller, caller.name)
    return ctx.state.get(Person, caller.name)


def choose(caller: Caller, chosen: Preferences) -> None:
    def rule(ctx: CommandContext) -> None:
        if _themselves(ctx, caller).preferences != chosen:
            ctx.append(f"person:{caller.name}", events.PreferencesSet(chosen))

    with locks.writing(exclusive=True):
        write(caller, rule, exclusive=True)
        # What the old choices held back is judged again.
        models.Delivery.objects.filter(due_at__isnull=False, state="held").update(due_at=timezone.now())


def link_slack(caller: Caller, account: str) -> None:
    """It takes the place of any other that they had."""

    def rule(ctx: CommandContext) -> None:
        if models.Person.objects.filter(slack=account).exclude(username=caller.name).exists():
            raise Conflict("linked", "This Slack account is linked to someone else, who must unlink it first.")
        if _themselves(ctx, caller).slack != account:
            ctx.append(f"person:{caller.name}", events.SlackLinked(account))

    write(caller, rule, exclusive=True)


def unlink_slack(caller: Caller) -> None:
    def rule(ctx: CommandContext) -> None:
        if _themselves(ctx, caller).slack:
            ctx.append(f"person:{caller.name}", events.SlackUnlinked("They unlinked it themselves."))

    write(caller, rule, exclusive=True)
