"""The key that the auditor trusts, and the keys that handovers link to it."""

import base64
import re
from collections.abc import Iterable
from typing import NamedTuple

from audit.verifier.faults import Fault, quoted
from audit.verifier.notes import Checkpoint, Key, claimed, unbase64

HANDOVER = re.compile(
    r"handover ((\S{1,320}) (\S{1,320}) (rotated|leaked) ([0-9]{1,19}) ([A-Za-z0-9+/]{43}=)) (\S{88}) (\S{88})"
)


class Handover(NamedTuple):
    """`last` is the last checkpoint for which the keys before `key` are trusted."""

    text: str
    previous: Key
    key: Key
    leaked: bool
    last: Checkpoint


class Keyring:
    def __init__(self, key: Key) -> None:
        self.given = key
        self.keys = [key]  # oldest first
        self._handovers: list[Handover] = []  # the one at each place follows the key at that place
        self._promised: list[tuple[str, str]] = []

    def add(self, texts: Iterable[str]) -> None:
        """Takes a row of handovers, oldest first, that touches the keys known so far."""
        known = {handover.text for handover in self._handovers}
        new = [_handover(text) for text in texts if text not in known]
        for handover in list(new):
            if handover.previous.text == self.keys[-1].text:
                self.keys.append(handover.key)
                self._handovers.append(handover)
                new.remove(handover)
        for handover in reversed(new):
            if handover.key.text != self.keys[0].text:
                raise Fault(
                    f"The handover from {handover.previous.name} to {handover.key.name} is not among those that "
                    f"lead to or from {self.given.name}. It is of another log, or was made with a stolen key."
                )
            self.keys.insert(0, handover.previous)
            self._handovers.insert(0, handover)
        if len({key.name for key in self.keys}) < len(self.keys):
            raise Fault("A handover gives the log back to a key that it had before.")

    def open(self, note: str, what: str) -> Checkpoint:
        """For a kept checkpoint, which is only ever compared with a log that a sound key signs."""
        place = self._place(note)
        signed = self.keys[place].open(note, what)
        for handover in self._handovers[place:]:
            if signed.size > handover.last.size:
                fate = "was declared leaked" if handover.leaked else "was retired"
                raise Fault(
                    f"{what} is refused. It signs {signed.size} entries with {self.keys[place].name}, "
                    f"which {fate} after the checkpoint of {handover.last.size}."
                )
        return signed

    def promise(self, note: str, what: str) -> Checkpoint:
        """What the note says. The file has yet to bring its handovers, so `open_own` checks the signature."""
        self._promised.append((note, what))
        return claimed(note, what)

    def open_own(self, note: str, what: str) -> Checkpoint:
        """For the checkpoint on which all of the evidence rests."""
        for promised in self._promised:
            self.open(*promised)
        signed = self.open(note, what)
        leaks = [handover.last for handover in self._handovers[self._place(note) :] if handover.leaked]
        if leaks and signed not in leaks:
            raise Fault(
                f"{what} is refused. Only {self.signer(note)} signs it, which has leaked, and whoever has that key "
                "can sign a shorter log too. Take the file again. If you have had it since before the leak, "
                f"check it with this key alone: {self.keys[0].text}"
            )
        return signed

    def signer(self, note: str) -> str:
        return self.keys[self._place(note)].name

    def history(self) -> list[str]:
        return [
            f"{handover.previous.name} handed over to {handover.key.name}, and "
            f"{'was declared leaked' if handover.leaked else 'was retired'} after {handover.last.size} entries."
            for handover in self._handovers
        ]

    def _place(self, note: str) -> int:
        """That of the given key if the origin is unknown, so that it is the one to refuse the note."""
        names, origin = [key.name for key in self.keys], note.partition("\n")[0]
        return names.index(origin if origin in names else self.given.name)


def _handover(text: str) -> Handover:
    parts = HANDOVER.fullmatch(text)
    if parts is None:
        raise Fault(f"{quoted(text)} is not a handover from one key to the next.")
    previous, key, said = Key(parts[2]), Key(parts[3]), f"agentpause handover\n{parts[1]}\n"
    for signer, signature in ((previous, parts[7]), (key, parts[8])):
        if not signer.signs(said, unbase64(signature) or b""):
            raise Fault(f"The handover to {key.name} has been changed: {signer.name} did not sign it.")
    return Handover(text, previous, key, parts[4] == "leaked", Checkpoint(int(parts[5]), base64.b64decode(parts[6])))
