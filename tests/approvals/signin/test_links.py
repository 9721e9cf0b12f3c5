"""Invitations, and resetting a password."""

import pytest

from approvals.access import Caller
from approvals.domain.refusals import Conflict, Forbidden, Invalid, NotFound
from approvals.signin import mail, people
from audit.models import Entry
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin.kit import NEW, enrol, follow, is_in, journalled, link_in, sign_in
from tests.support import operator
from tests.support.portal import free_port


@pytest.fixture
def admin(team):
    return Caller.person(team.name("admin"))


def ask_for_reset(email, **sent_with):
    visitor = Visitor()
    visitor.client.defaults.update(sent_with)
    page = visitor.get("login/reset/").send(email=email)
    mail._background.submit(lambda: None).result()
    return page


def test_an_invitation_sets_the_first_password_once(team, admin, mailoutbox):
    name = team.name("backup")
    invitation = people.invite(admin, name, "Joins support")
    assert (invitation.emailed, link_in(mailoutbox[0])) == (True, invitation.link)
    assert people.methods(admin)[name] == people.Methods(False, False, False, False, invitation.expires_at)

    page, spare_tab = follow(invitation.link), follow(invitation.link)
    assert "too short" in page.send(new_password1="short", new_password2="short").text
    assert page.send(**NEW).path == ""
    assert spare_tab.send(**NEW).status == 404
    assert is_in(sign_in(name, NEW["new_password1"]))
    assert people.methods(admin)[name] == people.Methods(True, False, False, False, None)
    assert [kind for kind, _ in journalled(name)] == ["configured", "invited", "password_set", "signed_in", "signed_in"]
    for secret in (invitation.link.split("/")[-2], NEW["new_password1"]):
        assert not Entry.objects.filter(payload__text__contains=secret).exists()


@pytest.mark.parametrize("event", ["expiry", "another", "password", "new address", "deactivation"])
def test_what_ends_an_invitation(team, admin, clock, event):
    page = follow(people.invite(admin, team.name("backup"), "Joins").link)
    {
        "expiry": lambda: clock(3 * 86400 + 1),
        "another": lambda: people.invite(admin, team.name("backup"), "Again"),
        "password": lambda: team.password_for("backup"),
        "new address": lambda: team.set_person("backup", email="corrected@example.com"),
        "deactivation": lambda: team.set_person("backup", active=False),
    }[event]()
    assert page.send(**NEW).status == 404
    assert bool(people.methods(admin)[team.name("backup")].invited_until) == (event == "another")


def test_only_an_administrator_invites_and_never_into_an_account_in_use(team, admin, owner):
    team.set_person("outsider", active=False)
    for caller, username, reason, refusal in [
        (Caller.person(owner), team.name("backup"), "Why", Forbidden),
        (Caller.person(team.name("auditor")), "nobody-here", "Why", Forbidden),
        (Caller(admin.actor, "read"), team.name("backup"), "Why", Forbidden),
        (admin, "nobody-here", "Why", NotFound),
        (admin, team.name("backup"), " ", Invalid),
        (admin, team.name("outsider"), "Why", Conflict),
        (admin, owner, "Why", Conflict),
    ]:
        with pytest.raises(refusal):
            people.invite(caller, username, reason)
    with pytest.raises(Forbidden):
        people.invite(admin, owner, "Why", start_over=True)
    assert not Entry.objects.filter(type="person.invited").exists()


@pytest.mark.parametrize("backend", ["console", "smtp"])
def test_an_invitation_that_cannot_be_emailed_says_so_and_works(team, admin, settings, capsys, backend):
    settings.EMAIL_BACKEND = f"django.core.mail.backends.{backend}.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    invitation = people.invite(admin, team.name("backup"), "Joins")
    assert (invitation.emailed, follow(invitation.link).status, capsys.readouterr().out) == (False, 200, "")


def test_an_operator_starts_someone_over_and_they_are_told(owner, visitor, mailoutbox):
    enrol(visitor)
    link = operator.command("invite", owner, "--start-over").strip()
    assert (visitor.get("runs/").path, is_in(sign_in(owner))) == ("login/", False)
    assert "was removed by command line" in mailoutbox[-1].body
    assert journalled(owner, "credentials_cleared")
    assert follow(link).send(**NEW).path == ""


def test_how_people_sign_in_takes_three_queries_and_is_for_those_who_read_all(team, owner, django_assert_num_queries):
    with django_assert_num_queries(3):
        assert len(people.methods(Caller.person(team.name("auditor")))) == 5
    with pytest.raises(Forbidden):
        people.methods(Caller.person(owner))


def test_a_reset_link_works_once_and_ends_every_session(owner, mailoutbox):
    before = sign_in(owner)
    ask_for_reset(f"{owner.upper()}@example.com")
    ask_for_reset(f"{owner}@example.com")
    first, second = map(link_in, mailoutbox)
    assert is_in(follow(first).send(**NEW))
    assert (follow(first).status, follow(second).status, is_in(before)) == (404, 404, False)
    assert journalled(owner, "password_set") == [("password_set", {"how": "reset"})]


def test_a_reset_link_lasts_an_hour(owner, mailoutbox, clock):
    ask_for_reset(f"{owner}@example.com")
    clock(3601)
    assert follow(link_in(mailoutbox[0])).status == 404


def test_the_reset_page_says_the_same_of_everyone_and_writes_only_to_those_with_a_password(team, owner, mailoutbox):
    team.password_for("outsider")
    team.set_person("outsider", active=False)
    for _ in range(2):
        pages = [ask_for_reset(f"{team.name(who)}@example.com") for who in ("owner", "backup", "outsider", "nobody")]
        assert len({(page.status, page.text) for page in pages}) == 1
    assert [message.to for message in mailoutbox] == [[f"{owner}@example.com"]] * 2


def test_reset_mail_is_limited_for_each_mailbox_and_each_sender(owner, mailoutbox):
    for email in (f"{owner}@example.com", "nobody@example.com"):
        assert [ask_for_reset(email, REMOTE_ADDR=f"192.0.2.{n}").status for n in range(4)] == [200, 200, 200, 429]
    assert len(mailoutbox) == 3
    assert [ask_for_reset(f"guess-{n}@example.com").status for n in range(11)] == [200] * 10 + [429]


def test_a_reset_link_never_follows_the_host_header(owner, mailoutbox, settings):
    ask_for_reset(f"{owner}@example.com", HTTP_HOST="localhost:6666")
    settings.AGENTPAUSE_PUBLIC_URL = "https://portal.example.com"
    ask_for_reset(f"{owner}@example.com", HTTP_HOST="localhost:6666")
    starts = [link_in(message).partition("/admin/")[0] for message in mailoutbox]
    assert starts == ["http://testserver:80", "https://portal.example.com"]


def test_a_reset_still_asks_for_the_code(owner, visitor, mailoutbox):
    phone, _ = enrol(visitor)
    ask_for_reset(f"{owner}@example.com")
    page = follow(link_in(mailoutbox[-1])).send(**NEW)
    assert (page.path, is_in(page)) == ("login/code/", False)
    assert is_in(page.send(code=phone.code(30)))


def test_without_a_mail_server_no_reset_is_offered(db, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    assert ("login/reset/" in Visitor().get("login/").links, Visitor().get("login/reset/").status) == (False, 404)
