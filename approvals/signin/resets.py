"""What follows when an account may have changed hands: its weightier votes wait, and its holder is told."""

from typing import NamedTuple

from django.contrib.sessions.backends.base import SessionBase
from django.utils import timezone

from approvals import models
from approvals.access import Caller
from approvals.commands import accounts, sessions
from approvals.domain import events
from approvals.domain.team.records import CAUSES, Cause
from approvals.domain.team.waits import COOLING_OFF
from approvals.signin import mail
from audit import journal
from audit.format import Actor
from audit.models import Entry

PROVIDER = Caller(Actor("system", "identity provider"))
_BY_MAIL = ("start_over", "invitation", "new_address")  # after these, the new address has had its cooling-off period


class Notice(NamedTuple):
    """To be sent once the change is committed."""

    person: models.Person
    addresses: list[str]
    held: events.VotesHeld
    reason: str

    def send(self) -> None:
        why = CAUSES[self.held.cause]
        for address in self.addresses:
            mail.send(self.person, "votes_held", to=address, held=self.held, why=why, reason=self.reason)


def hold(caller: Caller, person: models.Person, cause: Cause, reason: str = "") -> Notice:
    """Call it in the transaction that makes the change."""
    changes = address_changes(person)
    by = [entry.actor.name for entry in changes] + ([] if caller == accounts.SIGN_IN else [caller.name])
    held = events.VotesHeld(
        cause, () if cause == "new_factor" else tuple(dict.fromkeys(by)), timezone.now() + COOLING_OFF
    )
    accounts.record(caller, person.username, held)
    addresses = dict.fromkeys([*(entry.data["before"] for entry in changes), person.email])
    return Notice(person, [address for address in addresses if address], held, reason)


def hold_if_readdressed(person: models.Person) -> Notice | None:
    """For someone who gets in by showing that they read the account's mail."""
    return hold(accounts.SIGN_IN, person, "new_address") if address_changes(person) else None


def hold_unless_vouched(session: SessionBase, person: models.Person) -> Notice | None:
    """For a new factor. Or whoever had only the password could add one, and pass a step-up rule with it."""
    if sessions.gave_factor(session):
        return None
    sign_ins = journal.read(f"person:{person.username}").filter(type=events.PersonSignedIn.TYPE)
    is_arriving = sessions.began_by_link(session) and sign_ins.count() == 1
    return None if is_arriving else hold(accounts.SIGN_IN, person, "new_factor")


def address_changes(person: models.Person) -> list[Entry]:
    """Those that someone else made, however long ago, unless the address is back to what it was."""
    kinds, now = (events.EmailChanged.TYPE, events.VotesHeld.TYPE), timezone.now()
    changes: list[Entry] = []
    for entry in journal.read(f"person:{person.username}").filter(type__in=kinds):
        if entry.type == events.VotesHeld.TYPE:
            if entry.data["cause"] in _BY_MAIL and entry.time + COOLING_OFF <= now:
                changes = []
        elif entry.actor not in (Caller.person(person.username).actor, PROVIDER.actor):
            changes.append(entry)
    return changes if changes and changes[0].data["before"].lower() != person.email.lower() else []
