"""The portal's address and the agent's token, checked before anything is sent."""

import os

import httpx2

from agentpause_client.errors import UsageError

URL_ADVICE = (
    "Set AGENTPAUSE_URL, or pass url=, to the portal's address as `agentpause serve` prints it, "
    "such as http://127.0.0.1:8000."
)
TOKEN_ADVICE = "Set AGENTPAUSE_TOKEN, or pass token=, to what `agentpause token create --agent NAME` prints."


def portal_url(given: str | None) -> str:
    url = (given or os.environ.get("AGENTPAUSE_URL", "")).strip().rstrip("/")
    # No message quotes it, since it may be the token, given in the wrong place.
    if fault := fault_in_portal_url(url):
        raise UsageError(f"The portal's address {fault}. {URL_ADVICE}")
    return url


def agent_token(given: str | None) -> str:
    token = (given or os.environ.get("AGENTPAUSE_TOKEN", "")).strip()
    if not token:
        raise UsageError(f"The agent has no token. {TOKEN_ADVICE}")
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise UsageError(f"The token has a space, or another character that no token has. {TOKEN_ADVICE}")
    return token


def fault_in_portal_url(url: str) -> str | None:
    if not url:
        return "is missing"
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        return "has a malformed host or port"
    if parsed.scheme not in ("http", "https") or not parsed.raw_host:
        return "does not start with http:// or https:// and a host"
    if parsed.port is not None and not 0 < parsed.port < 2**16:
        return "has a malformed host or port"
    if parsed.userinfo or "?" in url or "#" in url:
        return "must not have a user, a query or a fragment"
    if parsed.path.endswith("/api/v1"):
        return "must not end in /api/v1, which the client adds"
    return None
