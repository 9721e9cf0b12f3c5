import pytest
from django.core.management import CommandError

from approvals import models
from audit.models import Entry, Payload
from tests.support.operator import command


def test_only_a_hash_is_stored(team):
    secret = team.agent.token.rpartition("_")[2]
    stored = [*models.Token.objects.values_list(), *Payload.objects.values_list("text"), command("token", "list")]
    assert secret not in repr(stored)


def test_list_and_revoke(team):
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
def test_a_mistake_is_named(db, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command("token", *arguments)
