"""What people meet after a restore, from the banner to the resume."""

import shutil

import pytest

from tests.browser.test_stopping import send, shows
from tests.support.team import REFUND, Team

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def test_the_guide_leads_an_administrator_and_an_owner_through_it(own_portal, sign_in, tmp_path):
    team = Team(own_portal.start())
    run = team.agent.open()
    run.ask("refund", REFUND)
    run.report("email", run.ask("email"), "unknown")
    own_portal.command("backup", backup := str(tmp_path / "portal.backup"), "--with-key")
    own_portal.stop()
    own_portal.end_operator()
    shutil.rmtree(own_portal.home)
    own_portal.run("restore", backup, check=True)
    own_portal.start()

    admin = sign_in(team, "admin", outage=True)
    admin.get_by_role("link", name="See what to check").click()
    shows(
        admin, "Revoke again the tokens", "Only the agent's owner and backups may reconcile it", "1 request is waiting"
    )
    admin.locator("#resume").get_by_role("link", name="Resume everything").click()
    send(admin, "Resume every agent")

    held = run.ask("pay", {"invoice": 7}, once="agent")
    owner = sign_in(team, at=f"approvals/{held['approval']}/", outage=True)
    shows(owner, "It may have run after the backup")
    owner.get_by_role("link", name="See what to check").click()
    shows(owner, "its 1 open run", "Settle the unknown outcomes in 1 run")
    owner.get_by_role("link", name="Record that it is reconciled").click()
    shows(owner, "will grant them again")
    send(owner, "Record that it is reconciled")
    shows(owner, "You reconciled", "anything left to reconcile")
    assert (owner.locator("#gaps").count(), run.ask("ship", once="agent")["verdict"]) == (0, "go")
