import pytest


@pytest.fixture
def run(team):
    return team.agent.open()
