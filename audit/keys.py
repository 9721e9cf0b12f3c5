"""The key that signs checkpoints. The database pins its public half, so that a log has one signer at a time."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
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
        return _base64(self._private.sign(_backup_text(sha256)))


def signs_backup(verifier_key: str, sha256: str, signature: str) -> bool:
    try:
        public = Ed25519PublicKey.from_public_bytes(base64.b64decode(verifier_key.split("+", 2)[2])[1:])
        public.verify(base64.b64decode(signature), _backup_text(sha256))
    except (InvalidSignature, ValueError, IndexError):
        return False
    return True


def _backup_text(sha256: str) -> bytes:
    """No checkpoint starts like this, so neither signature can stand for the other."""
    return f"agentpause backup\n{sha256}\n".encode()


def new() -> Signer:
    return Signer(secrets.token_bytes(32))


def signer() -> Signer:
    """This node's key, made and pinned if the log has none yet."""
    key = pinned()
    if key is None and held() is None:
        keep(new())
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
    """The same for as long as the key lasts, across restores too, and of no use to whoever lacks the key."""
    return hmac.digest(_digest_key(), name.encode(), "sha256")


@cache
def _digest_key() -> bytes:
    return hmac.digest((held() or signer()).secret.encode(), b"agentpause digests", "sha256")


def keep(key: Signer) -> None:
    """Put the key in the home, unless one is there."""
    secretfile.create(_file(), f"{key.secret}\n")


@contextmanager
def on_trial(key: Signer) -> Iterator[None]:
    """Keeps the key in the home, and takes it out again if what is done with it fails."""
    is_new = held() is None
    if is_new:
        keep(key)
    try:
        yield
    except BaseException:
        if is_new:
            _file().unlink()
        raise


def pinned() -> str | None:
    return next(reversed(all_pinned()), None)


def all_pinned() -> list[str]:
    """Oldest first. There is more than one only after a restore that had lost the key."""
    return list(Identity.objects.order_by("id").values_list("verifier_key", flat=True))


def pin_successor(key: Signer) -> None:
    Identity.objects.create(id=len(all_pinned()) + 1, verifier_key=key.verifier_key, pinned_at=timezone.now())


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
