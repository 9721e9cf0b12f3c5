"""Settings that the portal starts with, and that are mistakes in production."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core import checks

# Those whose misspelling would go unnoticed, because the portal has a default for each.
_NAMES = (
    *("HOME", "DATABASE_URL", "SECRET_KEY", "SIGNING_KEY", "EMAIL_URL", "EMAIL_FROM", "TIME_ZONE"),
    *("PUBLIC_URL", "ALLOWED_HOSTS", "TRUSTED_PROXIES", "PROXY_ADDRESSES", "HSTS_SECONDS", "DRAIN_SECONDS"),
    *("PASSWORDS", "REQUIRE_TOTP", "SESSION_HOURS", "LOG_FORMAT", "LOG_LEVEL", "MAX_BODY_BYTES", "RATE_LIMIT"),
    *("MAX_WAITERS", "NOTIFY_PRIVATE_ADDRESSES"),
)


def check(**options: Any) -> list[checks.CheckMessage]:
    return [checks.Warning(text, hint, id=f"agentpause.{code}") for code, text, hint in _mistakes()]


def _mistakes() -> Iterator[tuple[str, str, str]]:
    if not settings.AGENTPAUSE_PUBLIC_URL.startswith("https://"):
        yield (
            "W001",
            "The portal has no https address, so passwords and tokens cross the network in the clear.",
            "Put it behind a TLS proxy, and set AGENTPAUSE_PUBLIC_URL. That also settles Django's warnings about TLS.",
        )
    if "*" in settings.ALLOWED_HOSTS:
        yield "W002", "The portal answers to any host name.", "List the names in AGENTPAUSE_ALLOWED_HOSTS."
    if any(network.prefixlen == 0 for network in settings.AGENTPAUSE_PROXY_ADDRESSES):
        yield (
            "W003",
            "Every address counts as a proxy's, so whoever reaches a node can choose the address that it records.",
            "List the proxies in AGENTPAUSE_PROXY_ADDRESSES.",
        )
    if settings.EMAIL_BACKEND.endswith(".smtp.EmailBackend") and settings.DEFAULT_FROM_EMAIL.endswith("@localhost"):
        yield "W004", "Email is sent from localhost, which most mail servers refuse.", "Set AGENTPAUSE_EMAIL_FROM."
    files = [settings.AGENTPAUSE_HOME / name for name in ("secret-key", "signing-key", "agentpause.sqlite3")]
    for file in files:
        if file.exists() and file.stat().st_mode & 0o007:
            yield "W005", f"{file} is open to every user of this machine.", f"Run `chmod 600 {file}`."
    given = {name.removeprefix("AGENTPAUSE_") for name in os.environ if name.startswith("AGENTPAUSE_")}
    for name in sorted(given - set(_NAMES)):
        for meant in get_close_matches(name, _NAMES, n=1, cutoff=0.85):
            yield "W006", f"AGENTPAUSE_{name} is not a setting.", f"Did you mean AGENTPAUSE_{meant}?"
