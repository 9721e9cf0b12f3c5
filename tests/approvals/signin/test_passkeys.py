import json

import pytest

from approvals.access import Caller
from approvals.signin import people
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin.kit import NEW, ORIGIN, Key, enrol, follow, is_in, journalled, sign_in
from tests.support import operator

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("named_host")]
one_database = pytest.mark.one_database


def by_key(key, **differently):
    page = Visitor().get("login/")
    return page.visitor.post("login/passkey/", **page.forms[-2] | key.answer(page, "sign_in", **differently))


def test_a_passkey_signs_in_by_itself_and_is_asked_for_after_a_password(owner, visitor, configure):
    elsewhere, key = sign_in(owner), Key(visitor)
    configure(REQUIRE_TOTP="true")
    assert (is_in(visitor.get("")), is_in(elsewhere), is_in(by_key(key))) == (True, False, True)
    page = sign_in(owner)
    assert (page.path, is_in(page), is_in(page.send(code="123456"))) == ("login/code/", False, False)
    assert is_in(page.send(**key.answer(page, "second_factor")))
    how = [(data["method"], data["second_factor"]) for _, data in journalled(owner, "signed_in")]
    assert how[-2:] == [("passkey", None), ("password", "passkey")]


@one_database
def test_a_passkey_meets_the_requirement_of_a_second_factor(visitor, configure):
    configure(REQUIRE_TOTP="true")
    assert visitor.get("runs/").path == "totp/add/"
    Key(visitor)
    assert visitor.get("runs/").path == "runs/"
    assert visitor.get("passkeys/").send(remove="").visitor.get("runs/").path == "totp/add/"


@one_database
def test_an_answer_must_be_verified_fresh_unused_and_for_this_site(team, owner, visitor, clock):
    key = Key(visitor)
    assert not is_in(by_key(key, verified=False))
    assert not is_in(by_key(key, origin="https://other.portal.example.com"))
    page = sign_in(owner)
    assert not is_in(page.send(**key.answer(page, "sign_in")))
    team.password_for("backup")
    assert not is_in(page.send(**Key(sign_in(team.name("backup")).visitor).answer(page, "second_factor")))
    answer = key.answer(page, "second_factor")
    clock(301)
    assert "too late" in page.send(**answer).text
    assert is_in(page.send(**(answer := key.answer(page, "second_factor"))))
    again = sign_in(owner)
    key.answer(again, "second_factor")
    assert not is_in(again.send(**answer))


@one_database
def test_a_malformed_answer_is_refused(owner, visitor):
    key, page = Key(visitor), Visitor().get("login/")
    whole = json.loads(key.answer(page, "sign_in")["passkey"])
    cut = [json.dumps({**whole, "response": {**whole["response"], part: "AAAA"}}) for part in whole["response"]]
    for text in ("", "null", "[]", "{}", "[" * 5000, '{"id": 1, "rawId": 1, "response": 1}', *cut):
        key.answer(page, "sign_in")
        assert page.visitor.post("login/passkey/", **page.forms[-2] | {"passkey": text}).status == 403
        key.challenge(own := visitor.get("passkeys/"), "add")
        assert "not be verified" in own.send(row="", name="Phone", passkey=text).text


@one_database
def test_passkeys_are_named_and_removed_by_their_holder_alone(team, owner, visitor, clock):
    key = Key(visitor)
    phone, _ = enrol(visitor)
    assert "visible characters" in visitor.get("passkeys/").send(name="a\u202eb").text
    page, elsewhere = visitor.get("passkeys/").send(name="<Desk>"), by_key(key)
    assert page.form()["name"] == "<Desk>"
    team.password_for("backup")
    theirs = sign_in(team.name("backup")).visitor.get("passkeys/")
    assert "No such passkey" in theirs.send(row=page.form()["row"], name="x", remove="").text
    assert (is_in(page.send(remove="")), is_in(elsewhere), is_in(by_key(key))) == (True, False, False)
    assert is_in(sign_in(owner).send(code=phone.code(30)))
    assert [kind for kind, _ in journalled(owner, "passkey")] == ["passkey_added", "passkey_renamed", "passkey_removed"]
    clock(901)
    assert "Sign in again first" in visitor.get("passkeys/").text


@one_database
def test_removing_the_app_leaves_the_passkeys(owner, visitor):
    key, (_, codes) = Key(visitor), enrol(visitor)
    assert is_in(visitor.post("totp/", code=codes[0], remove=""))
    assert (is_in(by_key(key)), is_in(sign_in(owner))) == (True, False)


@one_database
@pytest.mark.parametrize("event", ["reset", "start over", "deactivation"])
def test_what_ends_a_passkey(team, owner, visitor, event):
    page = by_key(key := Key(visitor))
    if event == "reset":
        people.reset_second_factor(Caller.person(team.name("admin")), owner, "Lost laptop")
    elif event == "start over":
        assert is_in(follow(operator.command("invite", owner, "--start-over").strip()).send(**NEW))
    else:
        team.set_person("owner", active=False)
    assert (is_in(page), is_in(by_key(key))) == (False, False)


@one_database
def test_someone_linked_to_the_provider_cannot_sign_in_by_passkey_alone(owner, visitor, provider):
    before = by_key(key := Key(visitor))
    page = provider.sign_in(provider.account(email=f"{owner}@example.com", email_verified=True, groups=["support"]))
    assert (page.path, is_in(before)) == ("login/code/", False)
    assert is_in(page.send(**key.answer(page, "second_factor")))
    assert "You sign in through single sign-on" in by_key(key).text


@one_database
def test_the_page_says_where_browsers_refuse_passkeys(visitor, settings):
    for url, said in (("https://192.0.2.1", "on an IP address"), (ORIGIN.replace("https", "http"), "without HTTPS")):
        settings.AGENTPAUSE_PUBLIC_URL = url
        assert f"Browsers refuse passkeys {said}" in visitor.get("passkeys/").text
        assert "Use a passkey" not in Visitor().get("login/").text
