import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.visits import enter, watch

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
    """Gives a page where someone followed the link `at` and signed in. The test fails on what `watch` notices."""
    contexts, faults = [], []

    def open_page(team, who="owner", *, at="inbox/", sockets=True, outage=False, **options):
        url = team.portal.url
        contexts.append(browser.new_context(base_url=f"{url}/admin/", **options))
        page = contexts[-1].new_page()
        if not sockets:
            page.add_init_script("delete window.WebSocket")
        watch(page, url, faults, outage=outage)
        page.goto(at)
        enter(page, team.name(who), team.password_for(who))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
