"""Linking a Slack account: a signed-in page shows a code, and its person types that in Slack.

The other way round, a link sent from Slack, would let anyone ask a colleague to click theirs.
"""

import hashlib

from django.core.cache import cache
from django.utils.crypto import get_random_string

from approvals import models
from approvals.access import Caller
from approvals.commands import accounts, preferences
from approvals.domain.refusals import Forbidden

MINUTES = 10


def new_code(username: str) -> str:
    code = get_random_string(16, "abcdefghjkmnpqrstuvwxyz23456789")
    cache.set(_key(code), (username, _hash_of(username)), MINUTES * 60)
    return code


def redeem(code: str, account: str) -> str:
    """Returns the username. Whatever ends the person's sessions ends their code too."""
    username, signed_in_as = cache.get(_key(code), ("", ""))
    if not cache.delete(_key(code)) or not username or _hash_of(username) != signed_in_as:
        raise Forbidden("This code is wrong, used or too old. Get a new one in the portal, under My notifications.")
    preferences.link_slack(Caller.person(username), account)
    return str(username)


def person_with(account: str) -> str | None:
    return models.Person.objects.filter(slack=account, is_active=True).values_list("username", flat=True).first()


def _hash_of(username: str) -> str:
    return accounts.person_named(username).get_session_auth_hash()


def _key(code: str) -> str:
    return f"slack-code:{hashlib.sha256(code.lower().encode()).hexdigest()}"
