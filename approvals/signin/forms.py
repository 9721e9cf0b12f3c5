from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allauth.account.adapter import get_adapter
from django import forms
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.password_validation import password_validators_help_texts, validate_password
from django.http import HttpRequest, HttpResponse

from approvals import models
from approvals.domain.refusals import Invalid, Refusal
from approvals.signin import login


def password_field(label: str, autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


def new_password_field(label: str) -> forms.CharField:
    rules = " ".join(password_validators_help_texts())
    return password_field(label, "new-password", validators=[validate_password], help_text=rules)


def require_same(password: str | None, again: str) -> None:
    if password != again:
        raise forms.ValidationError("The two passwords differ.")


@contextmanager
def refusals_shown_on(form: forms.Form) -> Iterator[None]:
    try:
        yield
    except Invalid as refusal:
        form.add_error(refusal.field, refusal.problem)
    except Refusal as refusal:
        form.add_error(None, refusal.detail)


class SignInForm(forms.Form):
    person: models.Person

    username = UsernameField(max_length=150, widget=forms.TextInput({"autofocus": True}))
    password = password_field("Password", "current-password")

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(**options)
        self.request = request

    def clean_username(self) -> str:
        """As it is stored, so that every spelling also shares one limit on wrong passwords."""
        typed: str = self.cleaned_data["username"]
        return models.Person.in_any_case("username", typed).values_list("pk", flat=True).first() or typed.lower()

    def clean(self) -> None:
        if self.errors:
            return
        self.person = get_adapter().authenticate(self.request, **self.cleaned_data)
        if self.person is None:
            raise forms.ValidationError("That username and password do not match.")

    def login(self, request: HttpRequest, redirect_url: str | None) -> HttpResponse:
        return login.log_in(request, self.person, "password", redirect_url)


class NewPasswordForm(forms.Form):
    new_password1 = new_password_field("New password")
    new_password2 = password_field("New password again", "new-password")

    def clean_new_password2(self) -> None:
        require_same(self.data.get("new_password1"), self.cleaned_data["new_password2"])


class ChangePasswordForm(NewPasswordForm):
    person: models.Person
    field_order = ["old_password"]

    old_password = password_field("Current password", "current-password")

    def __init__(self, request: HttpRequest, data: Any) -> None:
        super().__init__(data)
        self.request = request

    def clean_old_password(self) -> str:
        """Through allauth, so that a guess here counts as one at the door."""
        credentials = {"username": self.request.user.get_username(), "password": self.cleaned_data["old_password"]}
        self.person = get_adapter().authenticate(self.request, **credentials)
        if self.person is None:
            raise forms.ValidationError("That is not your current password.")
        return ""


class ResetForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autofocus": True, "autocomplete": "email"}))


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=20, widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"})
    )

    def __init__(self, data: Any, *, focus: bool = False) -> None:
        super().__init__(data)
        self.fields["code"].widget.attrs["autofocus"] = focus

    def clean_code(self) -> str:
        code = "".join(self.cleaned_data["code"].split())
        if code and not (code.isascii() and code.isdigit()):
            raise forms.ValidationError("A code is made of digits.")
        return code


class PasskeyForm(forms.Form):
    """With no `row`, it adds one."""

    row = forms.IntegerField(required=False, min_value=0, max_value=2**62)
    name = forms.CharField(required=False)

    def clean(self) -> None:
        name = self.cleaned_data.get("name", "")
        if self.errors or not (0 < len(name) <= 60 and name.isprintable()):
            raise forms.ValidationError("Give the passkey a name of up to 60 visible characters.")
