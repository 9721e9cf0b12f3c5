"""The cooling-off period for an account that may have changed hands."""

from collections.abc import Collection
from datetime import datetime, timedelta

from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.records import Person
from approvals.domain.refusals import Conflict, Forbidden

COOLING_OFF = timedelta(hours=24)


def why_not_confirm(administrator: Person, sponsors: Collection[str], person: Person, now: datetime) -> str | None:
    """Why this administrator's word is not a second one. `sponsors` have lately added, changed or invited them."""
    resetters = {name for wait in person.waits_at(now) for name in wait.by}
    if administrator.username in {person.username, *resetters}:
        return "An administrator who had no part in the change must confirm it."
    # Or whoever reset an account could make a second administrator to confirm it.
    if both := resetters.intersection(sponsors):
        return f"{min(both)} set up or changed your account in the last day too, so someone else must confirm it."
    # Or whoever reset two accounts could confirm each from the other.
    if any(wait.cause != "new_factor" for wait in administrator.waits_at(now)):
        return "Your own sign-in was reset lately, so another administrator must confirm it."
    return None


def confirm(ctx: CommandContext, sponsors: Collection[str], person: Person, seen: str, reason: str) -> None:
    """`seen` is the end of the latest wait that the administrator was shown."""
    if not (waits := person.waits_at(ctx.now)):
        raise Conflict("not_waiting", f"The votes of {person.username} wait for nothing.")
    if why_not := why_not_confirm(ctx.state.get(Person, ctx.actor.name), sponsors, person, ctx.now):
        raise Forbidden(why_not)
    if seen != waits[-1].until.isoformat():
        raise Conflict("stale", "Their sign-in has changed again since you looked. Check it, and send again.")
    ctx.append(f"person:{person.username}", events.VotesReleased(reason))
