"""Adding, changing and deactivating a person, and handing on what they were accountable for."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from approvals import access
from approvals.access import Caller
from approvals.commands.write import write
from approvals.domain import events
from approvals.domain.approvals import authority, quorums
from approvals.domain.approvals.quorums import Shortfall
from approvals.domain.context import CommandContext
from approvals.domain.records import Away, Grant, Person, PersonSettings, Step, Token
from approvals.domain.refusals import Conflict, Forbidden, Invalid, NotFound
from approvals.domain.runs import ownership
from approvals.domain.state import State
from approvals.domain.team import deactivation, waits
from approvals.domain.team.configuration import Configuration, configure
from audit import journal


class Departure(NamedTuple):
    """What a deactivation voids, and the quorums that could be met before it and cannot after."""

    votes: list[Step]
    grants: list[Grant]
    tokens: list[Token]
    broken_rules: list[Shortfall]
    stranded: list[Step]


def add(caller: Caller, username: str, settings: PersonSettings, reason: str) -> None:
    def rule(ctx: CommandContext) -> None:
        access.require_administrator(ctx.state, caller)
        if namesakes := ctx.state.namesakes(username):
            raise Invalid("username", f"There is a person named {namesakes[0].username} already.")
        configure(ctx, Configuration(people={username: settings}), reason)

    write(caller, rule, exclusive=True)


def change(
    caller: Caller, username: str, revise: Callable[[PersonSettings], PersonSettings], reason: str
) -> PersonSettings:
    """`revise` is given the settings as they are under the lock. Returns those."""

    def rule(ctx: CommandContext) -> PersonSettings:
        before = _managed(ctx.state, caller, username).settings
        after = revise(before)
        if not (after.active and "administrator" in after.roles):
            _require_may_step_down(ctx.state, caller, username)
        configure(ctx, Configuration(people={username: after}), reason)
        return before

    return write(caller, rule, exclusive=True)[1]


def set_away(caller: Caller, username: str, away: Away | None, reason: str) -> None:
    """A person says that they are away or back, or an administrator says it for them."""

    def rule(ctx: CommandContext) -> None:
        access.require_self_or_administrator(ctx.state, caller, username)
        person = ctx.state.find(Person, username)
        if person is None:
            raise NotFound("person")
        configure(ctx, Configuration(people={username: replace(person.settings, away=away)}), reason)

    write(caller, rule, exclusive=True)


def deactivate(caller: Caller, username: str, heir: str | None, reason: str) -> None:
    """The heir gets their agents and open runs. It also hands on those of someone who was deactivated earlier."""
    write(caller, lambda ctx: _deactivate(ctx, caller, username, heir, reason), exclusive=True)


def revoke_all(caller: Caller, username: str, reason: str) -> None:
    """Their tokens and standing grants, which whoever had their account may have made."""

    def rule(ctx: CommandContext) -> None:
        deactivation.revoke_all(ctx, _managed(ctx.state, caller, username).username, reason)

    write(caller, rule, exclusive=True)


def confirm(caller: Caller, username: str, seen: str, reason: str) -> None:
    """Ends the cooling-off period of someone whose sign-in was reset."""

    def rule(ctx: CommandContext) -> None:
        if caller.kind != "person":
            raise Forbidden("Only an administrator who has signed in may confirm this.")
        waits.confirm(ctx, sponsors(caller, ctx.now), _managed(ctx.state, caller, username), seen, reason)

    write(caller, rule, exclusive=True)


def sponsors(caller: Caller, now: datetime) -> set[str]:
    """The people who added, changed or invited the caller within a cooling-off period."""
    kinds, since = (events.PersonConfigured.TYPE, events.PersonInvited.TYPE), now - waits.COOLING_OFF
    lately = journal.read(f"person:{caller.name}").filter(type__in=kinds, time__gt=since)
    return {entry.actor.name for entry in lately if entry.actor.kind == "person"}


def foresee_departure(caller: Caller, username: str, heir: str | None) -> Departure:
    """Deactivates them and keeps none of it, so that what is shown is what the rules would do."""

    def rule(ctx: CommandContext) -> Departure:
        state = ctx.state
        _managed(state, caller, username)
        short_before, stranded_before = _short_rules(state), _stranded(state)
        _deactivate(ctx, caller, username, heir, "")
        made = [(draft.stream.partition(":")[2], draft.data) for draft in ctx.drafts]
        return Departure(
            votes=[state.get(Step, run, event.key) for run, event in made if isinstance(event, events.VoteVoided)],
            grants=[state.get(Grant, name) for name, event in made if isinstance(event, events.GrantRevoked)],
            tokens=[state.get(Token, name) for name, event in made if isinstance(event, events.TokenRevoked)],
            broken_rules=[short for key, short in _short_rules(state).items() if key not in short_before],
            stranded=[step for key, step in _stranded(state).items() if key not in stranded_before],
        )

    return write(caller, rule, exclusive=True, dry_run=True)[1]


def why_not_step_down(state: State, caller: Caller, username: str) -> Conflict | None:
    """Why the caller may not end this person's being an administrator, if they may not."""
    if [administrator.username for administrator in state.administrators()] == [username]:
        return Conflict("last_administrator", "This is the only administrator. Appoint another first.")
    # The other administrators may have no way to sign in. One who does this to someone else evidently has.
    if caller == Caller.person(username):
        return Conflict("own_role", "Another administrator must do this, so that one who can sign in is left.")
    return None


def _require_may_step_down(state: State, caller: Caller, username: str) -> None:
    if refusal := why_not_step_down(state, caller, username):
        raise refusal


def _managed(state: State, caller: Caller, username: str) -> Person:
    access.require_administrator(state, caller)
    person = state.find(Person, username)
    if person is None:
        raise NotFound("person")
    return person


def _deactivate(ctx: CommandContext, caller: Caller, username: str, heir: str | None, reason: str) -> None:
    state = ctx.state
    person = _managed(state, caller, username)
    _require_may_step_down(state, caller, username)
    if heir is not None and (heir == username or not authority.voters_among(state, [heir])):
        raise Invalid("heir", "The heir must be another active person with the approver role.")
    agents = {}
    if heir is not None:
        for run in state.active_runs():
            if run.owner == username:
                ownership.reassign(ctx, ctx.current(run), heir, reason)
        for agent in state.agents_owned_by(username):
            agents[agent.name] = replace(agent.settings, owner=heir)
    configure(ctx, Configuration(people={username: replace(person.settings, active=False)}, agents=agents), reason)


def _short_rules(state: State) -> dict[tuple[str, str], Shortfall]:
    return {(short.agent, short.rule): short for agent in state.agents() for short in quorums.of_agent(state, agent)}


def _stranded(state: State) -> dict[tuple[str, str], Step]:
    waiting = state.waiting_steps()
    return {(step.run, step.key): step for step in waiting if quorums.of_step(state, state.run(step.run), step.key)}
