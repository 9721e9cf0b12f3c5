"""An agent's words for chat and email: exactly as they are, or with a note where something is left out.

Plain words stand bare, and other text between backticks, as code. Even there, programs make a link of an address and
some make a mention of a name, so those are left out.
"""

import re
import unicodedata

_PLAIN = re.compile(r"[^\W_]+(?:(?:[ ,.;:!?'\"()%$€£¥+=-]+|_)[^\W_]+)*[.!?)%\"]?")
_TOP_LEVELS = (
    "(?!js|ts|go|gz|db)[a-z]{2}|com|net|org|edu|gov|biz|info|app|dev|xyz|top|site|online|shop|link|zip|example"
)
_LEFT_OUT = re.compile(
    rf"""(?P<link> \b[a-z][\w+.-]*://[^\s'"`;|&<>()]+ | \b(?:mailto|tel):\S[^\s'"`;|&<>()]* | \bwww\.[\w./-]+
        | (?<![\w+.-]) [\w+.-]+@(?:[\w-]+\.)+[^\W\d]{{2,}}\b
        | (?<![\w/.-]) [\w-]+(?:\.[\w-]+)*
          \.(?:(?:{_TOP_LEVELS})(?![\w-]) | [^\W\d]+(?=/)) (?:/[\w./?=%-]*)? )
      | (?P<mention> <[@!#][^\s>]*>? | (?<!\w)@\w+ )
      | (?P<sign> [^ -_a-~] )""",
    re.VERBOSE | re.IGNORECASE,
)
_SIGNS = {"`": "backtick", "\n": "new line", "\t": "tab"}


def quoted(text: str, limit: int = 200) -> str:
    shown, parts, done = text[:limit], [], 0
    for found in _LEFT_OUT.finditer(shown):
        if note := _note(found):
            parts += [_exact(shown[done : found.start()]), f"[{note}]"]
            done = found.end()
    parts.append(_exact(shown[done:], is_whole=not parts))
    if len(text) > limit:
        parts.append("[the rest is left out]")
    return " ".join(filter(None, parts))


def _note(found: re.Match[str]) -> str | None:
    if not (sign := found["sign"]):
        return f"a {found.lastgroup} is left out"
    draws_nothing = re.search("FILLER|BLANK|SELECTOR|JOINER|INHERENT", unicodedata.name(sign, ""))
    is_seen = sign.isprintable() and not draws_nothing
    return _SIGNS.get(sign) or (None if is_seen else f"U+{ord(sign):04X}")


def _exact(text: str, *, is_whole: bool = False) -> str:
    return text if not text or (is_whole and _PLAIN.fullmatch(text) and "  " not in text) else f"`{text}`"
