import pytest

from tests.conformance.runner import PYTHON, SCENARIOS, Performance, Player, check_keys


@pytest.fixture(scope="module")
def both(built):
    both = {"TypeScript": Player(["node", built / "build/player.js"]), "Python": Player(PYTHON)}
    yield both
    for player in both.values():
        player.close()


@pytest.fixture(params=["TypeScript", "Python and TypeScript"])
def players(request, both):
    return [both[name] for name in request.param.split(" and ")]


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, live_team, players):
    Performance(live_team, players, SCENARIOS[name]).perform()


def test_keys(live_team, players):
    check_keys(live_team, players)
