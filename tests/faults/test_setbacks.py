from contextlib import closing

import pytest

from agentpause_client import Agent, Hold, Paused
from tests.faults import setbacks
from tests.support.portal import Portal

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def test_no_deploy_restore_or_copied_home_repeats_an_effect_or_leaves_one_out(tmp_path):
    assert setbacks.violations(tmp_path, seed=1) == ([], 92)


def test_a_saved_hold_shows_a_copied_home_although_the_process_has_had_a_grant_since(tmp_path):
    portal, paid = Portal(tmp_path, "--no-worker"), []
    portal.env["AGENTPAUSE_DATABASE_URL"] = ""

    def start_process():
        agent = Agent(portal.url, team.agent.token)
        pay, refund = agent.tool(name="pay")(lambda: paid.append(1)), agent.tool(name="refund")(lambda amount: None)
        return agent, agent.task(name="work")(lambda run: [refund(180), pay(), refund(181)])

    def held(call):
        with pytest.raises(Hold) as stop:
            call()
        return stop.value

    with closing(portal.start()):
        trial = setbacks.Trial(portal, None, tmp_path, seed=1)
        team = trial.team
        agent, work = start_process()
        team.owner.decide((first := held(work.start)).approval, "approve")
        go_back = trial.snapshot()
        saved = held(lambda: agent.resume(first)).to_json()
        go_back()
        agent, _ = start_process()
        with agent.run("other"):
            agent.tool(name="email")(lambda: None)()
        assert (type(held(lambda: agent.resume(Hold.from_json(saved)))), paid) == (Paused, [1])
