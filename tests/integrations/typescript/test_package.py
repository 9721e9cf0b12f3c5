"""The package's own tests, in client-js/test, against a real portal."""

import os
import subprocess

import pytest

from tests.support.team import LARGE_REFUND

TOO_LARGE = {"name": "too large", "tool": "refund", "when": "args.amount > 1000", "then": "deny"}


@pytest.mark.parametrize("name", ["core", "adapters", "tracing", "signed-grants"])
def test_its_tests_pass(name, built, live_team):
    live_team.set_rules(LARGE_REFUND, TOO_LARGE)
    live_team.configure("observed", mode="observe")
    if name == "signed-grants":
        live_team.configure(signed_grants=[{"tool": "pay", "audience": "payments"}])
    env = {
        **{name: os.environ[name] for name in ("PATH", "XDG_CONFIG_HOME")},
        "AGENTPAUSE_URL": live_team.portal.url,
        "AGENTPAUSE_TOKEN": live_team.agent.token,
        "HELPER_TOKEN": live_team.subagent(owner=live_team.owner.name).token,
        "OBSERVED_TOKEN": live_team.caller("agent", "observed").token,
        "OWNER": live_team.owner.name,
        "OWNER_TOKEN": live_team.owner.token,
    }
    command = ["node", "--test-reporter=spec", f"build/{name}.test.js"]
    assert subprocess.run(command, cwd=built, env=env, timeout=280).returncode == 0
