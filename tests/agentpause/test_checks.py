"""`agentpause check --deploy`."""

from ipaddress import ip_network

import pytest
from django.core import checks
from django.core.management import CommandError
from django.db import connection

from agentpause import secret_key
from audit import keys
from tests.support import operator
from tests.support.nodes import new_keys, on_postgresql


def found(**options):
    messages = checks.run_checks(tags=["agentpause"], include_deployment_checks=True, **options)
    assert all(message.hint for message in messages)
    return {message.id.removeprefix("agentpause.") for message in messages}


@pytest.mark.slow
@pytest.mark.one_database
def test_it_is_clean_with_an_https_address(own_portal):
    own_portal.env["AGENTPAUSE_PUBLIC_URL"] = "https://portal.example.com"
    done = own_portal.run("check", "--deploy", "--database", "default", "--fail-level", "DEBUG")
    assert (done.stdout, done.stderr) == ("System check identified no issues (0 silenced).\n", "")


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("AGENTPAUSE_PUBLIC_URL", "http://portal.example.com", "W001"),
        ("ALLOWED_HOSTS", ["*"], "W002"),
        ("AGENTPAUSE_PROXY_ADDRESSES", [ip_network("0.0.0.0/0")], "W003"),
        ("EMAIL_BACKEND", "django.core.mail.backends.smtp.EmailBackend", "W004"),
    ],
)
def test_an_unsafe_setting_is_named(settings, name, value, code):
    settings.AGENTPAUSE_PUBLIC_URL = "https://portal.example.com"
    setattr(settings, name, value)
    assert found() == {code}


def test_a_readable_key_and_a_misspelt_variable_are_named(settings, tmp_path, monkeypatch):
    settings.AGENTPAUSE_HOME = tmp_path
    (tmp_path / "signing-key").touch()
    (tmp_path / "signing-key").chmod(0o644)
    monkeypatch.setenv("AGENTPAUSE_DATABSE_URL", "postgres://db/portal")
    assert found() == {"W001", "W005", "W006"}


def test_other_keys_are_named_until_the_secret_one_is_changed_on_purpose(db, settings, monkeypatch):
    keys.signer()
    secret_key.require()
    settings.SECRET_KEY, settings.AGENTPAUSE_SIGNING_KEY = new_keys().values()
    monkeypatch.setattr("agentpause.checks._postgresql", tuple)  # no NOTIFY leaves this test's transaction
    assert {"E001", "E002"} <= found(databases=["default"])
    with pytest.raises(CommandError, match="changesecretkey"):
        secret_key.require()

    monkeypatch.setattr("agentpause.database.migrate_if_needed", tuple)  # it would close the connection
    operator.command("changesecretkey")
    secret_key.require()
    assert "E002" not in found(databases=["default"])


@on_postgresql
def test_a_database_that_may_lose_commits_is_named_and_one_that_notifies_is_not(own_portal):
    own_portal.env["PGOPTIONS"] = "-c synchronous_commit=off"
    done = own_portal.run("check", "--deploy", "--database", "default")
    assert (done.returncode, "synchronous_commit is off" in done.stderr, "E003" in done.stderr) == (0, True, False)


@on_postgresql
def test_a_notification_that_never_arrives_is_named(db, monkeypatch):
    monkeypatch.setattr("agentpause.checks._HEARING_SECONDS", 0.1)
    assert connection.in_atomic_block  # which holds it back
    assert "E003" in found(databases=["default"])
