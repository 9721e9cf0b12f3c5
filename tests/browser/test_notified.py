"""The owner's way from a notification to a decision."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.inspection import flaws
from tests.browser.visits import PHONE
from tests.support.portal import Portal, eventually
from tests.support.receivers import mail_server
from tests.support.slack import User, loopback_slack
from tests.support.team import REFUND, Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow]

CLAIM = "The blender arrived broken, and the photo shows a cracked jug."


@pytest.fixture(scope="module")
def mailing(tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("notified"))
    with mail_server() as mailbox, loopback_slack() as slack:
        portal.env = {
            name: value for name, value in portal.env.items() if "proxy" not in name.lower()
        } | slack.variables
        portal.env["AGENTPAUSE_EMAIL_URL"] = f"smtp://127.0.0.1:{mailbox.port}"
        try:
            yield portal.start(), mailbox, slack
        finally:
            portal.close()


@pytest.fixture
def team(mailing):
    return Team(mailing[0])


@pytest.fixture
def follow_the_email(mailing, team, sign_in):
    """Gives the page that the owner has on a phone after opening their email's one link and signing in."""

    def follow():
        address = f"{team.name('owner')}@example.com"
        [mail] = eventually(lambda: [mail for mail in mailing[1].messages if mail["To"] == address], 120)
        [link] = re.findall(r"http\S+", mail.get_content())
        return sign_in(team, at=link, viewport=PHONE, is_mobile=True, has_touch=True)

    return follow


def test_an_email_leads_to_an_informed_decision_in_two_taps(team, follow_the_email, ledger):
    run = team.agent.open()
    run.act(ledger, "refund", REFUND, reason=CLAIM)
    page = follow_the_email()

    for fact in ('"ORD-3300"', "180", "args.amount > 100", CLAIM):
        expect(page.get_by_text(fact, exact=True).first).to_be_in_viewport(ratio=1)
    assert run.ask("refund", REFUND, reason=CLAIM)["verdict"] == "wait"
    page.get_by_role("radio", name="Checked and correct").tap()
    page.get_by_role("button", name="Approve and run refund").tap()

    expect(page.get_by_text("You approved refund (")).to_be_in_viewport()
    run.act(ledger, "refund", REFUND, reason=CLAIM)
    assert ledger == [("refund", REFUND)]


def test_a_person_links_slack_and_chooses_how_to_be_told(mailing, team, sign_in):
    slack, page = mailing[2], sign_in(team, "admin", at="settings/slack/")
    page.get_by_role("button", name="Test the connection").click()
    expect(page.get_by_text("in the workspace Home")).to_be_visible()
    found = list(flaws(page))

    page.goto("my-notifications/")
    page.get_by_role("link", name="Link my account").click()
    page.get_by_role("button", name="Get a code").click()
    user = User(slack, slack.send, "U0ADMIN")
    eventually(lambda: slack.sockets)
    user.command(page.locator("#command").inner_text().removeprefix("/agentpause"))
    eventually(lambda: user.told)
    found += flaws(page)

    page.get_by_role("link", name="Done").click()
    page.get_by_label(f"{team.name('admin')}@example.com").uncheck()
    page.get_by_label("Quiet from").fill("22:00")
    page.get_by_label("Quiet until").fill("07:00")
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("You saved how you are notified.")).to_be_visible()
    expect(page.get_by_role("checkbox", name="Slack")).to_be_checked()
    expect(page.get_by_label("Quiet from")).to_have_value("22:00")
    assert [*found, *flaws(page)] == []
