"""A call as what it is: an edit, a command, SQL, a letter or an amount.

A preview shows every character of the arguments that it takes, and the others stand beside it. So it hides nothing.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any, NamedTuple

from django.utils.safestring import SafeString

from approvals import masking
from approvals.domain.reading import arguments, shell
from approvals.domain.reading.arguments import Reading
from approvals.domain.reading.parts import Command, Part, Path, Place, Sql
from approvals.text.html import codes, exact, joined, say
from approvals.text.values import OLD_AND_NEW, type_of, whole
from audit import jsontext

Args = dict[str, Any]
_MOST_LINES, _MOST_PREVIEWS = 1000, 20  # comparing lines is quadratic
_BY_NAME = (Reading("command", "shell"), Reading("sql", "sql"))
_HEADERS = ("from", "from_", "sender", "to", "recipient", "recipients", "cc", "bcc", "reply_to", "subject")
_BODIES = ("body", "text", "message", "content", "html", "text_body", "html_body")


class Preview(NamedTuple):
    html: SafeString
    takes: Sequence[str]
    follows: bool = False  # the other arguments, which say what it is of


def preview(args: Args | None, readings: Sequence[Reading]) -> SafeString | None:
    """None if nothing in the call is recognised."""
    return _previewed(masking.value(args or {}), [*readings, *_BY_NAME])


def _previewed(args: Args, readings: Sequence[Reading]) -> SafeString | None:
    rest, found = dict(args), list[Preview]()
    for one in _recognised(args, readings):
        if rest.keys() >= set(one.takes):
            found.append(one)
            rest = {name: value for name, value in rest.items() if name not in one.takes}
    if not found:
        return None
    before, after = ([one.html for one in found if one.follows == follows] for follows in (False, True))
    return joined([*before, *([whole(rest)] if rest else []), *after], "")


def _recognised(args: Args, readings: Sequence[Reading]) -> Iterator[Preview]:
    texts = {name: value for name, value in args.items() if isinstance(value, str)}
    for reading in {one.name: one for one in reversed(readings)}.values():  # the first for each argument
        text = texts.get(reading.name)
        if text and len(text) <= shell.LONGEST and reading.kind in _READ:
            yield Preview(_READ[reading.kind](reading, text), [reading.name])
    for old, new in OLD_AND_NEW:
        if old in texts and new in texts and (texts[old] + texts[new]).count("\n") <= _MOST_LINES:
            yield Preview(_diff(texts[old], texts[new]), [old, new], follows=True)
    for name in ("patch", "diff"):
        if 0 < texts.get(name, "").count("\n") <= _MOST_LINES:
            yield Preview(_patch(Reading(name, "patch"), texts[name]), [name], follows=True)
    edits = args.get("edits")
    if isinstance(edits, list) and 0 < len(edits) <= _MOST_PREVIEWS and all(isinstance(e, dict) for e in edits):
        # Not one inside another, so that their number is bounded.
        shown = [None if "edits" in edit else _previewed(edit, ()) for edit in edits]
        if all(shown):
            yield Preview(_each('<ol class="split">{}</ol>', "<li>{}</li>", shown), ["edits"], follows=True)
    yield from _letter(args, texts)
    yield from _amount(args, texts)


def _each(around: str, one: str, items: Sequence[object]) -> SafeString:
    return say(around, joined((say(one, item) for item in items), ""))


def _shell(reading: Reading, text: str) -> SafeString:
    parts = arguments.parts_of([reading], {reading.name: text}, Place())
    listed = list(dict.fromkeys(filter(None, map(_shell_part, parts))))
    split = _each('<ol class="split" aria-label="Its parts">{}</ol>', "<li>{}</li>", listed) if len(listed) > 1 else ""
    return say('<pre class="script">{}</pre>{}', exact(text), split)


def _shell_part(part: Part) -> SafeString | None:
    if part.unknowable:
        return say('<code>{}</code> <span class="caution">{}</span>', exact(part.text, 300), part.unknowable)
    if isinstance(part.facts, Path) and part.facts.access in ("write", "delete"):
        named = re.sub(r"^[0-9&]*>[>|]? *", "", part.text)
        return say('<span class="caution">{}s</span> <code>{}</code>', part.facts.access, exact(named, 300))
    is_run = isinstance(part.facts, Command) and not part.is_aside
    return say("<code>{}</code>", exact(part.text, 300)) if is_run else None


def _sql(reading: Reading, text: str) -> SafeString:
    """Only spaces between words give way to line breaks. A printer would drop comments, and respell the rest."""
    from approvals.domain.reading import sql  # which is slow to import

    lines, at = [], 0
    for start, goes_on in sql.clause_starts(text, reading.detail or ""):
        before = text[at:start].rstrip(" ")
        if before.strip() and not before.endswith(("\n", "\t")) and len(before) < start - at:
            lines += [before, "\n  " if goes_on else "\n"]
            at = start
    parts = arguments.parts_of([reading], {reading.name: text}, Place())
    summary = _each('<ol class="split" aria-label="Its statements">{}</ol>', "<li>{}</li>", [*map(_statement, parts)])
    return say('<pre class="script">{}</pre>{}', exact("".join([*lines, text[at:]])), summary)


def _statement(part: Part) -> SafeString:
    if not isinstance(facts := part.facts, Sql):
        return say('<span class="caution">Unknown: {}</span>', part.unknowable)
    is_unbounded = facts.kind in ("update", "delete") and not facts.bounded
    every_row = say(' <span class="caution">with no WHERE that narrows it</span>') if is_unbounded else ""
    return say(
        "<b>{}</b>{}{}", facts.kind.upper(), say(" on {}", codes(facts.tables)) if facts.tables else "", every_row
    )


def _patch(reading: Reading, text: str) -> SafeString:
    tags = {"+": "ins", "-": "del"}
    return _lines([_line(tags.get(line[:1], "div"), exact(line)) for line in text.split("\n")], signed=True)


_READ = {"shell": _shell, "sql": _sql, "patch": _patch}


def _diff(old: str, new: str) -> SafeString:
    before, after, lines = old.split("\n") if old else [], new.split("\n") if new else [], []
    for change, i, i_end, j, j_end in SequenceMatcher(None, before, after).get_opcodes():
        gone, come = before[i:i_end], after[j:j_end]
        if change == "equal":
            lines += [_line("div", exact(line)) for line in gone]
            continue
        for tag, side, others in (("del", gone, come), ("ins", come, gone)):
            paired = others if len(others) == len(side) else side
            lines += [_line(tag, _changed(line, other)) for line, other in zip(side, paired, strict=True)]
    return _lines(lines, signed=False)


def _changed(line: str, other: str) -> SafeString:
    """With what sets it apart from the other marked."""
    start = _alike(line, other)
    end = len(line) - _alike(line[start:][::-1], other[start:][::-1])
    if start == end or not line.isascii() or masking.MASK.search(line):  # a cut could reorder right-to-left text
        return exact(line)
    return say("{}<mark>{}</mark>{}", exact(line[:start]), exact(line[start:end]), exact(line[end:]))


def _alike(one: str, other: str) -> int:
    """How many characters they begin with."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _line(tag: str, html: SafeString) -> SafeString:
    return say(f"<{tag}>{{}}</{tag}>", html)


