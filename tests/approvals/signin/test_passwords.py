import re

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver

from audit.models import Entry
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin.kit import NEW, enrol, is_in, journalled, sign_in
from tests.support import operator
from tests.support.team import PASSWORD

TOO_MANY = "too many failed attempts"


def routes(patterns, above=""):
    for entry in patterns:
        if hasattr(entry, "url_patterns"):
            yield from routes(entry.url_patterns, above + str(entry.pattern))
        else:
            yield above + str(entry.pattern), entry.callback.__module__


def test_only_these_account_routes_are_mounted():
    mounted = list(routes(get_resolver().url_patterns))
    assert {path for path, module in mounted if module.startswith("approvals.signin")} == {
        *("admin/login/", "admin/login/code/", "admin/login/sso/", "admin/login/sso/callback/", "admin/login/reset/"),
        *("admin/login/link/<secret>/", "admin/logout/", "admin/password_change/", "admin/totp/", "admin/totp/add/"),
        *("admin/login/passkey/", "admin/login/passkey/challenge/", "admin/passkeys/"),
    }
    others = [(path, module) for path, module in mounted if not module.startswith("approvals.signin")]
    assert [path for path, module in others if re.search("login|logout|password", path) or "auth" in module] == []


def test_signing_in_and_out_is_journalled_and_a_failure_only_for_someone_who_exists(owner):
    sign_in("nobody-here")
    sign_in(owner, "wrong-password")
    sign_in(owner, REMOTE_ADDR="192.0.2.7").visitor.post("logout/")
    assert journalled(owner, "sign") == [
        ("sign_in_failed", {"factor": "password", "ip_address": "127.0.0.1"}),
        ("signed_in", {"method": "password", "second_factor": None, "ip_address": "192.0.2.7"}),
        ("signed_out", {"ip_address": "192.0.2.7"}),
    ]
    assert not Entry.objects.filter(stream="person:nobody-here").exists()


@pytest.mark.parametrize(
    ("asked", "landing"),
    [("/admin/approvals/", "approvals/"), ("//elsewhere.example/", ""), ("http://localhost:9/x", "")],
)
def test_next_leads_on_within_the_portal_only(owner, asked, landing):
    assert Visitor().get("login/", next=asked).send(username=owner, password=PASSWORD).path == landing


@pytest.mark.parametrize("typed", ["", "a\x00b", "x" * 151, "\u202e<u>"])
def test_an_odd_username_is_only_refused(db, typed):
    page = sign_in(typed)
    assert (page.status, page.path, "u" in page.tags) == (200, "login/", False)


def test_five_failures_stop_even_the_right_password_whatever_the_address_host_or_spelling(team, owner, clock):
    for n in range(7):
        spelling = owner.replace("o", "\uff4f") if n % 2 else f" {owner} "
        page = sign_in(spelling, "wrong", REMOTE_ADDR=f"192.0.2.{n}", HTTP_HOST=f"localhost:{8000 + n}")
        assert (TOO_MANY in page.text) == (n >= 5)
    assert TOO_MANY in sign_in(owner).text
    assert len(journalled(owner, "sign_in_failed")) == 5
    assert is_in(sign_in(team.name("backup"), team.password_for("backup")))
    clock(301)
    assert is_in(sign_in(owner))


def test_one_address_gets_twenty_failures_whatever_it_says_it_forwards(owner):
    texts = [sign_in(f"guess-{n}", HTTP_X_FORWARDED_FOR=f"192.0.2.{n}").text for n in range(21)]
    assert [TOO_MANY in text for text in texts] == [False] * 20 + [True]
    assert (is_in(sign_in(owner)), is_in(sign_in(owner, REMOTE_ADDR="192.0.2.1"))) == (False, True)


def test_guessing_the_current_password_counts_towards_the_same_limit(owner, visitor):
    for _ in range(5):
        assert "not your current password" in visitor.post("password_change/", old_password="wrong", **NEW).text
    assert TOO_MANY in visitor.post("password_change/", old_password=PASSWORD, **NEW).text
    assert TOO_MANY in sign_in(owner).text


def test_a_change_of_password_ends_the_other_sessions(owner, visitor):
    elsewhere = sign_in(owner)
    changed = visitor.post("password_change/", old_password=PASSWORD, **NEW)
    assert (is_in(changed), is_in(elsewhere)) == (True, False)
    assert journalled(owner, "password") == [("password_set", {"how": "changed"})]


def test_a_session_ends_twelve_hours_after_sign_in_however_busy(owner, clock):
    page = sign_in(owner)
    clock(11 * 3600)
    assert is_in(page.visitor.post("password_change/", old_password=PASSWORD, **NEW))
    clock(3601)
    assert not is_in(page)


def test_nothing_here_writes_a_projected_column(owner):
    with CaptureQueriesContext(connection) as queries:
        visitor = sign_in(owner).visitor
        visitor.post("password_change/", old_password=PASSWORD, **NEW)
        enrol(visitor)
    updates = [query["sql"] for query in queries if query["sql"].startswith('UPDATE "approvals_person"')]
    assert {column for sql in updates for column in re.findall(r'"(\w+)" = ', sql.partition("WHERE")[0])} == {
        "last_login",
        "password",
        "seq",
        "waits",  # folded from the entry that the enrolment makes, as seq is
    }


def test_the_commands_journal_the_passwords_that_they_set(owner, monkeypatch):
    before = sign_in(owner)
    monkeypatch.setattr("agentpause.management.passwords.getpass", lambda *_: NEW["new_password1"])
    operator.command("changepassword", owner)
    operator.command("createsuperuser", "--username", "first-admin")
    for username in (owner, "first-admin"):
        assert journalled(username, "password") == [("password_set", {"how": "assigned"})]
        assert is_in(sign_in(username, NEW["new_password1"]))
    assert not is_in(before)
    with pytest.raises(CommandError, match="No such person"):
        operator.command("changepassword", "nobody-here")


def test_a_name_is_the_same_in_any_case_and_so_is_its_limit(owner):
    assert is_in(sign_in(owner.upper()))
    for typed in (owner, owner.upper(), owner.title(), owner, owner.upper()):
        sign_in(typed, "wrong")
    assert "too many failed attempts" in sign_in(owner.capitalize()).text
