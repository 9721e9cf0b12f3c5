from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, on
from approvals.admin.words.text import code, say
from approvals.admin.words.times import when
from approvals.contract import events as ev

_METHODS = {"password": "with a password", "sso": "through single sign-on", "link": "with a one-time link"}
_FACTORS = {None: "", "totp": " and an authenticator app", "recovery_code": " and a recovery code"}
_REFUSED = {"password": "a password", "sso": "a single sign-on", "second_factor": "a second-factor code"}
_PASSWORDS = {
    "invitation": "set the first password of {}, with an invitation.",
    "reset": "reset the password of {}, with an emailed link.",
    "changed": "changed the password of {}.",
    "assigned": "set the password of {}.",
}
_LINKED = {"created": "as a new person", "verified_email": "by their verified email", "invitation": "by an invitation"}


def _signed_in(e: ev.PersonSignedIn, a: About) -> SafeString:
    return say("signed in {}{}, from {}.", _METHODS[e.method], _FACTORS[e.second_factor], code(e.ip_address))


def _linked(e: ev.SsoLinked, a: About) -> SafeString:
    return say("linked {} to {} at {}, {}.", a.name, code(e.subject), code(e.issuer), _LINKED[e.how])


on(ev.PersonSignedIn, _signed_in)
on(
    ev.PersonSignInFailed,
    lambda e, a: say("refused {} for {}, from {}.", _REFUSED[e.factor], a.name, code(e.ip_address)),
)
on(ev.PersonSignedOut, lambda e, a: say("signed out, from {}.", code(e.ip_address)))
on(ev.PersonInvited, lambda e, a: say("invited {}, with a link that works until {}.", a.name, when(e.expires_at)))
on(
    ev.PasswordResetRequested,
    lambda e, a: say("was asked from {} to reset the password of {}.", code(e.ip_address), a.name),
)
on(ev.PasswordSet, lambda e, a: say(_PASSWORDS[e.how], a.name))
on(ev.TotpAdded, lambda e, a: say("added an authenticator app."))
on(ev.TotpRemoved, lambda e, a: say("removed the authenticator app of {}.", a.name))
on(ev.RecoveryCodesReplaced, lambda e, a: say("replaced their recovery codes."))
on(ev.SsoLinked, _linked)
on(ev.CredentialsCleared, lambda e, a: say("removed everything that {} signed in with.", a.name))
on(
    ev.CredentialsRevealed,
    lambda e, a: say("revealed the credentials of the run {}, at {}.", code(e.run), code(e.page)),
)
