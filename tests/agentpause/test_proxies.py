"""Whose forwarded headers are believed. tests/browser/test_tls_proxy.py has a real proxy."""

from ipaddress import ip_network

import pytest

from agentpause import probes
from agentpause.traffic import ObservedRouter
from tests.agentpause.kit import call

pytestmark = pytest.mark.one_database
FORWARDED = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X-Forwarded-Proto": "https"}


@pytest.mark.parametrize(
    ("count", "peer", "headers", "scheme", "sender"),
    [
        (0, "10.0.0.5", FORWARDED, "http", "10.0.0.5"),
        (1, "10.0.0.5", FORWARDED, "https", "192.0.2.2"),
        (2, "10.0.0.5", FORWARDED, "https", "192.0.2.1"),
        (3, "10.0.0.5", FORWARDED, "https", "10.0.0.5"),
        (1, "10.0.1.5", FORWARDED, "http", "10.0.1.5"),
        (1, "::1", FORWARDED, "http", "::1"),
        (1, "10.0.0.5", {"X-Forwarded-For": "nonsense", "X-Forwarded-Proto": "https, http"}, "http", "10.0.0.5"),
        # The public name is served over TLS, so a proxy that says nothing causes no loop of redirects.
        (0, "10.0.0.5", {"Host": "portal.example.com"}, "https", "10.0.0.5"),
        (1, "10.0.0.5", {"Host": "portal.example.com", "X-Forwarded-Proto": "http"}, "http", "10.0.0.5"),
        (0, "10.0.0.5", {"Host": "portal.example.com", "X-Forwarded-Proto": "http"}, "http", "10.0.0.5"),
        (0, "10.0.0.5", {"Host": "portal.example.com", "X-Forwarded-Proto": "https"}, "https", "10.0.0.5"),
    ],
)
def test_only_a_trusted_proxy_is_believed(settings, count, peer, headers, scheme, sender):
    settings.AGENTPAUSE_PUBLIC_URL = "https://portal.example.com"
    settings.AGENTPAUSE_TRUSTED_PROXIES = count
    settings.AGENTPAUSE_PROXY_ADDRESSES = [ip_network("10.0.0.0/24")]
    scope = call("/", headers, peer=peer, app=ObservedRouter({"http": probes.alive})).scope
    assert (scope["scheme"], scope["client"][0]) == (scheme, sender)


def test_the_operator_is_told_once_that_a_proxy_is_ignored(caplog):
    app = ObservedRouter({"http": probes.alive})
    call("/", FORWARDED, app=app)
    call("/", FORWARDED, app=app)
    assert caplog.text.count("AGENTPAUSE_TRUSTED_PROXIES") == 1
