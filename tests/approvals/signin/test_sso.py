from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import flask
import pytest
import requests
from django.core.management import CommandError

from approvals import models
from approvals.admin import setup
from approvals.signin import mail
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin.kit import NEW, enrol, follow, is_in, journalled, link_in, sign_in
from tests.support import operator
from tests.support.portal import free_port
from tests.support.team import PASSWORD

NEWCOMER = {"preferred_username": "newcomer", "email": "new@example.com", "email_verified": True, "groups": ["support"]}


def settings_of(username):
    return models.Person.objects.get(username=username).record.settings


def proof_of(username):
    return {"preferred_username": "whatever", "email": f"{username}@Example.com", "email_verified": True}


def test_a_newcomer_gets_the_roles_and_groups_that_the_provider_names(provider):
    groups = ["platform", "/Finance/Team leads", "CN=odd,DC=x", "a\x00", 7, "platform"]
    subject = provider.account(**{**NEWCOMER, "groups": groups})
    assert provider.sign_in(subject, Visitor().get("approvals/")).path == "approvals/"
    held = settings_of("newcomer")
    assert (held.email, held.roles) == ("new@example.com", ("administrator", "approver"))
    assert held.groups == ("/Finance/Team leads", "platform")
    assert journalled("newcomer", "s") == [
        ("sso_linked", {"issuer": provider.url, "subject": subject, "how": "created"}),
        ("signed_in", {"method": "sso", "second_factor": None, "ip_address": "127.0.0.1"}),
    ]


def test_each_sign_in_syncs_even_an_owner_and_keeps_what_is_the_portals(team, provider):
    name = team.name("owner")
    away = {"stand_in": team.name("backup"), "until": "2099-01-01"}
    team.set_person("owner", roles=["approver", "auditor"], notify=[{"email": "pager@example.com"}], away=away)
    before = settings_of(name)
    subject = provider.account(**proof_of(name), groups="support")
    assert is_in(provider.sign_in(subject))
    assert (settings_of(name).roles, settings_of(name).groups) == (("approver", "auditor"), ("support",))

    provider.account(subject, preferred_username=team.name("admin"), email="moved@example.com")
    assert is_in(provider.sign_in(subject))
    after = settings_of(name)
    assert (after.email, after.roles, after.groups) == ("moved@example.com", ("auditor",), ())
    assert (after.away, after.notify) == (before.away, before.notify)

    provider.account(subject, email="unproven@example.com", email_verified=False)
    entries = len(journalled(name, "configured"))
    assert is_in(provider.sign_in(subject))
    assert (settings_of(name), len(journalled(name, "configured"))) == (after, entries)


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"groups": ["sales", "Support"]}, "None of your groups"),
        ({"groups": {"support": True}}, "None of your groups"),
        ({"preferred_username": "two words"}, "no username"),
        ({"preferred_username": ["a"]}, "no username"),
    ],
)
def test_a_stranger_without_a_role_or_a_name_is_told_why_not(provider, claims, why):
    page = provider.sign_in(provider.account(**{**NEWCOMER, **claims}))
    assert (page.status, why in page.text, is_in(page), models.Person.objects.count()) == (403, True, False, 0)


@pytest.mark.parametrize("has_password", [True, False])
def test_a_username_or_an_unverified_email_takes_over_nobody(team, provider, has_password):
    name = team.name("admin")
    before = settings_of(name)
    if has_password:
        team.password_for("admin")
    for claims in (
        {**NEWCOMER, "preferred_username": name},
        {**NEWCOMER, "preferred_username": name.upper()},
        {**NEWCOMER, "preferred_username": name.replace("a", "\uff41")},
        {**NEWCOMER, **proof_of(name), "email_verified": False},
        {**NEWCOMER, **proof_of(name), "email_verified": "false"},
        {"preferred_username": name, "email": f"{name}@example.com", "groups": ["support"]},
    ):
        page = provider.sign_in(provider.account(**claims))
        assert (page.status, "Ask an administrator for an invitation" in page.text, is_in(page)) == (403, True, False)
    assert (settings_of(name), len(journalled(name, "sign_in_failed"))) == (before, 1)


