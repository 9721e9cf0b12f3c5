"""What people sign in with is kept outside the journal, and changes together with the entry that says so."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.hashers import make_password

from approvals import models
from approvals.access import Caller
from approvals.actions import configuration, locks
from approvals.actions.write import note
from approvals.contract import events
from approvals.contract.refusals import NotFound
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
    hashed = make_password(password)
    with locks.writing(exclusive=True):
        person = configuration.create_administrator(caller, username, email, None, only_if_first=only_if_first)
        if password:
            store_password(person, hashed)
            record(caller, username, events.PasswordSet("assigned"))
    return person
