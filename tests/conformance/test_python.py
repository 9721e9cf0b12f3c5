import pytest

from tests.conformance.runner import PYTHON, SCENARIOS, Performance, Player, check_keys

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


@pytest.fixture(scope="module")
def player():
    player = Player(PYTHON)
    yield player
    player.close()


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, live_team, player):
    Performance(live_team, [player], SCENARIOS[name]).perform()


def test_keys(live_team, player):
    check_keys(live_team, [player])