def test_a_second_subject_with_the_same_verified_email_stays_out(provider):
    assert is_in(provider.sign_in(provider.account(**NEWCOMER)))
    assert provider.sign_in(provider.account(**NEWCOMER)).status == 403


def test_a_name_in_another_case_makes_no_second_person_in_any_alphabet(provider):
    operator.apply("people: [{username: émile, roles: [approver]}]")
    page = provider.sign_in(provider.account(**{**NEWCOMER, "preferred_username": "Émile"}))
    assert (page.status, models.Person.objects.count()) == (403, 1)


def test_a_shared_address_needs_the_username_too(team, provider):
    team.set_person("backup", email=f"{team.name('owner')}@example.com")
    claims = proof_of(team.name("owner"))
    assert provider.sign_in(provider.account(**claims)).status == 403
    provider.sign_in(provider.account(**{**claims, "preferred_username": team.name("backup")}))
    assert [bool(journalled(team.name(who), "signed_in")) for who in ("owner", "backup")] == [False, True]


def test_the_same_subject_at_another_issuer_is_someone_else(provider, configure):
    subject = provider.account(**{**NEWCOMER, "email_verified": False})
    assert is_in(provider.sign_in(subject))
    provider.url = provider.url.replace("localhost", "127.0.0.1")
    configure(OIDC_ISSUER=provider.url)
    assert provider.sign_in(subject).status == 403


def test_an_invitation_links_someone_whom_no_email_vouches_for(team, provider):
    name = team.name("backup")
    link = operator.command("invite", name).strip()
    taken, subject = provider.account(**NEWCOMER), provider.account(groups=["support"])
    provider.sign_in(taken)
    assert "for someone else" in provider.sign_in(taken, follow(link)).text
    spare_tab = follow(link)
    assert provider.sign_in(subject, follow(link)).path == ""
    assert "no longer works" in provider.sign_in(provider.account(**NEWCOMER), spare_tab).text
    assert is_in(provider.sign_in(subject))
    assert len(journalled(name, "signed_in")) == 2


@pytest.mark.parametrize("linked", [True, False])
def test_a_deactivated_person_stays_out(team, provider, linked):
    subject = provider.account(**proof_of(team.name("backup")), groups=["platform"])
    if linked:
        provider.sign_in(subject)
    team.set_person("backup", active=False)
    page = provider.sign_in(subject)
    assert ("deactivated" in page.text, is_in(page), settings_of(team.name("backup")).active) == (True, False, False)


def test_once_linked_a_person_has_no_password_and_no_way_to_one(owner, provider, mailoutbox):
    def ask_for_reset():
        Visitor().get("login/reset/").send(email=f"{owner}@example.com")
        mail._background.submit(lambda: None).result()

    before = sign_in(owner)
    ask_for_reset()
    page = provider.sign_in(provider.account(**proof_of(owner), groups=["support"]))
    ask_for_reset()
    [earlier] = mailoutbox
    assert (is_in(before), is_in(sign_in(owner)), follow(link_in(earlier)).status) == (False, False, 404)
    assert "cannot have a password" in page.visitor.post("password_change/", old_password=PASSWORD, **NEW).text
    for command in ("changepassword", "invite"):
        with pytest.raises(CommandError, match="cannot"):
            operator.command(command, owner)
    assert is_in(follow(operator.command("invite", owner, "--start-over").strip()).send(**NEW))
    assert not is_in(page)


def test_with_passwords_off_no_door_takes_one(provider, configure):
    first = follow(setup.link(""))
    operator.apply("people: [{username: ada, roles: [approver]}, {username: bo, roles: [approver]}]")
    operator.set_password("ada", PASSWORD)
    before, form = sign_in("ada"), Visitor().get("login/")
    invitation = follow(operator.command("invite", "bo").strip())
    configure(PASSWORDS="off")
    assert "Password" not in Visitor().get("login/").text
    assert not is_in(before)
    assert not is_in(form.send(username="ada", password=PASSWORD))
    assert not is_in(invitation.send(**NEW))
    assert first.send(username="eve", password=PASSWORD, again=PASSWORD).status == 404
    assert (setup.link(""), Visitor().get("login/reset/").status, journalled("bo", "password")) == (None, 404, [])
    assert is_in(provider.sign_in(provider.account(**NEWCOMER)))


