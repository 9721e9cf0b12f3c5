"""The key that signs checkpoints. The database pins its public half, so that one log never has two signers."""

import base64
import hashlib
import hmac
import secrets
from functools import cache
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from django.utils import timezone

from audit import secretfile
from audit.models import Identity


class CannotSign(Exception):
    """This node must not sign the log. The message says what to do."""


class Signer:
    def __init__(self, seed: bytes) -> None:
        self.secret = _base64(seed)
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        public = b"\x01" + self._private.public_key().public_bytes_raw()
        self.origin = f"agentpause/{hashlib.sha256(public).hexdigest()[:16]}"
        self._id = hashlib.sha256(f"{self.origin}\n".encode() + public).digest()[:4]
        self.verifier_key = f"{self.origin}+{self._id.hex()}+{_base64(public)}"

    def checkpoint(self, size: int, root: bytes) -> str:
        body = f"{self.origin}\n{size}\n{_base64(root)}\n"
        return f"{body}\n— {self.origin} {_base64(self._id + self._private.sign(body.encode()))}\n"

    def backup(self, sha256: str) -> str:
        """No checkpoint starts like this, so neither signature can stand for the other."""
        return _base64(self._private.sign(f"agentpause backup\n{sha256}\n".encode()))


def signer() -> Signer:
    """This node's key, made and pinned if the log has none yet."""
    key = pinned()
    if key is None and held() is None:
        keep(Signer(secrets.token_bytes(32)))
    ours = held()
    if ours and key is None:
        first = {"verifier_key": ours.verifier_key, "pinned_at": timezone.now()}
        key = Identity.objects.get_or_create(id=1, defaults=first)[0].verifier_key
    if ours is None or ours.verifier_key != key:
        holds = f"the key in {source()} is another" if ours else "this node has no signing key"
        raise CannotSign(
            f"The log in this database is signed by {key}, and {holds}. Copy the file signing-key from the home "
            f"that first used this database to {_file()}, or put its text in AGENTPAUSE_SIGNING_KEY."
        )
    return ours


def keyed_digest(name: str) -> bytes:
    """The same for as long as the log lasts, across restores too, and of no use to whoever lacks the key."""
    return hmac.digest(_digest_key(), name.encode(), "sha256")


@cache
def _digest_key() -> bytes:
    return hmac.digest((held() or signer()).secret.encode(), b"agentpause digests", "sha256")


def keep(key: Signer) -> None:
    """Put the key in the home, unless one is there."""
    secretfile.create(_file(), f"{key.secret}\n")


def pinned() -> str | None:
    return Identity.objects.filter(id=1).values_list("verifier_key", flat=True).first()


def held() -> Signer | None:
    try:
        text = settings.AGENTPAUSE_SIGNING_KEY or _file().read_text("utf-8-sig")
        return Signer(base64.b64decode(text.strip(), validate=True))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CannotSign(f"Cannot read the signing key in {_file()}: {error.strerror}.") from None
    except ValueError:
        raise CannotSign(
            f"{source()} must hold a signing key: 32 bytes in base64, as from `openssl rand -base64 32`."
        ) from None


def _file() -> Path:
    return Path(settings.AGENTPAUSE_HOME) / "signing-key"


def source() -> str:
    return "AGENTPAUSE_SIGNING_KEY" if settings.AGENTPAUSE_SIGNING_KEY else str(_file())


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
