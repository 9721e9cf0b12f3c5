"""The key that signs checkpoints. The database pins its public half, so that a log has one signer at a time.

A node holds the first key, from which digests and the vault's key come for good, and one more for each leak.
Every other key it takes from the database, encrypted under the one before.
"""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings
from django.utils import timezone

from audit import secretfile
from audit.models import Handover, Identity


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

    def hand_over(self, to: "Signer", size: int, root: str, *, leaked: bool) -> Handover:
        """`size` and `root` are those of the last checkpoint for which this key is to be trusted."""
        said = f"{self.verifier_key} {to.verifier_key} {'leaked' if leaked else 'rotated'} {size} {root}"
        signatures = (_base64(key._private.sign(f"agentpause handover\n{said}\n".encode())) for key in (self, to))
        secret = "" if leaked else self._fernet().encrypt(base64.b64decode(to.secret)).decode()
        return Handover(text=" ".join(["handover", said, *signatures]), secret=secret)

    def next_key(self, handover: Handover) -> "Signer | None":
        with suppress(InvalidToken):
            return Signer(self._fernet().decrypt(handover.secret))
        return None

    def _fernet(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(hmac.digest(self.secret.encode(), b"agentpause next key", "sha256")))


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
    """The key that signs now, made and pinned if the log has none yet."""
    if not (line := _lineage()):
        if held() is None:
            keep([new()])
        first = {"verifier_key": all_held()[0].verifier_key, "pinned_at": timezone.now()}
        line = [(Identity.objects.get_or_create(id=1, defaults=first)[0].verifier_key, None)]
    ours = {key.verifier_key: key for key in all_held()}
    if (key := next(iter(ours), None)) != line[0][0]:
        holds = f"the key in {source()} is another" if key else "this node has no signing key"
        raise CannotSign(
            f"The log in this database is signed by {line[0][0]}, and {holds}. Copy the file signing-key from the "
            f"home that first used this database to {_file()}, or put its text in AGENTPAUSE_SIGNING_KEY."
        )
    found = None
    for key, handover in line:
        found = ours.get(key) or (found.next_key(handover) if found and handover else None)
        if found is None or found.verifier_key != key:
            raise CannotSign(
                f"The log's key was replaced by {key}, which {source()} lacks. Copy the file signing-key from the "
                f"home where that was done to {_file()}, or put its text in AGENTPAUSE_SIGNING_KEY."
            )
    assert found
    return found


def _lineage() -> list[tuple[str, Handover | None]]:
    """The verifier keys from the first to the present one. A restore that had lost the key begins anew."""
    line: list[tuple[str, Handover | None]] = []
    keys = all_pinned()
    # A database that is not yet migrated has one key, and no table of handovers.
    handovers = Handover.objects.in_bulk() if len(keys) > 1 else {}
    for number, key in enumerate(keys, 1):
        line = [*line, (key, handovers[number])] if number in handovers else [(key, None)]
    return line


def first() -> str | None:
    """The verifier key that verifies the whole log, however often it has been rotated."""
    return next((key for key, _ in _lineage()), None)


def handovers() -> list[str]:
    return [handover.text for _, handover in _lineage() if handover]


def keyed_digest(name: str) -> bytes:
    """The same on every node, across rotations and restores too, and of no use to whoever lacks the key."""
    return hmac.digest(_digest_key(), name.encode(), "sha256")


@cache
def _digest_key() -> bytes:
    return hmac.digest((held() or signer()).secret.encode(), b"agentpause digests", "sha256")


def keep(keys: Sequence[Signer]) -> None:
    """Put the keys in the home, unless it has any."""
    secretfile.create(_file(), as_text(keys))


@contextmanager
def on_trial(keys: Sequence[Signer]) -> Iterator[None]:
    """Keeps the keys in the home, and takes them out again if what is done with them fails."""
    is_new = held() is None
    if is_new:
        keep(keys)
    try:
        yield
    except BaseException:
        if is_new:
            _file().unlink()
        raise


def after_leak() -> Signer:
    """A key that this node holds, and that the log has never had."""
    if settings.AGENTPAUSE_SIGNING_KEY:
        if (spare := all_held()[-1]).verifier_key in all_pinned():
            raise CannotSign(
                "The new key cannot be kept in the database, where the leaked one would open it. On every node, add a "
                "space and a new key, as from `openssl rand -base64 32`, to AGENTPAUSE_SIGNING_KEY. Then try again."
            )
        return spare
    try:
        secretfile.replace(_file(), as_text([*all_held(), made := new()]))
    except OSError as error:
        raise CannotSign(f"Cannot add the new key to {_file()}: {error.strerror}.") from None
    return made


def pinned() -> str | None:
    return next(reversed(all_pinned()), None)


def all_pinned() -> list[str]:
    """Oldest first."""
    return list(Identity.objects.order_by("id").values_list("verifier_key", flat=True))


def pin_successor(key: Signer) -> Identity:
    return Identity.objects.create(id=len(all_pinned()) + 1, verifier_key=key.verifier_key, pinned_at=timezone.now())


def held() -> Signer | None:
    """The first key."""
    return next(iter(all_held()), None)


def all_held() -> list[Signer]:
    try:
        return from_text(settings.AGENTPAUSE_SIGNING_KEY or _file().read_text("utf-8-sig"))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise CannotSign(f"Cannot read the signing key in {_file()}: {error.strerror}.") from None
    except ValueError:
        raise CannotSign(
            f"{source()} must hold a signing key: 32 bytes in base64, as from `openssl rand -base64 32`."
        ) from None


def from_text(text: str) -> list[Signer]:
    """Raises ValueError."""
    return [Signer(base64.b64decode(word, validate=True)) for word in text.split() or [""]]


def as_text(keys: Sequence[Signer]) -> str:
    return "".join(f"{key.secret}\n" for key in keys)


def _file() -> Path:
    return Path(settings.AGENTPAUSE_HOME) / "signing-key"


def source() -> str:
    return "AGENTPAUSE_SIGNING_KEY" if settings.AGENTPAUSE_SIGNING_KEY else str(_file())


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
