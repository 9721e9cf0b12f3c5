import gc
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.support import in_process
from tests.support.portal import Portal
from tests.support.team import Team


@pytest.fixture(autouse=True, scope="session")
def _own_config_directory(tmp_path_factory):
    """The client remembers there that an agent is observed."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


def pytest_collection_finish():
    gc.freeze()  # or every full collection looks through all that was imported


@pytest.fixture
def team(db):
    """A team whose calls go through the real views and database, in this process, so that `clock` can move time."""
    return Team(in_process.portal)


@pytest.fixture
def clock():
    """Call it with seconds to move time on. Time also ticks by itself."""
    with time_machine.travel(datetime.now(UTC)) as traveller:
        yield lambda seconds: traveller.shift(timedelta(seconds=seconds))


@pytest.fixture
def ledger():
    """The effects that really happened, kept outside the portal."""
    return []


@pytest.fixture(scope="session")
def shared_portal(tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("portal"))
    yield portal.start()
    portal.close()


@pytest.fixture
def portal(shared_portal):
    """A running portal that other tests use too. Do not stop it, or pause all of it."""
    logged = len(shared_portal.log)
    yield shared_portal
    assert "Traceback" not in shared_portal.log[logged:]


@pytest.fixture
def own_portal(tmp_path):
    """A portal of the test's own, on a new home and not yet started."""
    portal = Portal(tmp_path)
    yield portal
    portal.close()


@pytest.fixture
def live_team(portal):
    return Team(portal)


@pytest.fixture(scope="session")
def skip_unless_ci():
    """For a missing program: a developer is told and goes on, CI fails."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(autouse=True)
def _programs(request, skip_unless_ci):
    for marker in request.node.iter_markers("needs"):
        if not shutil.which(marker.args[0]):
            skip_unless_ci(f"{marker.args[0]} is not on PATH.")
