import os
import signal

import pytest

from tests.support.portal import eventually
from tests.support.processes import children_of, is_running
from tests.support.team import REFUND, Team


def test_a_port_in_use_gets_a_message(portal):
    done = portal.run("serve", "--port", str(portal.port))
    assert (done.returncode, "Choose another --port" in done.stderr) == (1, True)


@pytest.mark.needs("ps")
@pytest.mark.slow
def test_the_worker_is_restarted_if_it_dies_and_does_not_outlive_the_server(own_portal):
    team = Team(own_portal.start())
    server = own_portal.process.pid
    first_cluster = eventually(lambda: len(found := children_of(server)) >= 11 and found)
    os.kill(first_cluster[0], signal.SIGKILL)

    team.configure(escalation={"expire": 1})
    eventually(lambda: not any(map(is_running, first_cluster)))
    run = team.agent.open()
    run.release(run.ask("refund", REFUND)["seq"])
    assert team.agent.claim(wait=60)["id"] == run.id

    second_cluster = children_of(server)
    own_portal.stop(signal.SIGKILL)
    eventually(lambda: not any(map(is_running, second_cluster)))
