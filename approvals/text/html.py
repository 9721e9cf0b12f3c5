"""Text from agents and people as inert HTML, with nothing in it left unseen."""

import json
import re
from collections.abc import Iterable
from html import unescape
from itertools import islice

from django.utils.html import escape, format_html, strip_tags
from django.utils.safestring import SafeString, mark_safe

from approvals import masking
from approvals.domain.context import SYSTEM
from audit.format import Actor

_MOST_MARKERS = 200
_PILL_LABELS = {"ready": "not run", "unsent": "not sent", "dropped": "not needed"}
# Unicode counts these as printable, yet they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_EMOJI = "[\u00a9\u00ae\u203c\u2049\u2122\u2139\u2194-\u27bf\u2934-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
# One selector after an emoji or in a keycap, and one joiner between two.
_PART_OF_AN_EMOJI = re.compile(
    f"(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|[\ufe0e\ufe0f])|(?<=[0-9#*])\ufe0f(?=\u20e3)"
)


def _is_hidden(character: str) -> bool:
    return not character.isprintable() or bool(_BLANK.match(character))


def _hidden_in(text: str) -> list[str]:
    if text.isascii() and text.isprintable():
        return []
    return sorted(filter(_is_hidden, set(text) - {"\n", "\t"}))


def has_hidden(text: str) -> bool:
    return bool(_hidden_in(text))


def escape_hidden(json_text: str) -> str:
    """The same JSON, with each hidden character spelt as an escape."""
    return json_text.translate({ord(hidden): json.dumps(hidden)[1:-1] for hidden in _hidden_in(json_text)})


def _marker(found: re.Match[str]) -> str:
    times = f" &times;{len(found[0])}" if len(found[0]) > 1 else ""
    return f'<span class="unseen" title="An invisible character">U+{ord(found[1]):04X}{times}</span>'


def _marked(html: str) -> str:
    if not (hidden := _hidden_in(html)):
        return html
    if len(hidden) <= _MOST_MARKERS:
        runs = re.compile(f"([{''.join(hidden)}])\\1*+")
        if not any(islice(runs.finditer(html), _MOST_MARKERS, None)):
            return runs.sub(_marker, html)
    # A marker is seventy times the size of what it marks.
    return html.translate({ord(character): f"U+{ord(character):04X}" for character in hidden})


def exact(value: object, limit: int | None = None) -> SafeString:
    """For what a call acts on, where even an emoji's selector makes it another thing."""
    return visible(value, limit, is_prose=False)


def visible(value: object, limit: int | None = None, *, is_prose: bool = True) -> SafeString:
    """`bdi` keeps right-to-left letters from reordering the words around them."""
    if isinstance(value, SafeString):
        return value
    text = masking.text(str(value), limit or None)
    if limit and len(text) > limit:
        text = f"{text[:limit]}…"
    html: str = escape(text)
    if is_prose and not html.isascii():
        html = _PART_OF_AN_EMOJI.sub(lambda found: "".join(f"&#{ord(one)};" for one in found[0]), html)
    html = masking.MASK.sub(r'<span class="masked">\g<0></span>', _marked(html), _MOST_MARKERS)
    return mark_safe(f"<bdi>{html}</bdi>")


def say(sentence: str, *values: object) -> SafeString:
    """`sentence` is ours and may hold markup. The values are not trusted."""
    return format_html(sentence, *map(visible, values)) if values else mark_safe(sentence)


def plain(sentence: SafeString) -> str:
    """Without its markup, for a terminal or a message. It is then text like any other, to be escaped again."""
    return unescape(strip_tags(sentence))


def code(value: object) -> SafeString:
    return say("<code>{}</code>", exact(value, 300))


def joined(values: Iterable[object], separator: str = " ") -> SafeString:
    return mark_safe(separator.join(map(visible, values)))


def listing(values: Iterable[object], last: str = "and", most: int = 12) -> SafeString:
    items = list(values)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    if len(items) < 2:
        return joined(items or ["none"])
    return say("{} {} {}", joined(items[:-1], ", "), mark_safe(last), items[-1])


def codes(values: Iterable[object], last: str = "and") -> SafeString:
    return listing(map(code, values), last)


def who(actor: Actor) -> SafeString:
    """As the subject of a sentence."""
    return visible("The portal" if actor == SYSTEM else actor.name)


def pill(status: str) -> SafeString:
    label = _PILL_LABELS.get(status, status.replace("_", " "))
    return format_html('<span class="pill is-{}">{}</span>', status, label)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
