import re
from types import SimpleNamespace

import pytest
from allauth.mfa.models import Authenticator

from approvals import models
from approvals.signin.models import Identity
from tests.approvals.admin.visitor import Visitor
from tests.support.team import PASSWORD, REFUND


def settings_of(name):
    return models.Person.objects.get(pk=name).record.settings


def link_on(page):
    return re.search(r"/admin/(login/link/[\w-]+/)", page.html)[1]


@pytest.fixture
def no_mail_server(settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"


def test_the_list_says_how_each_person_signs_in_and_finds_by_group(team, visit):
    team.set_person("owner", groups=["Finance"])
    team.password_for("owner")
    text = visit("auditor").get("people/", q="finan").text
    assert f"{team.name('owner')}@example.com Approver · in Finance active Password" in text
    assert team.name("backup") not in text


def test_a_new_person_gets_in_by_a_link_that_is_shown_once(visit, no_mail_server):
    admin = visit("admin")
    form = admin.get("people/-/add/")
    link = link_on(form.send(username="add", groups="Finance\r\n\r\n Support ", reason="Joined"))
    assert (settings_of("add").roles, settings_of("add").groups) == (("approver",), ("Finance", "Support"))
    assert "There is a person named add already" in form.send(username="ADD", reason="Joined").text
    assert "login/link" not in admin.get("people/add/").html
    assert Visitor().get(link).send(new_password1=PASSWORD, new_password2=PASSWORD).path == ""


def test_names_differ_by_more_than_case_in_any_alphabet(visit, no_mail_server):
    form = visit("admin").get("people/-/add/")
    form.send(username="émile", reason="Joined")
    assert "There is a person named émile already" in form.send(username="Émile", reason="Joined").text


def test_a_link_that_is_emailed_is_not_shown(visit, mailoutbox):
    page = visit("admin").get("people/-/add/").send(username="new", email="new@example.com", reason="Joined")
    assert (page.path, "login/link" in page.html, mailoutbox[0].to) == ("people/new/", False, ["new@example.com"])


def test_reloading_an_invitation_leaves_its_link_working(team, visit, no_mail_server):
    form = visit("admin").get(f"people/{team.name('owner')}/invite/")
    link, again = link_on(form.send(reason="Joined")), form.send(reason="Joined")
    assert ("login/link" in again.html, Visitor().get(link).status) == (False, 200)
    assert (Visitor().get(link_on(again.send())).status, Visitor().get(link).status) == (200, 404)


def test_edits_to_different_fields_both_stand_and_to_the_same_field_clash(team, visit):
    name = team.name("backup")
    team.set_person("backup", notify=[{"email": "pager@example.com"}])
    first, second, third = (visit("admin").get(f"people/{name}/edit/") for _ in range(3))
    first.send(groups="Finance", reason="Moved")
    second.send(roles=["approver", "auditor"], reason="Audits too")
    clash = third.send(groups="Support", reason="Moved")
    assert "Someone else has changed this to: Finance" in clash.text
    assert settings_of(name).groups == ("Finance",)
    clash.send()
    now = settings_of(name)
    assert (now.groups, now.roles, len(now.notify)) == (("Support",), ("approver", "auditor"), 1)


def test_a_form_that_was_open_does_not_reactivate_someone(team, visit):
    form = visit("admin").get(f"people/{team.name('backup')}/edit/")
    team.set_person("backup", active=False)
    form.send(groups="Finance", reason="Moved")
    assert not settings_of(team.name("backup")).active


def test_an_owner_keeps_the_approver_role(team, visit):
    page = visit("admin").get(f"people/{team.name('owner')}/edit/").send(roles=[], reason="Moved")
    assert "an owner needs the approver role" in page.text


def test_a_changed_address_and_a_reset_second_factor_are_plain_to_see(team, visit, mailoutbox):
    name, admin = team.name("owner"), visit("admin")
    Authenticator.objects.create(user_id=name, type="totp", data={})
    admin.get(f"people/{name}/edit/").send(email="other@example.com", reason="Asked")
    admin.get(f"people/{name}/second-factor/").send(reason="Lost phone")
    assert not Authenticator.objects.exists()
    assert (mailoutbox[0].to, "other@example.com" in mailoutbox[0].body) == ([f"{name}@example.com"], True)
    text = visit("auditor").get(f"people/{name}/").text
    assert f"changed the address of {name} from {name}@example.com to other@example.com" in text
    assert "Lost phone" in text


def test_the_form_says_what_single_sign_on_overwrites(team, visit, settings):
    name, admin = team.name("owner"), visit("admin")
    assert "overwrites" not in admin.get(f"people/{name}/edit/").text
    settings.AGENTPAUSE_OIDC = SimpleNamespace(name="Staff ID", role_groups={"approver": {"support"}})
    Identity.objects.create(person_id=name, issuer="https://id.example.com", subject="1")
    assert "next sign-in overwrites their groups, the approver role" in admin.get(f"people/{name}/edit/").text


@pytest.mark.parametrize("others", [[], ["administrator"]])
def test_an_administrator_cannot_lock_everyone_out(team, visit, others):
    team.set_person("outsider", roles=others)  # who has no way to sign in
    name, admin = team.name("admin"), visit("admin")
    assert "another" in admin.get(f"people/{name}/edit/").send(roles=["approver"], reason="Moved").text.lower()
    assert admin.post(f"people/{name}/deactivate/", reason="Left").status == 409
    assert (settings_of(name).active, "administrator" in settings_of(name).roles) == (True, True)


def test_deactivating_shows_what_is_voided_and_broken_before_it_happens(team, visit):
    team.require_votes(2, "owner", "backup")
    name, run = team.name("owner"), team.agent.open()
    team.owner.decide(run.ask("refund", REFUND), "approve")
    team.grant(tool="credit")
    page = visit("admin").get(f"people/{name}/deactivate/")
    for words in ("unused vote on refund", "standing grant for credit", team.owner.token[:15], "1 open run"):
        assert words in page.text

    review = page.send(heir=team.name("outsider"), reason="Left")
    assert f"needs 2 votes, and only {team.name('backup')} may vote" in review.text
    assert "could no longer be approved" in review.text
    changed = review.send(heir=team.name("backup"))
    assert (settings_of(name).active, "vote.voided" in run.types()) == (True, False)

    assert "is deactivated" in changed.send().text
    assert (run.read()["owner"], team.agent.open().read()["owner"]) == (team.name("backup"),) * 2
    team.owner.get("/runs", 401)


def test_someone_who_owns_nothing_is_deactivated_in_one_step_and_can_come_back(team, visit):
    name, admin = team.name("outsider"), visit("admin")
    admin.get(f"people/{name}/deactivate/").send(reason="Left")
    assert not settings_of(name).active
    admin.get(f"people/{name}/reactivate/").send(reason="Back")
    assert settings_of(name).active


def test_the_agents_of_someone_deactivated_by_file_are_handed_on(team, visit):
    team.set_person("owner", active=False)
    admin, agent, path = visit("admin"), f"agents/{team.name('bot')}/", f"people/{team.name('owner')}/deactivate/"
    assert "is not active, and still owns" in admin.get("agents/").text
    assert path in admin.get(agent).links
    admin.get(path).send(heir=team.name("outsider"), reason="Left").send()
    assert f"Owned by {team.name('outsider')}" in admin.get(agent).text
