from approvals.admin.words.events.base import on
from approvals.admin.words.text import code, say
from approvals.contract import events as ev

_METHODS = {"password": "with a password", "sso": "through single sign-on", "link": "with a one-time link"}

on(ev.PersonSignedIn, lambda e, a: say("signed in {}, from {}.", _METHODS[e.method], code(e.address)))
