import pytest


@pytest.fixture
def run(team):
    return team.agent.open(task="support", heartbeat_seconds=10)


@pytest.fixture
def contact(team):
    return team.name("outsider")
