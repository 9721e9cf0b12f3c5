"""Where the portal is reached, and what browsers may do there. docs/operators/deployment.md lists the variables."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from agentpause.settings import variables
from agentpause.settings.signin import AGENTPAUSE_TRUSTED_PROXIES

_OWN_PATHS = ("admin", "api", "healthz", "livez", "mcp", "metrics", "static", "ws")
_YEAR = 365 * 24 * 3600


def _listed(name: str, default: str = "") -> list[str]:
    return variables.text(name, default).replace(",", " ").split()


def _public_url() -> str:
    """Its origin is spelt as a browser spells it, since the two are compared."""
    url = variables.text("PUBLIC_URL").rstrip("/")
    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc}".lower()
    usable = (
        parts.scheme in ("http", "https") and parts.hostname and "@" not in url and "?" not in url and "#" not in url
    )
    if url and not (usable and re.fullmatch(r"(/[A-Za-z0-9][\w.~-]*)*", parts.path, re.ASCII)):
        raise ImproperlyConfigured(
            "AGENTPAUSE_PUBLIC_URL must look like https://portal.example.com or https://example.com/agentpause"
        )
    if (first := parts.path[1:].partition("/")[0]) in _OWN_PATHS:
        raise ImproperlyConfigured(
            f"The path in AGENTPAUSE_PUBLIC_URL cannot start with /{first}, which is the portal's."
        )
    return url and origin.removesuffix(":443" if parts.scheme == "https" else ":80") + parts.path


def _trace_url() -> str:
    url = variables.text("TRACE_URL")
    if url and not re.fullmatch(r"https?://[^\s/]+/\S*\{trace_id\}\S*", url):
        raise ImproperlyConfigured("AGENTPAUSE_TRACE_URL must look like https://jaeger.example.com/trace/{trace_id}")
    return url


def _proxy_addresses() -> list[IPv4Network | IPv6Network]:
    if variables.text("PROXY_ADDRESSES") and not AGENTPAUSE_TRUSTED_PROXIES:
        raise ImproperlyConfigured("AGENTPAUSE_PROXY_ADDRESSES needs AGENTPAUSE_TRUSTED_PROXIES: how many there are.")
    try:
        return [ip_network(word) for word in _listed("PROXY_ADDRESSES", "127.0.0.0/8, ::1")]
    except ValueError as error:
        raise ImproperlyConfigured(f"AGENTPAUSE_PROXY_ADDRESSES must look like 10.0.0.5,10.1.0.0/24: {error}") from None


AGENTPAUSE_PUBLIC_URL: str = _public_url()
AGENTPAUSE_TRACE_URL: str = _trace_url()
AGENTPAUSE_PROXY_ADDRESSES: list[IPv4Network | IPv6Network] = _proxy_addresses()
AGENTPAUSE_DRAIN_SECONDS: int = variables.number("DRAIN_SECONDS", 0, 0, 300)

_public = urlsplit(AGENTPAUSE_PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_listed("ALLOWED_HOSTS")]
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
FORCE_SCRIPT_NAME = _public.path or None
STATIC_URL = f"{_public.path}/static/"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_public.path}/"
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    # Under a sub-path the host is shared, and what browsers must do there is for its owner to say.
    SILENCED_SYSTEM_CHECKS = ["security.W004"] if _public.path else []
    SECURE_HSTS_SECONDS = variables.number("HSTS_SECONDS", 0 if _public.path else _YEAR, 0, 2 * _YEAR)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "font-src": ["'self'"],
        "connect-src": ["'self'"],
        "img-src": ["'self'", "data:"],  # an authenticator's QR code, and icons in style sheets
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}
