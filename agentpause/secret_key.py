"""The database remembers a fingerprint of the secret key, so that a node with another does not start.

Such a node would sign people out as they reached it, refuse one-time links, and discard other workers' tasks.
"""

from django.conf import settings
from django.core.cache import cache
from django.core.management import CommandError
from django.utils.crypto import salted_hmac

from agentpause.settings import variables

# It is kept with the sign-in counts, which every process shares. If it is ever lost, the next start records it anew.
_NAME = "secret-key-fingerprint"


def require() -> None:
    cache.add(_NAME, _fingerprint(), timeout=None)
    if problem := mismatch():
        raise CommandError(problem)


def mismatch() -> str | None:
    if cache.get(_NAME) in (None, _fingerprint()):
        return None
    source = "AGENTPAUSE_SECRET_KEY" if variables.text("SECRET_KEY") else settings.AGENTPAUSE_HOME / "secret-key"
    return (
        f"This database is used with another secret key than the one in {source}. Give every node the same "
        "AGENTPAUSE_SECRET_KEY, or the file secret-key from the first node's home. To change the key, which signs "
        "everyone out, run `agentpause changesecretkey` with the new one."
    )


def adopt() -> None:
    cache.set(_NAME, _fingerprint(), timeout=None)


def _fingerprint() -> str:
    return salted_hmac(__name__, "", algorithm="sha256").hexdigest()
