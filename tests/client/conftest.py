import os
import subprocess
import sys

import pytest

from agentpause_client.lifecycle import worker
from tests.client.kit import Kit
from tests.client.proxy import Proxy

pytest.register_assert_rewrite("tests.integrations.contract")


@pytest.fixture(params=["sync", pytest.param("async", marks=pytest.mark.slow)])
def mode(request):
    """One core is behind both, so `make test` has the async client only where a module asks for it."""
    return request.param


@pytest.fixture
def make_kit(mode, portal, live_team, ledger, monkeypatch):
    monkeypatch.setattr(worker, "CLAIM_SECONDS", 0.1)  # a worker that stops waits its poll out
    kits = []

    def make(caller=None, url=portal.url, **options):
        kits.append(Kit(mode == "async", url, caller or live_team.agent, ledger, **options))
        return kits[-1]

    yield make
    for kit in kits:
        kit.agent.close()


@pytest.fixture
def kit(make_kit):
    return make_kit()


@pytest.fixture
def owner(live_team):
    return live_team.owner


@pytest.fixture
def proxy(portal):
    proxy = Proxy(portal.url)
    yield proxy
    proxy.close()


@pytest.fixture
def spawn(tmp_path):
    """Starts Python programs in the test's directory, and ends those that it leaves running."""
    processes = []

    def start(*arguments, **env):
        command = [sys.executable, *map(str, arguments)]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, env={**os.environ, **env}, stdout=subprocess.PIPE, text=True)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()
