from django.utils import timezone

from approvals import tasks
from approvals.admin import health


def test_a_silent_worker_is_reported_but_not_while_the_portal_starts(visit, clock, monkeypatch):
    monkeypatch.setattr(health, "_STARTED", timezone.now())
    owner = visit("owner")
    assert "The worker is down" not in owner.get("inbox/").text
    clock(60)
    assert all("has never run" in owner.get(path).text for path in ("inbox/", "runs/", "password_change/"))
    tasks.sweep()
    assert "The worker is down" not in owner.get("inbox/").text
    clock(60)
    assert "was last seen on" in owner.get("inbox/").text


def test_only_administrators_are_told_that_email_goes_to_the_console(visit, settings):
    assert "AGENTPAUSE_EMAIL_URL" not in visit("admin").get("inbox/").text
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    assert ["AGENTPAUSE_EMAIL_URL" in visit(who).get("inbox/").text for who in ("admin", "owner")] == [True, False]
