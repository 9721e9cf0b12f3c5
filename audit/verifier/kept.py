"""What the auditor kept: a key and checkpoints, alone or inside the message that brought them.

Finding them is lenient, which is safe because a checkpoint counts only if its signature holds. Passing one over
is not safe, since it may be the one that shows a rollback.
"""

import base64
import html
import re

from audit.verifier import mail
from audit.verifier.faults import Fault
from audit.verifier.keyring import HANDOVER, Keyring
from audit.verifier.notes import KEY, Checkpoint, Key
from audit.verifier.reading import opened

_MOST_CHARACTERS = 2**22
# The dash before the signature is whatever a code page made of it.
_CHECKPOINT = re.compile(
    r"(?<!\S)([0-9]{1,19}) ([A-Za-z0-9+/]{43}=) (?:\S{1,12} )?(\S{1,255}) ([A-Za-z0-9+/]{91}=)"
    r"(?: — (?!\3 )\S{1,255} [A-Za-z0-9+/]+=*)*"  # witnesses
)
_ROOT = re.compile(r"(?<!\S)[0-9]{1,19} [A-Za-z0-9+/]{43}=")


def key(text_or_path: str) -> Keyring:
    """One key, and any handovers that `audit key` printed after it."""
    if KEY.fullmatch((words := " ".join(text_or_path.lstrip("\ufeff").split())).partition(" handover ")[0]) is None:
        try:
            words = _words(text_or_path)
        except Fault as fault:
            raise Fault(f"--key takes NAME+ID+KEY, as `agentpause audit key` prints it, or a file. {fault}") from None
    rest = HANDOVER.sub("|", words)
    if re.search(r"(?<!\S)handover(?: agentpause/|$)", rest):  # it may be the one that tells of a leak
        raise Fault("A handover that comes with the key is damaged or cut short.")
    found = {parts[0] for parts in KEY.finditer(rest)}
    if len(found) != 1:
        raise Fault(f"{text_or_path} holds {len(found) or 'no'} verifier keys, and must hold one.")
    keys = Keyring(Key(found.pop()))
    keys.add(dict.fromkeys(parts[0] for parts in HANDOVER.finditer(words)))
    return keys


def checkpoints(path: str, keys: Keyring, *, more_keys_to_come: bool = False) -> list[Checkpoint]:
    """Every checkpoint in the file."""
    words = HANDOVER.sub("|", _words(path))
    found = _CHECKPOINT.findall(words)
    if not found:
        raise Fault(f"{path} holds no checkpoint: an origin, a size, a root and a signature.")
    rest = _CHECKPOINT.sub("|", words)
    if _ROOT.search(rest):
        raise Fault(f"A checkpoint in {path} has lost its signature.")
    if any(_remnant(key).search(rest) for key in keys.keys):
        raise Fault(f"A checkpoint in {path} is damaged or cut short, so it cannot be checked.")
    notes = (f"{origin}\n{size}\n{root}\n\n— {origin} {signature}\n" for size, root, origin, signature in found)
    read = keys.promise if more_keys_to_come else keys.open
    return sorted({read(note, f"The checkpoint in {path}") for note in notes})


def _remnant(key: Key) -> re.Pattern[str]:
    """The start of one of this key's signatures or of any checkpoint, or a line with any other key's signature."""
    start = re.escape(base64.b64encode(key.id).decode()[:5])
    origin, letter = f"(?:{re.escape(key.name)}|agentpause/[0-9a-f]{{16}})", "[A-Za-z0-9+/]"
    return re.compile(rf"(?<!{letter}){start}|{origin} [0-9]{{1,19}} {letter}{{16}}|— \S{{1,255}} {letter}{{91}}=")


def _words(path: str) -> str:
    """The file's words with one space between them, out of any email, JSON, HTML or quotation around them."""
    with opened(path) as file:
        text = file.read(_MOST_CHARACTERS + 1)
    if len(text) > _MOST_CHARACTERS:
        raise Fault(f"{path} is too large to be a key or a checkpoint.")
    try:
        text = mail.decoded(text)
    except ValueError:
        raise Fault(
            f"An email in {path} is damaged, cut short, or joined to other text. Save it as a file of its own."
        ) from None
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text).replace("\\/", "/")
    text = re.sub(r"(?i)<wbr\s*/?>|\x00", "", text)  # which break up a word in HTML mail and in UTF-16 attachments
    text = re.sub(r"\\[nr]|<[^<>\n]{1,200}>", " ", text)
    text = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), text)
    return " ".join(re.sub(r"[>`\ufeff\ud800-\udfff]", " ", text).split())
