import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.portal import eventually
from tests.support.team import PASSWORD

pytestmark = pytest.mark.slow


def copied(page, what):
    page.get_by_role("button", name=f"Copy {what}").click()
    expect(page.get_by_role("button", name="Copied").last).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.one_database
@pytest.mark.needs("curl")
def test_a_new_administrator_follows_the_page_to_a_governed_call(browser, own_portal, tmp_path):
    own_portal.start()
    link = eventually(lambda: re.search(r"http\S+/admin/setup/\S+", own_portal.log))[0]
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, terminals = context.new_page(), []
    page.set_default_timeout(60_000)

    def paste(script):
        options = {"env": {"PATH": os.environ["PATH"]}, "cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
        terminals.append(subprocess.Popen(["sh", "-c", script], **options))
        return terminals[-1]

    try:
        page.goto(link)
        page.get_by_label("Username").fill("platform-lead")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password again").fill(PASSWORD)
        page.get_by_role("button", name="Create and sign in").click()
        page.get_by_label("The agent's name").fill("refund-bot")
        page.get_by_role("button", name="Add the agent").click()
        page.get_by_role("button", name="Make a token").click()
        export = copied(page, "the command")

        shell = paste(f"{export}\n{copied(page, 'the script')}")
        expect(page.locator("#call")).to_contain_text("ORD-3300")
        expect(page.locator("#export")).to_have_text(export)
        page.get_by_role("button", name="Approve and run").click()
        expect(page.locator("#answer.reached")).to_contain_text("reported that it is done")
        assert (shell.communicate(timeout=60)[0].splitlines()[-1], shell.returncode) == ("Refunded 180", 0)
        assert export.partition("=")[2] not in page.content() + own_portal.log

        page.get_by_role("radio", name="Python").check()
        (tmp_path / "first.py").write_text(copied(page, "the program"))
        python = paste(f"{export}\nexec {sys.executable} first.py")
        page.get_by_label("Reason").fill("Too much")
        page.get_by_role("button", name="Deny: do not run").click()
        expect(page.locator("#answer.reached")).to_contain_text("The call never ran")
        assert (python.communicate(timeout=60)[0].splitlines()[-1], python.returncode) == ("Not refunded: Too much", 0)
    finally:
        context.close()
        for terminal in terminals:
            terminal.kill()
            terminal.communicate()
