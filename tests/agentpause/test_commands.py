import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError

from approvals import models
from audit import journal
from audit.models import Entry, Payload
from tests.support.operator import command
from tests.support.portal import eventually
from tests.support.processes import children_of, is_running
from tests.support.team import REFUND, Team


class TestToken:
    def test_only_a_hash_is_stored(self, team):
        secret = team.agent.token.rpartition("_")[2]
        stored = [*models.Token.objects.values_list(), *Payload.objects.values_list("text"), command("token", "list")]
        assert secret not in repr(stored)

    def test_list_and_revoke(self, team):
        _, _ = team.agent, team.caller("person", "owner", "--scope", "read", "--expires", "2h")
        _, agent, person = (line.split() for line in command("token", "list").splitlines())
        assert agent[1:] == ["agent", team.name("bot"), "full", "never", "expires"]
        assert person[1:5] == ["person", team.name("owner"), "read", "expires"]
        command("token", "revoke", agent[0], "--reason", "Leaked")
        team.agent.get("/runs", 401)
        assert Entry.objects.get(type="token.revoked").data == {"reason": "Leaked"}

    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            (["create", "--agent", "nobody"], "no agent named nobody"),
            (["create", "--person", "nobody"], "no active person named nobody"),
            (["create", "--agent", "x", "--expires", "soon"], "not a duration"),
            (["revoke", "abc"], "No such token"),
        ],
    )
    def test_a_mistake_is_named(self, db, arguments, cause):
        with pytest.raises(CommandError, match=cause):
            command("token", *arguments)


def test_createsuperuser_is_journalled(db, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "a long password")
    command("createsuperuser", "--noinput", "--username", "root")
    assert models.Person.objects.get(is_administrator=True).check_password("a long password")
    assert [e.type for e in journal.read("person:root")] == ["person.configured", "person.password_set"]
    with pytest.raises(CommandError, match="has this username"):
        command("createsuperuser", "--noinput", "--username", "root")


def test_commands_started_together_on_a_new_home_all_work_and_keep_it_private(own_portal):
    def apply(name):
        return own_portal.run("apply", "-", input=f"people: [{{username: {name}}}]")

    with ThreadPoolExecutor() as pool:
        assert [(done.stdout, done.stderr) for done in pool.map(apply, "abc")] == [
            (f"Created person {n}\n", "") for n in "abc"
        ]
    assert {stat.S_IMODE(path.stat().st_mode) for path in own_portal.home.iterdir()} == {0o600}
    assert stat.S_IMODE(own_portal.home.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("AGENTPAUSE_DATABASE_URL", "mysql://localhost/x", "must start with postgres://"),
        ("AGENTPAUSE_DATABASE_URL", "postgres://nobody@127.0.0.1:{port}/x", "the database is unavailable"),
        ("AGENTPAUSE_EMAIL_URL", "mail.example.com", "must start with smtp://"),
        ("AGENTPAUSE_PUBLIC_URL", "portal.example.com", "must look like"),
        ("AGENTPAUSE_TIME_ZONE", "Mars/Olympus", "Mars/Olympus"),
    ],
)
def test_a_bad_setting_gets_a_message_and_no_traceback(own_portal, variable, value, cause):
    own_portal.env[variable] = value.format(port=own_portal.port)
    done = own_portal.run("token", "list")
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_a_port_in_use_gets_a_message(portal):
    done = portal.run("serve", "--port", str(portal.port))
    assert (done.returncode, "Choose another --port" in done.stderr) == (1, True)


@pytest.mark.needs("ps")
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
