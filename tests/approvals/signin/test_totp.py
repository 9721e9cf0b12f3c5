import pytest

from approvals.access import Caller
from approvals.admin import setup
from approvals.domain.refusals import Conflict, Forbidden
from approvals.live.consumers import _signed_in
from approvals.signin import people
from audit.models import Entry
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin.kit import NEW, Phone, enrol, follow, is_in, journalled, recovery_codes, sign_in
from tests.support import operator
from tests.support.team import PASSWORD, REFUND

pytestmark = pytest.mark.one_database


def has_socket(visitor):
    return bool(_signed_in(f"agentpause_session={visitor.client.cookies['agentpause_session'].value}"))


def test_a_password_alone_opens_nothing_and_each_code_works_once(owner, visitor):
    phone, codes = enrol(visitor)
    for code, kind in ((phone.code(30), "totp"), (codes[0], "recovery_code")):
        page = Visitor().get("approvals/").send(username=owner, password=PASSWORD)
        assert (page.path, is_in(page), has_socket(page.visitor)) == ("login/code/", False, False)
        assert page.send(code=f"{code[:3]} {code[3:]}").path == "approvals/"
        assert has_socket(page.visitor)
        assert journalled(owner, "signed_in")[-1][1]["second_factor"] == kind
        assert "wrong, or has been used" in sign_in(owner).send(code=code).text
    assert "9 recovery codes left" in visitor.get("totp/").text
    for secret in (phone.key, codes[0]):
        assert not Entry.objects.filter(payload__text__contains=secret).exists()


def test_a_wrong_code_enrols_nobody_and_a_reload_keeps_the_key(owner, visitor):
    page = visitor.get("totp/add/")
    phone = Phone(page.text)
    for typed in (phone.code(300), "", "\u0661\u0662\u0663", "1\x00"):
        assert 'role="alert"' in page.send(code=typed).html
    assert (journalled(owner, "totp"), is_in(sign_in(owner))) == ([], True)
    assert len(recovery_codes(visitor.get("totp/add/").send(code=phone.code()))) == 10
    assert recovery_codes(page.send(code=phone.code(30))) == []


def test_wrong_codes_are_limited_across_sign_ins_and_for_the_day(owner, visitor, clock):
    phone, _ = enrol(visitor)
    for _ in range(6):
        for n in range(5):
            assert "wrong" in sign_in(owner, REMOTE_ADDR=f"192.0.2.{n}").send(code="1").text
        assert "too many wrong codes" in sign_in(owner).send(code=phone.code(30)).text
        clock(301)
    assert "too many wrong codes" in sign_in(owner).send(code=phone.code()).text
    assert len(journalled(owner, "sign_in_failed")) == 30
    clock(86400)
    assert is_in(sign_in(owner).send(code=phone.code()))


@pytest.mark.parametrize("event", ["deactivation", "new password", "cancel", "delay"])
def test_what_ends_a_sign_in_that_waits_for_its_code(team, owner, visitor, clock, event):
    _, codes = enrol(visitor)
    page = sign_in(owner)
    {
        "deactivation": lambda: team.set_person("owner", active=False),
        "new password": lambda: team.password_for("owner"),
        "cancel": lambda: page.visitor.post("logout/", **page.forms[0]),
        "delay": lambda: clock(16 * 60),
    }[event]()
    assert page.send(code=codes[0]).path == "login/"


def test_until_enrolled_a_person_reaches_no_page_action_or_socket(team, owner, visitor, configure):
    run = team.agent.open()
    decision = visitor.request(run.ask("refund", REFUND))
    configure(REQUIRE_TOTP="true")
    for path in ("", "inbox/", "audit/", "password_change/", "totp/", "login/", decision.path):
        assert visitor.get(path).path == "totp/add/"
    assert decision.send("approve", reason="Fine").path == "totp/add/"
    assert (run.status, has_socket(visitor)) == ("waiting", False)

    page = visitor.get(decision.path)
    asked = page.visitor.client.get("/admin/runs/")["Location"].removeprefix("/admin/")
    saved = visitor.post(asked, **{**page.form(), "code": Phone(page.text).code()})
    assert (saved.links, is_in(saved), has_socket(visitor)) == (["runs/"], True, True)


