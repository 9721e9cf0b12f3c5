from django.core.management import CommandError

from audit import keys


def require_signing_key() -> None:
    """A node that could not seal the log must not start."""
    try:
        keys.signer()
    except keys.CannotSign as error:
        raise CommandError(error) from None
