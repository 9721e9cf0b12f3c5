"""Going on with a new signing key. What the old one encrypted is lost, and the rest is whole."""

from allauth.mfa.models import Authenticator

from approvals import models
from approvals.access import Caller
from approvals.commands import accounts, outbox
from approvals.commands.write import note
from approvals.domain import events
from approvals.domain.records import PORTAL_STREAM
from approvals.signin import authenticators
from approvals.signin.models import Identity
from audit import keys, sealing

_REASON = "The portal was restored without the key that encrypted it."


def replace(caller: Caller, previous: str, signer: keys.Signer, *, has_lost_secrets: bool) -> list[str]:
    """For a log that has just been verified under its previous key. Returns what must be set again."""
    keys.pin_successor(signer)
    note(caller, PORTAL_STREAM, events.LogKeyReplaced(previous, signer.verifier_key))
    to_set = [*_forget_destinations(), *_forget_authenticators(caller)] if has_lost_secrets else []
    sealing.seal(taking_over=True)
    return to_set


def _forget_destinations() -> list[str]:
    models.Address.objects.all().delete()
    held = ((holder, one) for holder, some in outbox.destinations_by_holder() for one in some)
    lost = [(holder, one) for holder, one in held if one.kind in ("apprise", "webhook")]
    return [f"{one.label}, of {holder}: apply your config file, or remove it and add it again" for holder, one in lost]


def _forget_authenticators(caller: Caller) -> list[str]:
    to_set = []
    apps = Authenticator.objects.filter(type=Authenticator.Type.TOTP)  # a passkey has no secret here
    for username in sorted(apps.values_list("user", flat=True)):
        with accounts.changing(username) as person:
            if Identity.objects.filter(person=person).exists():
                authenticators.remove_all(caller, person, _REASON)
                to_set.append(f"The authenticator app of {username}: they add it again after signing in")
            else:  # their password alone must not come to be enough
                Authenticator.objects.filter(user=person).delete()
                accounts.remove_password(person)
                accounts.record(caller, username, events.CredentialsCleared(_REASON))
                to_set.append(f"The password and authenticator app of {username}: agentpause invite {username}")
    return to_set