def test_a_session_that_gave_no_code_gains_nothing_from_an_enrolment_elsewhere(owner, configure):
    configure(REQUIRE_TOTP="passwords")
    other = sign_in(owner)
    enrol(sign_in(owner).visitor)
    assert (has_socket(other.visitor), other.visitor.get("runs/").path) == (False, "login/")


def test_a_session_that_an_enrolment_ended_stays_ended_when_the_app_is_removed(team, owner):
    idle, someone_else = sign_in(owner), team.name("auditor")
    team.password_for("auditor")
    bystander = sign_in(someone_else)
    enrol(sign_in(owner).visitor)
    people.reset_second_factor(Caller.person(team.name("admin")), owner, "Lost phone")
    assert (has_socket(idle.visitor), idle.visitor.get("runs/").path) == (False, "login/")
    assert has_socket(bystander.visitor)


def test_the_setup_link_and_an_invitation_lead_to_enrolment_too(db, configure):
    configure(REQUIRE_TOTP="true")
    assert follow(setup.link("")).send(username="ada", password=PASSWORD, again=PASSWORD).path == "totp/add/"
    operator.apply("people: [{username: bo, roles: [approver]}]")
    assert follow(operator.command("invite", "bo").strip()).send(**NEW).path == "totp/add/"


def test_enrolling_takes_a_recent_sign_in(owner, visitor, clock):
    page = visitor.get("totp/add/")
    clock(16 * 60)
    stale = page.send(code=Phone(page.text).code())
    assert "Sign in again first" in stale.text
    assert "Scan the picture" in visitor.post("logout/", **stale.form()).send(username=owner, password=PASSWORD).text


def test_replacing_the_codes_and_removing_the_app_each_take_a_code(owner, visitor):
    _, old = enrol(visitor)
    assert "wrong" in visitor.post("totp/", code="1", remove="").text
    new = recovery_codes(visitor.post("totp/", code=old[0]))
    assert "wrong" in visitor.post("totp/", code=old[1], remove="").text
    assert "You have no authenticator app" in visitor.post("totp/", code=new[0], remove="").text
    kinds = [kind for kind, _ in journalled(owner) if "sign" not in kind and "votes" not in kind]
    assert (kinds[1:], is_in(sign_in(owner))) == (["totp_added", "recovery_codes_replaced", "totp_removed"], True)


def test_removing_a_required_app_leads_straight_to_a_new_one(visitor, configure):
    _, codes = enrol(visitor)
    configure(REQUIRE_TOTP="true")
    assert (visitor.post("totp/", code=codes[0], remove="").path, has_socket(visitor)) == ("totp/add/", False)


def test_an_administrator_resets_another_persons_second_factor(team, owner, visitor, mailoutbox):
    admin = Caller.person(team.name("admin"))
    enrol(visitor)
    assert people.methods(admin)[owner].totp
    for caller, username in ((Caller.person(team.name("auditor")), owner), (admin, admin.name)):
        with pytest.raises(Forbidden):
            people.reset_second_factor(caller, username, "Lost phone")
    people.reset_second_factor(admin, owner, "Lost phone")
    assert (has_socket(visitor), visitor.get("runs/").path, is_in(sign_in(owner))) == (False, "login/", True)
    assert journalled(owner, "totp_removed") == [("totp_removed", {"reason": "Lost phone"})]
    assert f"made by {admin.name}, with this reason: Lost phone" in mailoutbox[-1].body
    with pytest.raises(Conflict):
        people.reset_second_factor(admin, owner, "Again")
