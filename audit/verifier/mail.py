"""Emails with their bodies decoded, however many a file holds and however they were joined.

`email` reads one message, and drops or garbles whatever follows it. This leaves all else where it stands.
"""

import base64
import quopri
import re

_ENCODING = re.compile(r"^Content-Transfer-Encoding:\s*([\w-]+)", re.IGNORECASE | re.MULTILINE)
_BOUNDARY = re.compile(r'boundary="?([^";\n]{1,70})', re.IGNORECASE)
_NEXT = re.compile(r"^--(.+?)(?:--)?$|^From .*\n[\w-]+:", re.MULTILINE)
_BASE64 = re.compile(r"\s*+(?:[A-Za-z0-9+/]++[ \t]*+(?:\n++|\Z))*+(?:[A-Za-z0-9+/]*+=++[ \t]*+(?:\n|\Z))?")
_DEEPEST = 5


def decoded(text: str, depth: int = 0) -> str:
    """Raises ValueError for a body that cannot be decoded."""
    first, *rest = _ENCODING.split(text)
    if rest and depth == _DEEPEST:
        raise ValueError("attached too deeply")
    pieces, boundaries = [first], set(_BOUNDARY.findall(text))
    for encoding, piece in zip(rest[::2], rest[1::2], strict=True):
        headers, _, body = piece.partition("\n\n")
        content, after = _body(encoding.lower(), body, boundaries)
        # An attachment may be UTF-16, or an email itself.
        inner = content.replace(b"\x00", b"").decode(errors="replace").replace("\r\n", "\n")
        pieces += [headers, decoded(inner, depth + 1), after]
    return "\n".join(pieces)


def _body(encoding: str, text: str, boundaries: set[str]) -> tuple[bytes, str]:
    """The encoded content with which the text starts, and what follows it."""
    if encoding == "base64":
        end = lines.end() if (lines := _BASE64.match(text)) else 0
        if not text[:end].strip() and text.strip() and not _NEXT.match(text, end):
            raise ValueError("not base64")
        return base64.b64decode(text[:end]), text[end:]
    if encoding == "quoted-printable":
        ends = (found.start() for found in _NEXT.finditer(text) if found[1] is None or found[1] in boundaries)
        end = next(ends, len(text))
        return quopri.decodestring(text[:end].encode(errors="replace")), text[end:]
    return b"", text
