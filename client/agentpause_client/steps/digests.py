"""Arguments that leave the process only as keyed digests."""

import hashlib
import hmac
import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from agentpause_client.errors import UsageError
from agentpause_client.values import Json, canonical, copied, round_trip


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
        for secret in sorted(_texts(self._values), key=len, reverse=True):
            escaped = (
                repr(secret)[1:-1],
                json.dumps(secret)[1:-1],
                quote(secret),
                quote(secret, safe=""),
                quote_plus(secret),
            )
            for form in sorted({secret, *escaped}, key=len, reverse=True):
                text = text.replace(form, "[secret]")
        return text


NO_SECRETS = Secrets({}, None)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)
    elif value not in (None, "") and not isinstance(value, bool):
        yield str(value)
