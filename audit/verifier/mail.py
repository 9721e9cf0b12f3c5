"""The text of a saved email, or of a mailbox of many."""

import email
import re
from collections.abc import Iterator

_MAILBOX_SEPARATOR = re.compile(r"^(?=From )", re.MULTILINE)
_STILL_ENCODED = re.compile(r"^Content-Transfer-Encoding:\s*(base64|quoted-printable)", re.IGNORECASE | re.MULTILINE)


def decoded(text: str) -> str:
    """Text that is no email comes back as it is. Raises ValueError rather than leave any part unread."""
    try:
        whole = "\n".join(piece for message in _MAILBOX_SEPARATOR.split(text) for piece in _pieces(message))
    except (LookupError, RecursionError) as error:
        raise ValueError from error
    if _STILL_ENCODED.search(whole):
        raise ValueError
    return whole


def _pieces(text: str) -> Iterator[str]:
    message = email.message_from_bytes(text.encode(errors="surrogateescape"))
    if not (message.is_multipart() or "Content-Transfer-Encoding" in message):
        yield text
        return
    for part in message.walk():
        # Something that was pasted above an email can pass for one of its headers.
        yield from (f"{name} {value}" for name, value in part.raw_items())
        yield from (part.preamble or "", part.epilogue or "")
        if isinstance(body := part.get_payload(decode=True), bytes):
            yield body.decode(part.get_content_charset("utf-8"), "replace")
        if part.defects:
            raise ValueError
