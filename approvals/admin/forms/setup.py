"""The first administrator, who has no account to give a reason from."""

from django import forms

from approvals import models
from approvals.access import Caller
from approvals.actions.accounts import create_administrator
from approvals.admin.forms.base import ActionForm
from approvals.admin.forms.parsed import Parsed
from approvals.configfile import names
from approvals.signin.forms import new_password_field, password_field, require_same
from audit.format import Actor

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
