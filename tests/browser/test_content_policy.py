"""The content security policy. `sign_in` fails every other browser test on a violation too."""

import re

import pytest
from playwright.sync_api import expect

from tests.approvals.signin.kit import Provider, running_provider
from tests.support.portal import ROOT, Portal
from tests.support.team import REFUND, Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow]
LINKS = "links => links.map(link => link.href.split('#')[0])"
INJECT = """() => {
    document.body.insertAdjacentHTML('beforeend', '<img src="data:," onerror="window.ran = true">');
    return new Promise(heard => addEventListener('securitypolicyviolation', e => heard(e.violatedDirective)));
}"""


def shape(url):
    return re.sub(r"/[^/]*\d[^/]*", "/*", url.partition("/admin/")[2].partition("?")[0])


def assert_strict(response):
    policy = dict(part.split(" ", 1) for part in response.headers["content-security-policy"].split("; "))
    assert (policy["default-src"], policy["script-src"], policy["style-src"]) == ("'none'", "'self'", "'self'")
    return policy


def test_no_template_has_inline_script_or_style():
    """For the states that no browser test reaches."""
    inline = re.compile(r"<style|<script(?![^>]* src=)|\s(?:style|on[a-z]+)=[\"']|javascript:")
    assert [file.name for file in (ROOT / "templates").rglob("*.html") if inline.search(file.read_text())] == []


def test_every_kind_of_page_that_links_lead_to_keeps_to_it(live_team, sign_in, ledger):
    run = live_team.agent.open()
    run.act(ledger, "lookup_order")
    run.ask("refund", REFUND)
    deepest = run.child().child()
    live_team.set_person("owner", roles=["approver", "administrator", "auditor"])
    page = sign_in(live_team)

    waiting, seen = [page.url, f"{live_team.portal.url}/admin/runs/{run.id}/"], set()
    while waiting:
        if shape(url := waiting.pop()) in seen:
            continue
        seen.add(shape(url))
        answer = page.request.get(url)
        assert assert_strict(answer)["form-action"] == "'self'", url
        if answer.ok and "text/html" in answer.headers["content-type"]:
            page.goto(url)
            waiting += page.eval_on_selector_all("a[href^='/admin/']", LINKS)
    assert {"inbox/", "runs/*/", "approvals/*/", "totp/add/"} <= seen

    page.goto(f"runs/{run.id}/")
    expect(page.locator(f"#member-{deepest.id}")).not_to_have_css("padding-left", "0px")


def test_the_theme_follows_the_system_until_one_is_chosen(live_team, sign_in):
    page = sign_in(live_team, color_scheme="dark")
    expect(page.locator("html")).to_have_class("dark")
    page.locator(".account summary").click()
    page.get_by_role("button", name="Light").click()
    page.reload()
    expect(page.locator("html")).not_to_have_class("dark")
    expect(page.locator("[data-theme][aria-pressed=true]")).to_have_text("Light")


def test_the_api_docs_keep_to_it_and_can_call_the_api(live_team, sign_in):
    page, run = sign_in(live_team), live_team.agent.open()
    assert_strict(page.goto("/api/v1/docs"))
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").last.fill(live_team.agent.token)
    page.locator(".modal-ux button.authorize").last.click()
    page.locator(".modal-ux button.btn-done").last.click()
    page.locator("[id$=list_runs] .opblock-summary-path").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(run.id)


@pytest.mark.parametrize("path", ["/admin/login/", "/nowhere", "/api/v1/docs"])
def test_markup_that_got_into_a_page_would_not_run(browser, portal, path):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(portal.url + path)
        assert (page.evaluate(INJECT), page.evaluate("window.ran")) == ("script-src-attr", None)


def test_single_sign_on_keeps_to_it_and_leaves_no_code_in_the_log(browser, tmp_path, request, skip_unless_ci):
    portal, said, callbacks = Portal(tmp_path, "--no-worker"), [], []
    request.addfinalizer(portal.close)
    with running_provider(skip_unless_ci) as server, browser.new_context() as context:
        provider = Provider(server)
        variables = {**provider.variables, "LOG_LEVEL": "debug"}
        portal.env |= {f"AGENTPAUSE_{name}": value for name, value in variables.items()}
        invitation = portal.command("invite", Team(portal.start()).name("owner")).strip().partition("/admin/")[2]
        # The provider's own page links to a style sheet on the internet.
        context.route(lambda url: not url.startswith((portal.url, provider.url)), lambda route: route.abort())
        page = context.new_page()
        page.on("console", lambda message: said.append(message.text))
        page.on("request", lambda sent: callbacks.extend(re.findall(r"/callback/\?.*code=([^&]+)", sent.url)))
        for start in (invitation, "login/"):
            context.clear_cookies()
            assert_strict(page.goto(f"{portal.url}/admin/{start}"))
            page.get_by_role("button", name="Continue with Example ID").click()
            page.get_by_placeholder("sub").fill(provider.account("owner", groups=["support"]))
            page.get_by_role("button", name="Authorize").click()
            expect(page.locator(".account")).to_be_visible()

    assert [text for text in said if "Content Security Policy" in text] == []
    assert (len(callbacks), portal.log.count("/admin/login/sso/callback/ 302")) == (2, 2)
    assert [secret for secret in (*callbacks, invitation, "portal-secret") if secret in portal.log] == []
