"""Taking the gateway's credentials out of what an upstream answers."""

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

SHORTEST = 8  # taking a shorter one out of every answer would damage them
_STAND_IN = "REDACTED"
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|pass(word|wd)?|auth(orization)?|credentials?|webhook(_url)?|_pat)$")
_RANDOM = re.compile(r"(?=.*\d)[\w+=-]{24,}")


class Scrubber:
    """It knows each secret, the credential inside one such as `Bearer …`, and how a server may spell them."""

    def __init__(self, secrets: Iterable[str]) -> None:
        whole = (one for secret in secrets for one in (secret, *_inside(secret)) if len(one) >= SHORTEST)
        spellings = sorted({spelt for one in whole for spelt in _spellings(one)}, key=len, reverse=True)
        either = "|".join(map(re.escape, spellings)) or "(?!)"
        self._in_text, self._in_bytes = re.compile(either), re.compile(either.encode(errors="surrogateescape"))

    def of_bytes(self, data: bytes) -> bytes:
        return self._in_bytes.sub(_STAND_IN.encode(), data)

    def of_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.of_json(name): self.of_json(member) for name, member in value.items()}
        if isinstance(value, list):
            return [*map(self.of_json, value)]
        return self._in_text.sub(_STAND_IN, value) if isinstance(value, str) else value


def in_variable(name: str, value: str) -> list[str]:
    """A command's variables are settings too, such as `production`, which its answers must be able to say."""
    is_secret = _SECRET_NAME.search(name) or _RANDOM.fullmatch(value)
    return [value] if is_secret and not os.path.exists(value) else in_url(value)  # noqa: PTH110


def in_url(text: str) -> list[str]:
    """Its password and its keys. A short password, such as `postgres`, is known only by its place in the URL."""
    try:
        url = urlsplit(text)
    except ValueError:
        return []
    found = [value for name, value in parse_qsl(url.query) if _SECRET_NAME.search(name)]
    if url.password:
        found += [f"{url.username}:{url.password}@", *[unquote(url.password)] * (len(url.password) >= 2 * SHORTEST)]
    return found


def _inside(secret: str) -> Iterator[str]:
    if found := re.fullmatch(r"(?i)(basic|bearer|token) +(\S+)", secret):
        yield found[2]
        with suppress(ValueError):
            yield from b64decode(found[2]).decode().split(":", 1) if found[1].lower() == "basic" else ()


def _spellings(secret: str) -> set[str]:
    escaped, raw = json.dumps(secret)[1:-1], secret.encode(errors="surrogateescape")
    return {secret, escaped, escaped.replace("/", "\\/"), quote(raw), quote(raw, safe=""), quote_plus(raw)}
