"""Arguments that leave the process only as keyed digests."""

import hashlib
import hmac
import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from agentpause_client.errors import UsageError
from agentpause_client.values import Json, canonical, copied, round_trip

_STAND_IN = "[agentpause:secret:"


def require_key(key: bytes | None) -> None:
    if not key:
        raise UsageError(
            "A tool with secret= needs a key for its digests. Set AGENTPAUSE_DIGEST_KEY to a long random "
            "string that is the same in all of this agent's processes."
        )


class Secrets:
    """The secret arguments of one call."""

    def __init__(self, values: dict[str, Any], key: bytes | None) -> None:
        if values:
            require_key(key)
        self._values = {name: round_trip(value, f"The argument {name}") for name, value in values.items()}
        self.digests = {
            name: "hmac-sha256:" + hmac.new(key or b"", canonical(value), hashlib.sha256).hexdigest()
            for name, value in self._values.items()
        }

    def restore(self, args: Json) -> Json:
        for name, digest in self.digests.items():
            if args.get(name) != digest:
                raise UsageError(f"The secret argument {name} is not the one that was approved. It cannot be steered.")
        return {**args, **copied(self._values)}

    def redact(self, text: str) -> str:
        return _replaced(text, dict.fromkeys(self._stand_ins, "[secret]"))

    def conceal(self, result: Any) -> Any:
        """A result as it is stored, with a stand-in wherever it echoes a secret."""
        if not self._values:
            return result
        numbers = {str(value): f"{_STAND_IN}{name}]" for name, value in self._values.items() if _is_number(value)}
        return _each(
            result,
            lambda part: _replaced(part, self._stand_ins) if isinstance(part, str) else numbers.get(str(part), part),
        )

    def reveal(self, stored: Any) -> Any:
        """The result as the tool returned it. Every replay makes the call again, and so has the secrets."""
        if not self._values:
            return stored
        numbers = {f"{_STAND_IN}{name}]": value for name, value in self._values.items() if _is_number(value)}
        forms = {stand_in: form for form, stand_in in self._stand_ins.items()}
        return _each(stored, lambda part: numbers.get(part, _replaced(part, forms)) if isinstance(part, str) else part)

    @cached_property
    def _stand_ins(self) -> dict[str, str]:
        """For each way in which a secret may be spelt in other text."""
        found: dict[str, str] = {}
        for name, value in self._values.items():
            for place, secret in enumerate(sorted(_texts(value))):
                escaped = (
                    repr(secret)[1:-1],
                    json.dumps(secret)[1:-1],
                    quote(secret),
                    quote(secret, safe=""),
                    quote_plus(secret),
                )
                for way, form in enumerate([secret, *escaped]):
                    found.setdefault(form, f"{_STAND_IN}{name}.{place}.{way}]")
        return found


NO_SECRETS = Secrets({}, None)


def _replaced(text: str, replacements: dict[str, str]) -> str:
    """In one pass, and the longest first, so that nothing is replaced inside a replacement."""
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(pattern, lambda found: replacements[found[0]], text) if pattern else text


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {change(name): _each(member, change) for name, member in value.items()}
    return [_each(member, change) for member in value] if isinstance(value, list) else change(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)
    elif value not in (None, "") and not isinstance(value, bool):
        yield str(value)
