"""Real `serve` processes and workers, connected to the loopback Slack by Socket Mode."""

import re
import sqlite3
import time
from collections import Counter
from contextlib import closing

import httpx2
import pytest

from tests.support.portal import Portal, eventually, together
from tests.support.receivers import mail_server
from tests.support.slack import User, buttons, words
from tests.support.team import REFUND, Team

pytestmark = pytest.mark.slow
UNSETTLED = """SELECT count(*) FROM approvals_delivery delivery LEFT JOIN approvals_run run ON run.id = delivery.run_id
    WHERE delivery.state = 'pending' OR (delivery.shown_seq < run.seq AND delivery.due_at IS NULL)"""


def linked(slack, team, who):
    with httpx2.Client(base_url=f"{team.portal.url}/admin/", trust_env=False, timeout=90) as browser:

        def post(path, **form):
            return browser.post(path, data={**form, "csrfmiddlewaretoken": browser.cookies["agentpause_csrf"]})

        browser.get("login/")
        post("login/", username=team.name(who), password=team.password_for(who))
        user = User(slack, slack.send, f"U{who.upper()}")
        user.command(re.search(r"link \w{16}", post("my-notifications/slack/").text)[0])
    assert team.name(who) in eventually(lambda: user.told)[0]
    return user


def test_two_nodes_make_one_message_and_one_vote_and_reconnect(slack, own_portal, tmp_path_factory):
    own_portal.env |= slack.variables
    team, second = Team(own_portal.start()), Portal(tmp_path_factory.mktemp("second"))
    second.env, second.copies_template = own_portal.env, False
    try:
        second.start()
        before = eventually(lambda: len(slack.sockets) == 2 and list(slack.sockets))
        before[0].send('{"type": "disconnect", "reason": "refresh_requested"}')
        eventually(lambda: len(slack.sockets) == 2 and slack.sockets != before)
        team.configure(slack_dm_arguments=True)
        owner, run = linked(slack, team, "owner"), team.agent.open()
        run.ask("refund", REFUND)
        [message] = eventually(lambda: owner.messages)
        eventually(lambda: owner.tap(message, "Approve") or slack.views)
        dialog = next(iter(slack.views.values()))
        one, other = (User(slack, lambda sent, node=node: slack.send(sent, node), owner.id) for node in (0, 1))
        together(*(lambda user=user: user.submit(dialog, words="Fine") for user in (one, other)))
        other.send(one.last)
        eventually(lambda: list(buttons(message)) == ["Open"])
        assert (run.types().count("approval.approved"), len(slack.messages)) == (1, 1)
        assert second.stop() == 0
    finally:
        second.close()
    assert "Traceback" not in own_portal.log + second.log


@pytest.mark.one_database
def test_213_held_calls_and_their_reminders_cost_a_person_under_ten_notices(slack, own_portal, tmp_path):
    def move_to(minute):
        (tmp_path / "next").write_text(str(minute * 60))
        (tmp_path / "next").replace(tmp_path / "clock")

    def is_idle():
        """To move the clock during a try would end its lease, and have it sent twice."""
        shown = own_portal.send("GET", "/metrics", headers={"Authorization": f"Bearer {team.admin.token}"}).text
        lags = re.findall(r"^agentpause_(?:outbox|deadlines)_lag_seconds (\S+)", shown, re.MULTILINE)
        with closing(sqlite3.connect(f"file:{own_portal.home}/agentpause.sqlite3?mode=ro", uri=True)) as database:
            [[unsettled]] = database.execute(UNSETTLED)
        time.sleep(0.3)  # the metrics are not cheap
        return set(lags) == {"0.0"} and not unsettled

    move_to(0)
    with mail_server() as mailbox:
        own_portal.env |= {
            **slack.variables,
            "AGENTPAUSE_EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}",
            "AGENTPAUSE_TEST_CLOCK": str(tmp_path / "clock"),
            "DJANGO_SETTINGS_MODULE": "tests.support.hurried",
        }
        team = Team(own_portal.start())
        eventually(lambda: slack.sockets)
        people = {who: linked(slack, team, who) for who in ("owner", "backup", "admin")}
        for number in range(213):
            team.agent.open(heartbeat_seconds=3600).ask("refund", {**REFUND, "order": f"ORD-{number}"})
        eventually(lambda: any("212 requests are waiting" in words(one) for one in people["owner"].messages), 90)
        assert mailbox.subjects_for(team.owner.name)[0].endswith("asks to use refund")
        for minute in (0, 3, 16, 19, 31, 34, 47, 50, 125):
            move_to(minute)
            eventually(is_idle, 120)
        own_portal.stop()

    emails = Counter(message["To"].partition("-")[0] for message in mailbox.messages)
    counts = {who: (emails[who], len(user.messages)) for who, user in people.items()}
    print("Emails and Slack messages:", counts)
    assert all(min(pair) >= 2 and sum(pair) < 10 for pair in counts.values())
    for who in people:
        assert mailbox.subjects_for(team.name(who))[-1] == "212 requests are waiting"
    assert "Traceback" not in own_portal.log
