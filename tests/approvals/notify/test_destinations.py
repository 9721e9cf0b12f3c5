import socket

import pytest
from django.core.management import CommandError

from approvals import models, tasks
from approvals.access import Caller
from approvals.commands import outbox
from approvals.commands.destinations import add_destination
from approvals.domain.refusals import Forbidden
from approvals.notify import destinations, guard
from audit.models import Payload
from tests.support.receivers import SECRET
from tests.support.team import REFUND


def test_urls_and_secrets_stay_out_of_the_journal_and_go_with_their_destination(team, receiver, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    team.configure(notify=[{"webhook": receiver.url, "secret": "$HOOK_SECRET"}, {"apprise": "slack://TAAA/BBBB/CCCC"}])
    journal = "".join(Payload.objects.values_list("text", flat=True))
    assert [secret for secret in (SECRET, "/hook", "CCCC") if secret in journal] == []
    assert {address.secret for address in models.Address.objects.all()} == {SECRET, ""}
    team.configure(notify=[])
    assert not models.Address.objects.exists()


def test_only_an_administrator_sets_or_tests_them(team):
    made = destinations.make("email", "pager@example.com")
    owner, admin = Caller.person(team.name("owner")), Caller.person(team.name("admin"))
    with pytest.raises(Forbidden):
        add_destination(owner, "person", owner.name, *made, "Mine")
    add_destination(admin, "person", owner.name, *made, "On call")
    with pytest.raises(Forbidden):
        outbox.send_test(owner, made[0].id)


@pytest.mark.parametrize(
    ("destination", "cause"),
    [
        ({"webhook": "https://example.com/x"}, "needs a secret"),
        ({"webhook": "ftp://example.com/x", "secret": SECRET}, "URL looks like"),
        ({"webhook": "http://127.0.0.1/x", "secret": SECRET}, "private address"),
        ({"webhook": "http://localhost/x", "secret": SECRET}, "private address"),
        ({"apprise": "json://[::1]/x"}, "private address"),
        ({"apprise": "nope://x"}, "does not know"),
        ({"apprise": "$UNSET_VARIABLE"}, "is not set"),
        ({"email": f"{'a' * 243}@example.com"}, "at most 254 characters"),
        ({"email": "a@example.com", "apprise": "slack://a/b/c"}, "exactly one"),
    ],
)
def test_a_mistake_is_named(team, destination, cause):
    with pytest.raises(CommandError, match=f"line 1: .*{cause}"):
        team.configure(notify=[destination])


def test_a_private_address_is_refused_when_the_connection_is_made(team, receiver, settings):
    by_name = receiver.url.replace("127.0.0.1", "localhost")
    team.configure(notify=[{"webhook": by_name, "secret": SECRET}, {"apprise": by_name.replace("http", "json")}])
    settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = False
    team.agent.open().ask("refund", REFUND)
    tasks.deliver()

    assert receiver.requests == []
    assert list(models.Delivery.objects.filter(state="failed").values_list("error", flat=True)) == [guard.REFUSAL] * 2
    socket.create_connection(("127.0.0.1", receiver.server_port)).close()  # other threads are not affected


def test_an_address_counts_as_private_in_any_spelling():
    assert all(map(guard.is_private, ["127.0.0.1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::", "[::1]"]))
