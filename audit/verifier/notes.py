"""Verifier keys, and checkpoints as C2SP signed notes."""

import base64
import re
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from audit.verifier.faults import Fault, quoted

KEY = re.compile(r"([^\s+\"]{1,255})\+([0-9a-fA-F]{8})\+([A-Za-z0-9+/]{44})")
_NOTE = re.compile(r"[^\n]+\n(0|[1-9][0-9]{0,18})\n([^\n]+)\n\n(?:— [^\s+]+ \S+\n)+")
_ED25519 = b"\x01"


class Checkpoint(NamedTuple):
    size: int
    root: bytes


class Key:
    def __init__(self, text: str) -> None:
        parts = KEY.fullmatch(text)
        if parts is None or not text.isprintable():
            raise Fault("A verifier key looks like NAME+ID+KEY, as `agentpause audit key` prints it.")
        self.text, self.name, self.id = text, parts[1], bytes.fromhex(parts[2])
        material = base64.b64decode(parts[3])
        if material[:1] != _ED25519 or sha256(f"{self.name}\n".encode() + material).digest()[:4] != self.id:
            raise Fault("The verifier key is damaged: it is not the Ed25519 key that its id names.")
        self._public = Ed25519PublicKey.from_public_bytes(material[1:])

    def open(self, note: str, what: str = "The checkpoint") -> Checkpoint:
        """What the note says, if this key signed it. Other signatures, such as a witness's, are passed over."""
        said = claimed(note, what)
        body, _, signature_lines = note.partition("\n\n")
        if (origin := body.partition("\n")[0]) != self.name:
            raise Fault(f"{what} is of the log {quoted(origin)}, but the key is for {quoted(self.name)}.")
        lines = [line.split(" ") for line in signature_lines.splitlines()]
        signatures = [unbase64(signature) or b"" for _, name, signature in lines if name == self.name]
        ours = [signature[4:] for signature in signatures if signature[:4] == self.id]
        if not ours:
            raise Fault(f"{what} is not signed by this key.")
        if not all(self.signs(f"{body}\n", signature) for signature in ours):
            raise Fault(f"{what} has been changed: its signature does not match.")
        return said

    def signs(self, text: str, signature: bytes) -> bool:
        try:
            self._public.verify(signature, text.encode())
        except InvalidSignature:
            return False
        return True


def claimed(note: str, what: str) -> Checkpoint:
    """What the note says, whoever signed it."""
    parts = _NOTE.fullmatch(note)
    root = unbase64(parts[2]) if parts else None
    if parts is None or root is None or len(root) != 32:
        raise Fault(f"{what} is not a signed note with an origin, a size and a root.")
    return Checkpoint(int(parts[1]), root)


def unbase64(text: object) -> bytes | None:
    """Only the one spelling is taken, so that no character of the evidence can change unnoticed."""
    try:
        decoded = base64.b64decode(text) if isinstance(text, str) else None
    except ValueError:
        return None
    return decoded if decoded is not None and base64.b64encode(decoded).decode() == text else None