def _lines(lines: list[SafeString], *, signed: bool) -> SafeString:
    """`signed` lines begin with their own + or -."""
    return say(f'<div class="diff mono{"" if signed else " unsigned"}">{{}}</div>', joined(lines, ""))


def _letter(args: Args, texts: dict[str, str]) -> Iterator[Preview]:
    listed = {name: args[name] if isinstance(args[name], list) else [args[name]] for name in _HEADERS if name in args}
    headers = {n: its for n, its in listed.items() if 0 < len(its) <= 100 and all(isinstance(v, str) for v in its)}
    bodies = [name for name in _BODIES if name in texts]
    if "subject" in headers and len(headers) > 1 and bodies:
        rows = [
            say("<dt>{}</dt><dd>{}</dd>", _label(name), _each("{}", "<p>{}</p>", [*map(exact, its)]))
            for name, its in headers.items()
        ]
        # HTML stays source: drawn, it could load things and hide words.
        labelled = '<p class="type">{}</p><div class="words">{}</div>'
        words = [say(labelled, _label(name), exact(texts[name])) for name in bodies]
        letter = say('<div class="letter"><dl class="facts">{}</dl>{}</div>', joined(rows, ""), joined(words, ""))
        yield Preview(letter, [*headers, *bodies])


def _label(name: str) -> str:
    return name.replace("_", " ").strip().capitalize()


def _amount(args: Args, texts: dict[str, str]) -> Iterator[Preview]:
    """The digits are as they were sent. Whether they count cents is for the tool to know."""
    value, currency = args.get("amount"), texts.get("currency", "")
    digits = (
        re.fullmatch(r"(-?)([0-9]{1,18})(\.[0-9]+)?", jsontext.dumps(value)) if type_of(value) == "number" else None
    )
    if digits and re.fullmatch("[A-Za-z]{3}", currency):
        figure = f"{digits[1]}{int(digits[2]):,}{digits[3] or ''}"
        html = say('<p class="sum"><span class="type">amount</span> <b>{}</b> {}</p>', figure, currency)
        yield Preview(html, ["amount", "currency"])
