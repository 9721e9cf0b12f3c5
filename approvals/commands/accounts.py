"""What people sign in with is kept outside the journal, and changes together with the entry that says so."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.hashers import make_password

from approvals import access, models
from approvals.access import Caller
from approvals.commands import locks
from approvals.commands.write import note, write
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.records import Person, PersonSettings
from approvals.domain.refusals import Conflict, Invalid, NotFound
from approvals.domain.team.configuration import Configuration, configure
from audit.format import Actor

SIGN_IN = Caller(Actor("system", "sign-in"))  # for what is asked by someone who is not signed in


def person_named(username: str) -> models.Person:
    person = models.Person.objects.filter(username=username).first()
    if person is None:
        raise NotFound("person")
    return person


@contextmanager
def changing(username: str) -> Iterator[models.Person]:
    """A transaction in which nothing else changes this person. Yields them as they now are."""
    with locks.writing(exclusive=False):
        locks.stream(f"person:{username}")
        yield person_named(username)


def record(caller: Caller, username: str, event: events.Event) -> None:
    note(caller, f"person:{username}", event)


def has_password(person: models.Person) -> bool:
    # Django counts the empty text of a new row as usable.
    return bool(person.password) and person.has_usable_password()


def store_password(person: models.Person, hashed: str) -> None:
    """This ends their sessions. The row is a projection, so only the one column is written."""
    person.password = hashed
    person.save(update_fields=["password"])


def remove_password(person: models.Person) -> None:
    store_password(person, make_password(None))


def create_administrator(
    caller: Caller, username: str, email: str, password: str | None, *, only_if_first: bool = False
) -> models.Person:
    """They are an approver too, so that they can own the first agent."""

    def rule(ctx: CommandContext) -> None:
        access.require_administrator(ctx.state, caller)
        if only_if_first and ctx.state.administrators():
            raise Conflict("already_set_up", "This portal has an administrator already.")
        if ctx.state.find(Person, username):
            raise Invalid("username", "Someone has this username already.")
        settings = PersonSettings(email=email, roles=("administrator", "approver"))
        configure(ctx, Configuration(people={username: settings}), "Created as an administrator")

    hashed = make_password(password or None)
    with locks.writing(exclusive=True):
        write(caller, rule, exclusive=True)
        person = person_named(username)
        store_password(person, hashed)
        if password:
            record(caller, username, events.PasswordSet("assigned"))
    return person
