import pytest


@pytest.fixture
def use(monkeypatch):
    """Puts a caller's token where the commands look for one."""
    return lambda caller: monkeypatch.setenv("AGENTPAUSE_TOKEN", caller.token)


@pytest.fixture
def held(team):
    """A run, and the token of the approval that it waits for."""
    run = team.agent.open()
    return run, run.ask("refund", {"order": "ORD-3300", "amount": 180})["approval"]
