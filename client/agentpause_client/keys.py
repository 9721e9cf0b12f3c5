"""The names under which the portal keeps runs, steps and memos. None depends on the order of calls."""

import hashlib
import re
import reprlib
import string
from collections.abc import Collection
from typing import Any

from agentpause_client.errors import UsageError
from agentpause_client.values import Json, canonical

MAX_LENGTH = 255
_DERIVED = re.compile(r".*#[0-9a-f]{32}", re.DOTALL)


def checked(key: object) -> str:
    if not (isinstance(key, str) and key):
        raise UsageError(f'{reprlib.repr(key)} is not a key. Pass a string that names the work, such as "ticket-4711".')
    return key


def fit(key: str) -> str:
    """Shorten a key that is too long for the portal, keeping it distinct."""
    return key if len(checked(key)) <= MAX_LENGTH else f"{key[: MAX_LENGTH - 33]}~{_digest(key)}"


def derived(name: str, value: Any) -> str:
    return f"{name[: MAX_LENGTH - 33]}#{_digest(value)}"


def is_derived(key: str) -> bool:
    return "#" in key and _DERIVED.fullmatch(key) is not None


def after_edit(key: str, edit_seq: int) -> str:
    return fit(f"{key}@edit-{edit_seq}")


def check_template(template: str, parameters: Collection[str], owner: str) -> None:
    for _, field, _, _ in string.Formatter().parse(template):
        if field is not None and re.split(r"[.\[]", field)[0] not in parameters:
            advice = f"It can use: {', '.join(parameters) or 'none'}."
            raise UsageError(
                f"The template {template!r} uses {{{field}}}, which is not a parameter of {owner}. {advice}"
            )


def fill(template: str, args: Json) -> str:
    try:
        return template.format_map(args)
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise UsageError(f"The template {template!r} does not fit this call's arguments: {error!r}.") from None


def _digest(value: Any) -> str:
    return hashlib.sha256(canonical(_with_whole_numbers(value))).hexdigest()[:32]


def _with_whole_numbers(value: Any) -> Any:
    """To the portal, 180.0 is 180, so they must not name two steps."""
    if isinstance(value, dict):
        return {name: _with_whole_numbers(member) for name, member in value.items()}
    if isinstance(value, list):
        return [*map(_with_whole_numbers, value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value
