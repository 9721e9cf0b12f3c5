"""For pytest. In conftest.py: `pytest_plugins = ["agentpause_client.testing.plugin"]`."""

from collections.abc import Iterator
from typing import Any

import pytest

from agentpause_client.errors import UsageError
from agentpause_client.testing import Sandbox
from agentpause_client.transport.portal import Portal, Reply

NOWHERE = "http://sandbox.invalid"


class _Nowhere(Portal):
    async def send(self, *request: Any, **options: Any) -> Reply:
        raise UsageError("This test called the portal outside a sandbox. Give it the `sandbox` fixture.")


def pytest_configure(config: pytest.Config) -> None:
    """An Agent that is made when its module is imported must neither fail nor reach the developer's own portal."""
    config.addinivalue_line("markers", "sandbox(config, agent=, rules=, default=): the policy of the sandbox's agent")
    patches = pytest.MonkeyPatch()
    config.add_cleanup(patches.undo)
    for name, value in {"URL": NOWHERE, "TOKEN": "sandbox", "DIGEST_KEY": "sandbox"}.items():
        patches.setenv(f"AGENTPAUSE_{name}", value)
    patches.setattr(Portal, "stand_in", _Nowhere(NOWHERE, "sandbox", patience=0))


@pytest.fixture
def sandbox(request: pytest.FixtureRequest) -> Iterator[Sandbox]:
    """A fresh agent and owner in a real portal. `@pytest.mark.sandbox(...)` takes the arguments of Sandbox."""
    marker = request.node.get_closest_marker("sandbox")
    with Sandbox(*marker.args, **marker.kwargs) if marker else Sandbox() as opened:
        yield opened
