from django import forms
from django.contrib.auth.password_validation import password_validators_help_texts, validate_password

from approvals import models
from approvals.access import Caller
from approvals.actions.accounts import create_administrator
from approvals.admin.forms.base import ActionForm
from approvals.admin.forms.parsed import Parsed
from approvals.configfile import names
from audit.format import Actor

_SETUP = Caller(Actor("system", "setup link"))


class FirstAdministratorForm(ActionForm):
    person: models.Person

    username = Parsed(
        names.username, required=True, widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    email = Parsed(names.email, label="Email (optional)", if_empty="", widget=forms.EmailInput)
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[validate_password],
        help_text=" ".join(password_validators_help_texts()),
    )
    again = forms.CharField(
        label="Password again", strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean_again(self) -> str:
        if self.data.get("password") != self.cleaned_data["again"]:
            raise forms.ValidationError("The two passwords differ.")
        return ""

    def act(self) -> None:
        data = self.cleaned_data
        self.person = create_administrator(
            _SETUP, data["username"], data["email"], data["password"], only_if_first=True
        )
