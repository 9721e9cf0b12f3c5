"""The link that creates the first administrator, and its form."""

from datetime import timedelta

from django import forms
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from approvals import models
from approvals.access import Caller
from approvals.admin.forms.base import ActionForm
from approvals.admin.forms.fields import Parsed
from approvals.admin.pages import show
from approvals.browsers import posted, public_link
from approvals.commands.accounts import create_administrator
from approvals.configfile import names
from approvals.domain import events
from approvals.signin import login
from approvals.signin.forms import new_password_field, password_field, require_same
from approvals.signin.people import needs_setup
from audit.format import Actor
from audit.models import Entry

_SETUP = Caller(Actor("system", "setup link"))


class FirstAdministratorForm(ActionForm):
    person: models.Person

    username = Parsed(
        names.username, required=True, widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    email = Parsed(names.email, label="Email (optional)", if_empty="", widget=forms.EmailInput)
    password = new_password_field("Password")
    again = password_field("Password again", "new-password")

    def clean_again(self) -> None:
        require_same(self.data.get("password"), self.cleaned_data["again"])

    def act(self) -> None:
        data = self.cleaned_data
        self.person = create_administrator(
            _SETUP, data["username"], data["email"], data["password"], only_if_first=True
        )


LIFETIME = timedelta(hours=1)


def link(address: str) -> str | None:
    if not needs_setup():
        return None
    return public_link("admin:setup", _signer().sign("first"), address=address)


def _signer() -> signing.TimestampSigner:
    # The journal only grows, so once anyone is made an administrator every earlier link is dead for good.
    changes = Entry.objects.filter(type=events.PersonConfigured.TYPE).select_related("payload")
    appointments = sum("administrator" in entry.data["settings"].get("roles", ()) for entry in changes.iterator())
    return signing.TimestampSigner(salt=f"approvals.setup.{appointments}")


def _works(token: str) -> bool:
    if not needs_setup():
        return False
    try:
        _signer().unsign(token, max_age=LIFETIME)
    except signing.BadSignature:
        return False
    return True


@never_cache
@sensitive_post_parameters()
def first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    if not _works(token):
        return show(request, "setup", "This link no longer works", status=404)
    form = FirstAdministratorForm(posted(request))
    if form.submit():
        return login.log_in(request, form.person, "link")
    return show(request, "setup", "Create the first administrator", form=form)
