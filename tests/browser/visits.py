"""Opening pages in a browser, and noticing what no page may do."""

PHONE = {"width": 390, "height": 844}
DESK = {"width": 1280, "height": 800}


def watch(page, url, faults, *, outage=False):
    """Add to `faults` each console error, dialog, and request to anywhere but `url`."""

    def on_console(message):
        if message.type in ("error", "warning") and not (outage and "net::ERR_" in message.text):
            faults.append(message.text)

    page.set_default_timeout(60_000)
    page.on("console", on_console)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))


def enter(page, username, password):
    """Send the sign-in form that the page shows."""
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()
