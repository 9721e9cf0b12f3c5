"""Credentials out of sight, wherever text leaves the portal, is listed, or is stored for people only.

Each becomes a mask such as `[masked github-pat 3fa2c1]`. The same credential always has the same mask.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.crypto import salted_hmac

from approvals import credentials
from approvals.domain.queries import where
from approvals.domain.records import Agent
from approvals.domain.state import State
from approvals.models.store import stored_state
from audit import jsontext

MASK = re.compile(r"\[masked [\w-]{1,60} [0-9a-f]{6}\]")
_SECRET_NAME = re.compile(f"(?i){credentials.SECRET_NAME}$")
_DIGEST = "hmac-sha256:"  # what the client sends in place of a `secret=` argument
# The members of answers and entries that hold an agent's own JSON. Outside them, names are the portal's.
_DATA = {"args", "proposed_args", "input", "plan", "context", "next", "result", "error", "value", "notes", "answer"}
_LONGEST_CREDENTIAL = 16_384
Hide = Callable[[str, Any], Any]  # takes a credential's kind and value


@dataclass
class MaskingScope:
    """How one page, answer or command shows credentials. With no `agents`, every agent's secret fields are masked."""

    agents: Iterable[Agent] | None = None
    revealed: bool = False
    masked_any: bool = False

    @cached_property
    def fields(self) -> Collection[str]:
        agents = stored_state().select(where(Agent, has_secret_fields=True)) if self.agents is None else self.agents
        return {name.casefold() for agent in agents for name in agent.settings.secret_fields}


_scope: ContextVar[MaskingScope | None] = ContextVar("sight", default=None)


@contextmanager
def scoped(scope: MaskingScope) -> Iterator[MaskingScope]:
    token = _scope.set(scope)
    try:
        yield scope
    finally:
        _scope.reset(token)


def for_run(state: State, run_id: str) -> AbstractContextManager[MaskingScope]:
    """Masks the secret fields of the run's agent and of those above it, and no other agent's."""
    return scoped(MaskingScope(state.agents_above(state.run(run_id))))


def _fields() -> Collection[str]:
    return (_scope.get() or MaskingScope()).fields


def text(given: str, limit: int | None = None) -> str:
    """With `limit`, only so much is sure to be kept, and to be masked: for text that is about to be cut."""
    return _text(given if limit is None else given[: limit + _LONGEST_CREDENTIAL], _mask)


def value(given: Any) -> Any:
    """An agent's own JSON, such as a call's arguments."""
    return _walk(given, _mask, _fields(), is_data=True)


def document(json_text: str) -> str:
    """An answer or an entry's payload. It comes back exactly as it is if it holds no credential."""
    given = jsontext.loads(json_text)
    masked = _walk(given, _mask, _fields(), is_data=False)
    return json_text if masked is given else jsontext.dumps(masked)


def holds_credential(given: Any) -> bool:
    return _walk(given, _mask_of, _fields(), is_data=True) is not given


def credentials_in(json_text: str) -> list[Any]:
    """What `document` would mask."""
    found: list[Any] = []
    _walk(jsontext.loads(json_text), lambda kind, secret: found.append(secret), _fields(), is_data=False)
    return found


def restored(edited: Any, original: Any) -> Any:
    """What a person made of a masked value, with the credentials back in place of the masks that they left."""
    hidden: dict[str, Any] = {}

    def note(kind: str, secret: Any) -> None:
        hidden[_mask_of(kind, secret)] = secret

    def put_back(part: Any) -> Any:
        if isinstance(part, dict):
            return {put_back(name): put_back(member) for name, member in part.items()}
        if isinstance(part, list):
            return [*map(put_back, part)]
        if not isinstance(part, str):
            return part
        return hidden[part] if part in hidden else MASK.sub(lambda mask: str(hidden.get(mask[0], mask[0])), part)

    _walk(original, note, MaskingScope().fields, is_data=True)
    return put_back(edited) if hidden else edited


def _walk(given: Any, hide: Hide, fields: Collection[str], *, is_data: bool) -> Any:
    """The very same object if nothing in it is hidden."""
    if isinstance(given, str):
        return _text(given, hide)
    if isinstance(given, list | tuple):
        items = [_walk(item, hide, fields, is_data=is_data) for item in given]
        return given if all(new is old for new, old in zip(items, given, strict=True)) else items
    if not isinstance(given, dict):
        return given
    members = {}
    for name, member in given.items():
        if is_data and _names_a_credential(name, member, fields):
            members[name] = hide("field", member) or member
        else:
            members[_text(name, hide)] = _walk(member, hide, fields, is_data=is_data or name in _DATA)
    return given if all(given.get(name, ...) is member for name, member in members.items()) else members


def _names_a_credential(name: str, member: Any, fields: Collection[str]) -> bool:
    if member in (None, "") or (isinstance(member, str) and (member.startswith(_DIGEST) or MASK.fullmatch(member))):
        return False
    if name.casefold() in fields:
        return True
    return isinstance(member, str) and bool(_SECRET_NAME.search(name[-20:])) and credentials.is_one_word(member)


def _text(given: str, hide: Hide) -> str:
    encoded = given.encode(errors="surrogatepass")
    parts, done = [], 0
    for start, end, kind in credentials.find(encoded):
        if mask := hide(kind, encoded[start:end].decode()):
            parts += [encoded[done:start], mask.encode()]
            done = end
    return b"".join([*parts, encoded[done:]]).decode(errors="surrogatepass") if parts else given


def _mask(kind: str, secret: Any) -> str | None:
    if scope := _scope.get():
        if scope.revealed:
            return None
        scope.masked_any = True
    return _mask_of(kind, secret)


def _mask_of(kind: str, secret: Any) -> str:
    # Keyed, so that nobody can test guesses at a password against it.
    return f"[masked {kind} {salted_hmac(__name__, jsontext.dumps(secret), algorithm='sha256').hexdigest()[:6]}]"
