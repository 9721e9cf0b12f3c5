"""Secrets in the database, encrypted under a key that comes from the signing key, which is kept outside it."""

import base64

from cryptography.fernet import Fernet

from audit import keys


def encrypt(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    return _fernet().decrypt(stored).decode()


def _fernet() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(keys.keyed_digest("stored secrets")))
