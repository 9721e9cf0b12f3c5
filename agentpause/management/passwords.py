from getpass import getpass

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError


def ask_password() -> str:
    password = getpass()
    if password != getpass("Password (again): "):
        raise ValueError("The two passwords differ.")
    try:
        validate_password(password)
    except ValidationError as error:
        raise ValueError(" ".join(error.messages)) from None
    return password
