"""Where the portal is reached, and what browsers may do there. docs/deployment.md lists the variables."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from agentpause.settings import variables
from agentpause.settings.signin import AGENTPAUSE_TRUSTED_PROXIES

_YEAR = 365 * 24 * 3600


def _listed(name: str, default: str = "") -> list[str]:
    return variables.text(name, default).replace(",", " ").split()


def _public_url() -> str:
    """Spelt as a browser spells the origin, with which it is compared."""
    url = variables.text("PUBLIC_URL").rstrip("/").lower()
    parts = urlsplit(url)
    usable = parts.scheme in ("http", "https") and parts.hostname and "@" not in url
    if url and not (usable and url == f"{parts.scheme}://{parts.netloc}"):
        raise ImproperlyConfigured("AGENTPAUSE_PUBLIC_URL must look like https://portal.example.com")
    return url.removesuffix(":443" if parts.scheme == "https" else ":80")


def _proxy_addresses() -> list[IPv4Network | IPv6Network]:
    if variables.text("PROXY_ADDRESSES") and not AGENTPAUSE_TRUSTED_PROXIES:
        raise ImproperlyConfigured("AGENTPAUSE_PROXY_ADDRESSES needs AGENTPAUSE_TRUSTED_PROXIES: how many there are.")
    try:
        return [ip_network(word) for word in _listed("PROXY_ADDRESSES", "127.0.0.0/8, ::1")]
    except ValueError as error:
        raise ImproperlyConfigured(f"AGENTPAUSE_PROXY_ADDRESSES must look like 10.0.0.5,10.1.0.0/24: {error}") from None


AGENTPAUSE_PUBLIC_URL: str = _public_url()
AGENTPAUSE_PROXY_ADDRESSES: list[IPv4Network | IPv6Network] = _proxy_addresses()
AGENTPAUSE_DRAIN_SECONDS: int = variables.number("DRAIN_SECONDS", 0, 0, 300)

_public = urlsplit(AGENTPAUSE_PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_listed("ALLOWED_HOSTS")]
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [AGENTPAUSE_PUBLIC_URL]
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = variables.number("HSTS_SECONDS", _YEAR, 0, 2 * _YEAR)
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
