import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


# Sync Playwright keeps an event loop running, and Django's ORM refuses to work beside one, so it ends with the module.
@pytest.fixture(scope="module")
def browser(skip_unless_ci):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        skip_unless_ci("Chromium is not on PATH.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def sign_in(browser):
    """Gives a page at someone's inbox. The test fails on a console error, a dialog or a request to elsewhere."""
    contexts, faults = [], []

    def open_page(team, who="owner", *, sockets=True, outage=False, **options):
        url = team.portal.url
        contexts.append(browser.new_context(base_url=f"{url}/admin/", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        if not sockets:
            page.add_init_script("delete window.WebSocket")

        def on_console(message):
            if message.type in ("error", "warning") and not (outage and "net::ERR_" in message.text):
                faults.append(message.text)

        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
        page.goto("inbox/")
        page.get_by_label("Username").fill(team.name(who))
        page.get_by_label("Password").fill(team.password_for(who))
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/inbox/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
