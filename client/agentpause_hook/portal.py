"""Which portal to ask, with which token, and the asking."""

import json
import os
import re
import ssl
from http.client import HTTPException, HTTPMessage
from pathlib import Path
from typing import Any, NamedTuple
from urllib import request

from agentpause_hook import Problem

SIGN_IN = "Run: agentpause-hook login PORTAL_URL --agent NAME"


class Refused(Problem):
    """The portal does not take the token."""


class Unavailable(Problem):
    """The portal cannot be reached, or is too busy."""


class Portal(NamedTuple):
    url: str
    token: str

    def send(self, route: str, body: Any = None, *, timeout: float, **headers: str) -> tuple[HTTPMessage, Any]:
        """The headers and the JSON of a 200."""
        # No handler for redirects, which would take the token along.
        opener = request.OpenerDirector()
        opener.add_handler(request.ProxyHandler())
        opener.add_handler(request.HTTPHandler())
        if self.url.startswith("https:"):
            import truststore

            opener.add_handler(request.HTTPSHandler(context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)))
        headers |= {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        headers["User-Agent"] = "agentpause-hook"
        data = None if body is None else json.dumps(body).encode()
        try:
            with opener.open(request.Request(f"{self.url}/api/v1/{route}", data, headers), timeout=timeout) as answer:
                status, text = answer.status, answer.read()
        except (OSError, HTTPException) as error:
            raise Unavailable(f"The portal at {self.url} did not answer: {getattr(error, 'reason', error)}") from None
        if status in (401, 403):
            raise Refused(f"The portal at {self.url} refused the token ({status}). {SIGN_IN}")
        if status == 429 or status >= 500:
            raise Unavailable(f"The portal at {self.url} answered {status}.")
        try:
            content = json.loads(text)
        except ValueError:
            raise Problem(f"{self.url} answered {status}, but not as a portal does. Check the address.") from None
        if status != 200:
            raise Problem(f"The portal at {self.url} answered {status}: {json.dumps(content)[:500]}")
        return answer.headers, content


def checked_url(text: str) -> str:
    url = text.strip().rstrip("/")
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", url, re.ASCII):
        raise Problem(f"{text!r} is not a portal's address, such as https://portal.example.com")
    return url


def directory() -> Path:
    chosen = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (chosen if chosen.is_absolute() else Path.home() / ".config") / "agentpause"


def login_file() -> Path:
    return directory() / "login.json"


def find(pinned: str | None = None) -> Portal:
    """From the environment, or else from the login. A token goes to no portal but its own."""
    url, token = (os.environ.get(name, "").strip() for name in ("AGENTPAUSE_URL", "AGENTPAUSE_TOKEN"))
    if pinned and url.rstrip("/") not in ("", pinned):
        token = ""
    url = pinned or (url and checked_url(url))
    if not (url and token):
        stored = _stored()
        if url not in ("", stored.url):
            raise Problem(
                f"You are signed in to {stored.url}, but the hooks use {url}. Sign in there, or install again."
            )
        url, token = stored.url, token or stored.token
    if not re.fullmatch(r"[!-~]+", token):
        raise Problem("The token has a space or another character that no token has.")
    return Portal(url, token)


def address() -> str:
    return checked_url(os.environ.get("AGENTPAUSE_URL") or _stored().url)


def _stored() -> Portal:
    try:
        stored = json.loads(login_file().read_bytes())
        return Portal(checked_url(stored["url"]), stored["token"].strip())
    except FileNotFoundError:
        raise Problem(f"You are not signed in. {SIGN_IN}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Problem(f"{login_file()} is damaged. {SIGN_IN}") from None
