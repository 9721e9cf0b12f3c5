"""Changing people and agents."""

from django.contrib.auth.hashers import make_password

from approvals import access, models
from approvals.access import Caller
from approvals.actions import locks
from approvals.actions.write import write
from approvals.contract.configuration import Change, Configuration, configure
from approvals.contract.refusals import Conflict, Invalid
from approvals.contract.state import Person, PersonSettings
from approvals.contract.turn import Turn


def apply(caller: Caller, configuration: Configuration, reason: str, *, dry_run: bool = False) -> list[Change]:
    def rule(turn: Turn) -> list[Change]:
        access.require_administrator(turn.world, caller)
        return configure(turn, configuration, reason)

    return write(caller, rule, exclusive=True, dry_run=dry_run)[1]


def create_administrator(
    caller: Caller, username: str, email: str, password: str | None, *, only_if_first: bool = False
) -> models.Person:
    """They are an approver too, so that they can own the first agent."""

    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        if only_if_first and turn.world.administrators():
            raise Conflict("already_set_up", "This portal has an administrator already.")
        if turn.world.find(Person, username):
            raise Invalid("username", "Someone has this username already.")
        settings = PersonSettings(email=email, roles=("administrator", "approver"))
        configure(turn, Configuration(people={username: settings}), "Created as an administrator")

    hashed = make_password(password)
    with locks.writing(exclusive=True):
        write(caller, rule, exclusive=True)
        models.Person.objects.filter(username=username).update(password=hashed)
    return models.Person.objects.get(username=username)
