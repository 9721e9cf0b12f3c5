"""For the service that an agent calls: proof that the portal allowed exactly this call, and that it comes once."""

import asyncio
import functools
import hashlib
import inspect
import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar, cast

import httpx2

from agentpause_client import web_requests
from agentpause_client.adapters.core import needs_extra
from agentpause_client.errors import AgentPauseError, UsageError
from agentpause_client.transport.settings import portal_url
from agentpause_client.values import Json

with needs_extra("signed-grants"):
    import jwt
    import rfc8785

__all__ = ["GrantRefused", "SignedGrant", "Verifier"]
HEADER = "AgentPause-Grant"
_TYPE = "agentpause-grant+jwt"
_LEEWAY_SECONDS, _TIMEOUT_SECONDS = 5, 5
_STATUSES = {"missing": 401, "used": 409, "unavailable": 503}
View = TypeVar("View", bound=Callable[..., Any])


class GrantRefused(AgentPauseError):
    """The call must not run. `code` is stable, and `status` is the HTTP status to answer with."""

    def __init__(self, message: str, *, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code
        self.status = _STATUSES.get(code, 403)


@dataclass(frozen=True, kw_only=True)
class SignedGrant:
    """What the portal vouches for. `approved_by` is empty where policy allowed the call and nobody was asked."""

    agent: str
    acts_for: str | None
    run: str
    step: str
    attempt: str
    tool: str
    args: dict[str, Any]
    idempotency_key: str
    approved_by: tuple[str, ...]
    expires_at: datetime


class Verifier:
    """`used` remembers the steps that have come. It is the path of an SQLite file, which serves all the processes of
    one machine, or a function that stores an idempotency key and returns whether it is new.

    `url` is the portal's, and defaults to AGENTPAUSE_URL. With `online`, the portal is asked about every grant.
    """

    def __init__(
        self,
        audience: str,
        *,
        used: str | os.PathLike[str] | Callable[[str], bool],
        url: str | None = None,
        online: bool = False,
    ) -> None:
        if not (isinstance(audience, str) and audience):
            raise UsageError("The audience is this service's name under `signed_grants` in the agent's configuration.")
        portal = portal_url(url)
        self._audience = audience
        self._is_new = used if callable(used) else functools.partial(_is_new_in, Path(used).absolute())
        self._keys = jwt.PyJWKClient(f"{portal}/.well-known/jwks.json", timeout=_TIMEOUT_SECONDS)
        self._portal = httpx2.Client(base_url=f"{portal}/api/v1", timeout=_TIMEOUT_SECONDS) if online else None

    def verify(self, grant: str | None, tool: str, args: Mapping[str, Any]) -> SignedGrant:
        """Raises GrantRefused unless the grant is for this call. That uses it up, so call this just before acting."""
        if not grant:
            raise GrantRefused(f"This call needs a signed grant, in the header {HEADER}.", code="missing")
        claims = self._claims(grant)
        if claims["tool"] != tool:
            raise GrantRefused(f"The signed grant is for another tool than {tool}.", code="tool")
        if claims["args_sha256"] != _digest(args):
            raise GrantRefused("The signed grant is for other arguments.", code="arguments")
        if self._portal:
            _check_online(self._portal, grant)
        # By step and not by attempt: an agent that said "it did not run" would be granted the step again.
        if self._is_new(claims["idempotency_key"]) is not True:
            raise GrantRefused("This step has been here before, and does not run again.", code="used")
        return SignedGrant(
            **{name: claims[name] for name in ("acts_for", "run", "step", "attempt", "tool", "idempotency_key")},
            agent=claims["sub"],
            args=dict(args),
            approved_by=tuple(claims["approved_by"]),
            expires_at=datetime.fromtimestamp(claims["exp"], UTC),
        )

    def require(self, tool: str) -> Callable[[View], View]:
        """Decorates a view of Django, DRF or FastAPI. It runs only with a grant, which is `request.signed_grant`.

        The call's arguments are the members of its JSON body, and the parameters of its path and query.
        """

        def admit(request: Any, body: bytes | None) -> Any:
            try:
                request.signed_grant = self.verify(request.headers.get(HEADER), tool, _arguments(request, body))
            except GrantRefused as refusal:
                return web_requests.response(request, {"code": refusal.code, "detail": str(refusal)}, refusal.status)
            return None

        def decorate(view: View) -> View:
            @functools.wraps(view)
            def blocking(*args: Any, **kwargs: Any) -> Any:
                request = web_requests.among(*args, *kwargs.values())
                if web_requests.is_djangos(request):
                    return admit(request, None) or view(*args, **kwargs)
                from anyio.from_thread import run

                return admit(request, run(web_requests.body_of, request)) or view(*args, **kwargs)

            @functools.wraps(view)
            async def awaiting(*args: Any, **kwargs: Any) -> Any:
                request = web_requests.among(*args, *kwargs.values())
                body = None if web_requests.is_djangos(request) else await web_requests.body_of(request)
                return await asyncio.to_thread(admit, request, body) or await view(*args, **kwargs)

            return cast(View, awaiting if inspect.iscoroutinefunction(view) else blocking)

        return decorate

    def _claims(self, grant: str) -> Json:
        try:
            key = self._keys.get_signing_key_from_jwt(grant)
            checks: Any = {"require": ["exp", "aud"], "strict_aud": True}
            token = jwt.decode_complete(grant, key, ["EdDSA"], checks, audience=self._audience, leeway=_LEEWAY_SECONDS)
        except (jwt.PyJWKClientConnectionError, OSError):
            raise GrantRefused("The portal's keys cannot be fetched. Try again.", code="unavailable") from None
        except jwt.ExpiredSignatureError:
            raise GrantRefused("The signed grant has expired.", code="expired") from None
        except jwt.InvalidAudienceError:
            raise GrantRefused("The signed grant is for another service.", code="audience") from None
        except (jwt.PyJWTError, ValueError):
            token = None
        if not token or token["header"].get("typ") != _TYPE:
            raise GrantRefused("This is not a signed grant of this service's portal.")
        return cast(Json, token["payload"])


def _digest(args: Mapping[str, Any]) -> str | None:
    try:
        return hashlib.sha256(rfc8785.dumps(dict(args))).hexdigest()
    except ValueError:
        return None


def _check_online(portal: httpx2.Client, grant: str) -> None:
    try:
        answer = portal.post("/signed-grants/check", json={"grant": grant}).raise_for_status().json()
    except (httpx2.HTTPError, ValueError):
        raise GrantRefused("The portal is not answering. Try again.", code="unavailable") from None
    if answer["stands"] is not True:
        raise GrantRefused(f"The signed grant no longer stands: {answer['reason']}.", code="withdrawn")


def _is_new_in(file: Path, key: str) -> bool:
    with closing(sqlite3.connect(file, timeout=30, isolation_level=None)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS used (key TEXT PRIMARY KEY) WITHOUT ROWID")
        return database.execute("INSERT OR IGNORE INTO used VALUES (?)", [key]).rowcount == 1


def _arguments(request: Any, body: bytes | None) -> Json:
    try:
        return web_requests.arguments(request, body)
    except ValueError as fault:
        raise GrantRefused(f"The call's arguments cannot be read: {fault}.", code="arguments") from None