@pytest.mark.parametrize(("required", "landing"), [("true", "totp/add/"), ("passwords", "")])
def test_whether_totp_is_required_after_sso_and_that_it_is_asked_once_added(provider, configure, required, landing):
    configure(REQUIRE_TOTP=required)
    subject = provider.account(**NEWCOMER)
    page = provider.sign_in(subject)
    assert page.path == landing
    phone, _ = enrol(page.visitor)
    page = provider.sign_in(subject)
    assert (page.path, is_in(page)) == ("login/code/", False)
    assert is_in(page.send(code=phone.code(30)))


def test_the_code_is_redeemed_with_the_verifier_of_its_challenge(provider):
    page, seen = Visitor().get("login/"), {}
    address = provider.begin(page)
    with flask.request_started.connected_to(lambda _: seen.update(flask.request.form.to_dict())):
        page.visitor.client.get(provider.answer(address, sub=provider.account(**NEWCOMER)))
    challenge = urlsafe_b64encode(sha256(seen["code_verifier"].encode()).digest()).decode().rstrip("=")
    assert (parse_qs(urlsplit(address).query)["code_challenge"], is_in(page)) == ([challenge], True)


def test_an_answer_counts_only_once_and_in_the_browser_that_asked(provider):
    page = Visitor().get("login/")
    answer = provider.answer(provider.begin(page), sub=provider.account(**NEWCOMER))
    assert Visitor().client.get(answer).status_code == 403
    assert [page.visitor.client.get(answer).status_code for _ in range(2)] == [302, 403]
    assert page.visitor.client.get(provider.answer(provider.begin(Visitor().get("")), action="deny")).status_code == 403


def test_a_provider_that_is_down_or_not_ours_gives_a_plain_page(provider, configure, caplog):
    page = Visitor().get("login/")
    answer = provider.answer(provider.begin(page), sub=provider.account(**NEWCOMER))
    configure(OIDC_ISSUER=f"http://127.0.0.1:{free_port()}")
    assert page.visitor.client.get(answer).status_code == 502
    assert "could not be reached" in page.visitor.post("login/sso/", **page.forms[0]).text
    configure(OIDC_ISSUER=provider.url.replace("//", "//other@"))
    assert page.visitor.post("login/sso/", **page.forms[0]).status == 502
    assert "calls itself" in caplog.text


def test_without_a_provider_its_routes_are_not_found(db):
    page = Visitor().get("login/")
    assert (page.visitor.post("login/sso/", **page.form()).status, Visitor().get("login/sso/callback/").status) == (
        404,
        404,
    )


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_groups_that_the_provider_left_out_refuse_the_sign_in_and_change_nothing(provider, overage):
    subject = provider.account(**NEWCOMER)
    assert is_in(provider.sign_in(subject))
    before = settings_of("newcomer")
    provider.account(subject, **{name: value for name, value in NEWCOMER.items() if name != "groups"}, **overage)
    page = provider.sign_in(subject)
    assert (page.status, "in too many" in page.text, settings_of("newcomer")) == (403, True, before)


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_the_client_proves_itself_in_the_way_that_is_set(provider, configure, method):
    configure(OIDC_AUTH_METHOD=method, OIDC_CLIENT_SECRET="a+b:c")
    with mock.patch("requests.Session.send", autospec=True, side_effect=requests.Session.send) as send:
        assert is_in(provider.sign_in(provider.account(**NEWCOMER)))
    [asked] = [call.args[1] for call in send.call_args_list if call.args[1].method == "POST"]
    basic = asked.headers.get("Authorization") == "Basic " + b64encode(b"portal:a%2Bb%3Ac").decode()
    assert (basic, "client_secret" in asked.body) == (method == "client_secret_basic", method == "client_secret_post")
