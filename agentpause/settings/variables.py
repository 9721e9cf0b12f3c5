"""Reading AGENTPAUSE_* variables strictly: a mistaken value stops the portal from starting."""

import os

from django.core.exceptions import ImproperlyConfigured

_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"AGENTPAUSE_{name}", "").strip() or default


def switch(name: str, default: str, *others: str) -> str:
    """A misspelt "true" must not read as false, which would turn a safeguard off."""
    word = text(name, default).lower()
    if word not in (*_YES, *_NO, *others):
        raise ImproperlyConfigured(f"AGENTPAUSE_{name} must be {' or '.join(('true', 'false', *others))}.")
    return "true" if word in _YES else "false" if word in _NO else word


def choice(name: str, default: str, *others: str) -> str:
    word = text(name, default).lower()
    if word not in (default, *others):
        raise ImproperlyConfigured(f"AGENTPAUSE_{name} must be {' or '.join((default, *others))}.")
    return word


def number(name: str, default: int, least: int, most: int) -> int:
    given = text(name, str(default))
    if not (given.isdecimal() and least <= int(given) <= most):
        raise ImproperlyConfigured(f"AGENTPAUSE_{name} must be a whole number from {least} to {most}.")
    return int(given)
