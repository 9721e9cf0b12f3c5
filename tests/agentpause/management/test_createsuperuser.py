import pytest
from django.core.management import CommandError

from approvals import models
from audit import journal
from tests.support.operator import command


def test_createsuperuser_is_journalled(db, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "a long password")
    command("createsuperuser", "--noinput", "--username", "root")
    assert models.Person.objects.get(is_administrator=True).check_password("a long password")
    assert [e.type for e in journal.read("person:root")] == ["person.configured", "person.password_set"]
    with pytest.raises(CommandError, match="has this username"):
        command("createsuperuser", "--noinput", "--username", "root")
