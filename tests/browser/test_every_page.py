"""Every page passes `inspection`, keeps the console clean and fetches nothing from outside.

The pages come from the URL configuration, and one that tests/approvals/access/table/ does not list fails here.
`-k tokens` picks pages by their routes.
"""

import json
import re
from functools import cache
from types import SimpleNamespace

import pytest
from django.template.loader import render_to_string

from tests.approvals.access.expectations import Page
from tests.approvals.access.scene import filled
from tests.approvals.access.table import ROUTES
from tests.approvals.access.test_routes import PATTERNS
from tests.approvals.signin.kit import Phone
from tests.browser import full_portal
from tests.browser.inspection import flaws
from tests.browser.visits import PHONE, enter, watch
from tests.support.portal import Portal
from tests.support.receivers import mail_server
from tests.support.team import PASSWORD, Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow]

NOT_PAGES = {
    "settings/file/",  # a file
    *("audit/verify/", "runs/<run_id>/reveal/", "login/sso/", "login/sso/callback/"),  # they only lead elsewhere
    *("inbox/next/", "inbox/previous/"),
    *("login/passkey/", "login/passkey/challenge/"),  # tests/browser/test_passkeys.py uses them
    "(?P<url>.*)$",  # refused, as "nowhere/" is
}
OPENED_BY_A_WALK = {"setup/<token>/", "login/", "login/code/", "login/reset/", "login/link/<secret>/", "logout/"}
ADMIN_ROUTES = [pattern.removeprefix("admin/") for pattern in PATTERNS if pattern.startswith("admin/")]
PAGES = [route for route in ADMIN_ROUTES if route not in NOT_PAGES | OPENED_BY_A_WALK]
AT = {
    "runs/<run_id>/freezes/<int:seq>/": {"run_id": "$paused", "seq": "$freeze_seq"},
    **{f"agents/<name>/{page}/": {"name": "$coder"} for page in ("observed", "enforce", "policy/proposed")},
}
QUERIES = {"inbox/group/": "like=$like", "tokens/connect/": f"agent=$coder&digest={'0' * 64}"}
WHILE_EMPTY = [
    *(("approver", path) for path in ("", "inbox/", "runs/", "agents/", "grants/", "approvals/")),
    *(("administrator", path) for path in ("start/", "inbox/", "agents/", "people/", "tokens/", "settings/")),
    *(("administrator", path) for path in ("notifications/", "notifications/deliveries/", "audit/", "audit/holds/")),
]
OTHER_STATES = [
    *(f"approvals/${token}/" for token in ("question", "steered", "hostile_token", "Edit", "Bash", "letter")),
    *(f"runs/${run}/" for run in ("paused", "asleep", "ended", "hostile")),
    *(f"runs/$paused/{verb}/" for verb in ("resume", "undo", "edit")),
    *("runs/$asleep/wake/", "runs/$ended/steps/$done_seq/", "runs/$hostile/steps/$hostile_seq/"),
    "escalations/$out_of_budget/",
]


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """One portal, which is empty until a test asks for `full`. Each person has one tab."""
    portal, faults = Portal(tmp_path_factory.mktemp("pages")), []

    @cache
    def tab(username):
        page = browser.new_context(base_url=f"{portal.url}/admin/", viewport=PHONE).new_page()
        watch(page, portal.url, faults)
        if username:
            portal.set_password(username, PASSWORD)
            page.goto("inbox/")
            enter(page, username, PASSWORD)
        return page

    def inspect(page, refused=None):
        """Chromium logs a refusal's status as an error."""
        found = [*flaws(page), *(fault for fault in faults if f"status of {refused} " not in fault)]
        faults.clear()
        if found:
            pytest.fail("\n".join([page.url, *found]), pytrace=False)

    yield SimpleNamespace(portal=portal.start(), tab=tab, inspect=inspect)
    for context in browser.contexts:
        context.close()
    portal.close()
    assert "Traceback" not in portal.log


@pytest.fixture(scope="module")
def full(site):
    team = Team(site.portal)
    things, page = full_portal.fill(team), site.tab(team.name("admin"))
    page.goto(f"audit/holds/place/?run={things['paused']}")
    send(page, Reason="An investigation is open")
    things["hold_id"] = page.locator("[id^=hold-]").first.get_attribute("id").removeprefix("hold-")
    return SimpleNamespace(team=team, things={**things, "entry_id": 1})


def visit(page, path, status=200):
    answer = page.goto(path)
    assert (answer.status, answer.request.redirected_from) == (status, None), path
    return page


def send(page, **typed):
    for label, text in typed.items():
        page.get_by_role("textbox", name=label).first.fill(text)
    with page.expect_navigation():
        page.locator("form[method=post]:not(.menu *) button:visible").first.click()
    return page


def test_the_routes_that_are_set_apart_exist():
    assert {*NOT_PAGES, *OPENED_BY_A_WALK, *AT} <= set(ADMIN_ROUTES)


def test_the_setup_of_an_empty_portal(site):
    site.inspect(visit(site.tab(None), re.search(r"/admin/setup/\S+", site.portal.log)[0]))


