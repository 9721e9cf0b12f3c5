import pytest

from approvals import models
from approvals.admin import setup
from tests.approvals.admin.visitor import Visitor
from tests.support import operator
from tests.support.team import PASSWORD

READERS = ["policy/test/", "people/", "tokens/", "notifications/", "settings/"]
FIRST = {"username": "ada", "password": PASSWORD, "again": PASSWORD}


def open_link(link):
    return Visitor().get(link.removeprefix("/admin/"))


@pytest.mark.parametrize(
    ("who", "sidebar"),
    [
        ("owner", ["inbox/", "runs/", "agents/", "grants/", "budgets/", "approvals/"]),
        ("outsider", ["inbox/", "runs/", "approvals/"]),
        ("auditor", ["runs/", "agents/", "grants/", "budgets/", "approvals/", "audit/", *READERS]),
        (
            "admin",
            ["inbox/", "runs/", "agents/", "grants/", "budgets/", *READERS, "tasks/", "start/", "approvals/", "audit/"],
        ),
    ],
)
def test_each_role_lands_on_the_overview_beside_its_own_jobs(team, who, sidebar):
    page = Visitor().get("").send(username=team.name(who), password=team.password_for(who))
    assert page.path == ""
    assert page.links[2 : page.links.index("password_change/")] == ["", *sidebar]


def test_a_wrong_password_or_a_deactivated_person_stays_out(team, visit):
    signed_in, password = visit("backup"), team.password_for("backup")
    assert "do not match" in Visitor().get("").send(username=team.name("backup"), password="wrong").text
    team.set_person("backup", active=False)
    assert Visitor().get("").send(username=team.name("backup"), password=password).path == "login/"
    assert signed_in.get("inbox/").path == "login/"


def test_changing_the_password_and_signing_out(team, visit):
    old, new = team.password_for("owner"), "another-long-password"
    owner = visit("owner")
    form = owner.get("password_change/")
    assert "too short" in form.send(old_password=old, new_password1="short", new_password2="short").text
    assert "Password changed" in form.send(old_password=old, new_password1=new, new_password2=new).text
    assert owner.get("logout/").path == "", "Opening the address signs nobody out."
    assert "You are signed out" in owner.post("logout/").text
    assert owner.get("").send(username=team.name("owner"), password=new).path == ""


def test_the_setup_link_creates_one_administrator_and_never_works_again(db):
    assert "There is no administrator yet" in Visitor().get("login/").text
    link = setup.link("")
    spare_tab = open_link(link)
    page = open_link(link).send(**FIRST)
    assert (page.path, "Name an agent" in page.text, setup.link("")) == ("start/", True, None)
    assert "There is no administrator yet" not in Visitor().get("login/").text
    assert spare_tab.send(**{**FIRST, "username": "eve"}).status == 404

    operator.apply("people: [{username: ada, roles: [approver], active: false}]")
    assert spare_tab.send(**{**FIRST, "username": "eve"}).status == 404
    assert list(models.Person.objects.values_list("username", flat=True)) == ["ada"]
    assert open_link(setup.link("")).status == 200


def test_the_setup_link_outlives_other_configuration_but_not_its_hour(db, clock):
    link = setup.link("")
    operator.apply("people: [{username: bo, roles: [approver]}]")
    assert (open_link(link).status, open_link(link.replace("first", "other")).status) == (200, 404)
    clock(3601)
    assert open_link(link).status == 404


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"username": "a b"}, "is not a username"),
        ({"username": "bo"}, "has this username already"),
        ({"email": "nope"}, "not an email address"),
        ({"password": "short", "again": "short"}, "too short"),
        ({"again": "different"}, "differ"),
    ],
)
def test_the_setup_form_names_what_is_wrong(db, typed, problem):
    operator.apply("people: [{username: bo, roles: [approver]}]")
    assert problem in open_link(setup.link("")).send(**{**FIRST, **typed}).text
    assert setup.link("")
