import warnings
from getpass import GetPassWarning, getpass

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError


def ask_password() -> str:
    with warnings.catch_warnings(action="ignore", category=GetPassWarning):  # it also says so in plain words
        password, again = getpass(), getpass("Password (again): ")
    if password != again:
        raise ValueError("The two passwords differ.")
    try:
        validate_password(password)
    except ValidationError as error:
        raise ValueError(" ".join(error.messages)) from None
    return password