@pytest.mark.parametrize(("role", "path"), WHILE_EMPTY)
def test_a_page_of_an_empty_portal(site, role, path):
    site.portal.apply(json.dumps({"people": [{"username": role, "roles": [role]}]}))
    site.inspect(visit(site.tab(role), path))


@pytest.mark.parametrize("route", PAGES)
def test_a_page_of_a_full_portal(site, full, route):
    listed = ROUTES.get(f"admin/{route}")
    assert isinstance(listed, Page), "List this page in tests/approvals/access/table/, or say here why it is none."
    arguments = {**full.things, **filled({**listed.at, **AT.get(route, {})}, full.things)}
    path = re.sub(r"<(?:\w+:)?(\w+)>", lambda name: str(arguments[name[1]]), route)
    # The administrator sees the most, but has neither the owner's inbox nor a vote.
    is_owners = route in ("", "inbox/", "inbox/group/") or "admin" not in (listed.sends or listed.opens)
    site.inspect(
        visit(
            site.tab(full.team.name("owner" if is_owners else "admin")),
            f"{path}?{filled(QUERIES.get(route, listed.query), full.things)}",
        )
    )


@pytest.mark.parametrize("path", OTHER_STATES)
def test_a_page_in_another_state(site, full, path):
    site.inspect(visit(site.tab(full.team.name("owner")), filled(path, full.things)))


def test_the_forms_of_a_decision(site, full):
    page = visit(site.tab(full.team.name("owner")), f"approvals/{full.things['hostile_token']}/")
    page.get_by_role("radio", name="Deny", exact=True).check()
    site.inspect(send(page))
    page.get_by_role("radio", name="Steer", exact=True).check()
    page.get_by_label("amount", exact=True).fill("90")
    send(page, Reason="Too much")
    assert page.locator("#review").is_visible()
    site.inspect(page)


def test_a_new_token(site, full):
    page = send(visit(site.tab(full.team.name("owner")), "tokens/own/"), Reason="For a script")
    assert page.locator("#secret").is_visible()
    site.inspect(page)


@pytest.mark.parametrize(("path", "status"), [("people/", 403), ("runs/none/", 404), ("nowhere/", 404)])
def test_a_refusal(site, full, path, status):
    site.inspect(visit(site.tab(full.team.name("owner")), path, status), refused=status)


def test_a_form_that_has_gone_stale(site, full):
    page = visit(site.tab(full.team.name("owner")), "tokens/own/")
    page.locator("main [name=csrfmiddlewaretoken]").evaluate("field => field.value = 'x'.repeat(64)")
    assert not send(page, Reason="For a script").locator("#secret").count()
    site.inspect(page, refused=403)


@pytest.mark.parametrize("template", ["500.html", "503.html", "unknown_host.html", "unread.html"])
def test_the_page_for_a_failure(site, template):
    """Other tests cause these failures. The pages need no request, so here they are served as rendered."""
    page, body = site.tab(None), render_to_string(template, {"title": "This form is too large", "advice": "Go back."})
    page.route("**/failure/", lambda route: route.fulfill(body=body, content_type="text/html"), times=1)
    site.inspect(visit(page, "failure/"))


def test_an_erased_run(site, full):
    run = full.team.agent.open()
    run.post("finish", outcome="completed")
    page = visit(site.tab(full.team.name("admin")), f"runs/{run.id}/erase/")
    page.get_by_role("checkbox").check()
    send(page, Reason="The customer asked")
    visit(page, f"runs/{run.id}/", 410)
    assert "The customer asked" in page.locator("main").inner_text()
    site.inspect(page, refused=410)


def test_the_pages_that_lead_in_and_out(site, full):
    page, name = site.tab(None), full.team.name("spare")
    site.inspect(visit(page, "/admin/" + site.portal.command("invite", name).strip().partition("/admin/")[2]))
    site.portal.set_password(name, PASSWORD)
    page.goto("totp/add/")
    site.inspect(page)
    enter(page, name, PASSWORD)
    phone = Phone(page.locator(".key").inner_text())
    site.inspect(send(page, Code=phone.code()))  # the recovery codes

    visit(page, "inbox/").locator(".account summary").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    site.inspect(page)
    enter(visit(page, "login/"), name, PASSWORD)
    assert "/login/code/" in page.url
    site.inspect(page)


def test_the_page_for_a_forgotten_password(browser, own_portal):
    with mail_server() as mailbox, browser.new_context() as context:  # there is no such page without one
        own_portal.env["AGENTPAUSE_EMAIL_URL"] = f"smtp://127.0.0.1:{mailbox.port}"
        assert flaws(visit(context.new_page(), f"{own_portal.start().url}/admin/login/reset/")) == []


def test_the_frame_with_its_menus_open_and_every_agent_paused(site, full):
    pause = full.team.admin.post("/pause", reason=full_portal.HOSTILE)
    page = visit(site.tab(full.team.name("admin")), "")
    page.locator(".more summary").click()
    site.inspect(page)
    page.locator(".account summary").click()
    site.inspect(page)
    full.team.admin.post("/resume", reason="Looked into it", seq=pause["seq"])
