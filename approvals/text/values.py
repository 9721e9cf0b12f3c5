"""JSON values for reading: whole and typed, or in brief."""

import re
from collections.abc import Sequence
from itertools import islice
from os.path import commonprefix
from typing import Any

from django.utils.safestring import SafeString

from approvals import masking
from approvals.domain.costs import shapes
from approvals.domain.policy.rules import Span
from approvals.domain.records import Approval, Step
from approvals.text.html import code, counted, escape_hidden, exact, joined, say, visible
from audit import jsontext

OLD_AND_NEW = [(f"old{end}", f"new{end}") for end in ("_string", "_str", "_text", "Text", "_content")]
_BRIEF_MEMBERS = 4
_MOST_COMPARED = 4000
_BRIEF_CHARACTERS = 60
_MOST_LAID_OUT, _DEEPEST_LAID_OUT = 5000, 12


def type_of(value: Any) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case str():
            return "text"
        case list() | tuple():
            return "list"
        case dict():
            return "object"
    return "number"


def whole(value: Any) -> SafeString:
    """All of it, always. What would be too slow to lay out is given as JSON."""
    value = masking.value(value)
    if shapes.count(value, _MOST_LAID_OUT) > _MOST_LAID_OUT:
        label = 'Too large to lay out <span class="type">all of it, as JSON</span>'
        return say(f'<dl class="members"><div class="long"><dt>{label}</dt><dd>{{}}</dd></div></dl>', _as_json(value))
    return _laid_out(value, _DEEPEST_LAID_OUT)


def _as_json(value: Any) -> SafeString:
    return say('<span class="value text">{}</span>', escape_hidden(jsontext.dumps(value)))


def _laid_out(value: Any, levels: int) -> SafeString:
    if isinstance(value, dict | list | tuple) and not levels:
        return _as_json(value)
    if isinstance(value, dict) and value:
        return say('<dl class="members">{}</dl>', joined((_member(*member, levels) for member in value.items()), ""))
    if isinstance(value, list | tuple) and value:
        return say(
            '<dl class="members items">{}</dl>', joined((_member(*item, levels) for item in enumerate(value, 1)), "")
        )
    return _scalar(value)


def _member(name: object, value: Any, levels: int) -> SafeString:
    kind = type_of(value)
    long = kind == "text" and len(value) > 200
    shape = "long" if long else "nested" if kind in ("list", "object") and value else "narrow"
    label = f"text, {counted(len(value), 'character')}" if long else kind
    row = f'<div class="{shape}"><dt>{{}} <span class="type">{label}</span></dt><dd>{{}}</dd></div>'
    return say(row, exact(name), _laid_out(value, levels - 1))


def _scalar(value: Any, limit: int | None = None) -> SafeString:
    if isinstance(value, str):
        return say('<span class="value text">"{}"</span>', exact(value, limit))
    return say(f'<span class="value {type_of(value)}">{{}}</span>', visible(jsontext.dumps(value), limit))


def brief(value: Any) -> SafeString:
    """For lists of things. It says when it leaves something out."""
    if not isinstance(value, dict) or not value:
        return _short(value)
    shown = _from_the_change(dict(islice(value.items(), _BRIEF_MEMBERS)))
    first = {name: _start_of(member) for name, member in shown.items()}
    members = masking.value(first).items()
    parts = [say('<span class="name">{}:</span> {}', visible(name, 40), _short(member)) for name, member in members]
    if len(value) > _BRIEF_MEMBERS:
        parts.append(say('<span class="name">and {} more</span>', len(value) - _BRIEF_MEMBERS))
    return say('<span class="brief">{}</span>', joined(parts, ", "))


def _from_the_change(members: dict[str, Any]) -> dict[str, Any]:
    """An edit's old and new text often start alike, so they are shown from the word before the first that differs."""
    for names in OLD_AND_NEW:
        if all(isinstance(members.get(name), str) for name in names):
            texts = [masking.text(members[name], _MOST_COMPARED) for name in names]
            alike = commonprefix([text[:_MOST_COMPARED] for text in texts])  # noqa: RUF071 (these are no paths)
            if len(alike) > _BRIEF_CHARACTERS // 2 and (start := re.search(r"\s\S{0,20}\s*\S{0,20}\Z", alike[-60:])):
                skipped = len(alike) - len(start[0]) + 1
                return members | {name: f"…{text[skipped:]}" for name, text in zip(names, texts, strict=True)}
    return members


def _start_of(value: Any) -> Any:
    """Enough of it for `_short`, so that the rest need not be searched for credentials."""
    if isinstance(value, list | tuple | dict) and value:
        return _short(value)
    return masking.text(value, _BRIEF_CHARACTERS) if isinstance(value, str) else value


def _short(value: Any) -> SafeString:
    if isinstance(value, SafeString):
        return value
    if isinstance(value, list | tuple | dict) and value:
        size = counted(len(value), "field" if isinstance(value, dict) else "item")
        return say('<span class="value null">({})</span>', size)
    return _scalar(value, _BRIEF_CHARACTERS)


def prose(value: Any) -> SafeString:
    """For what an agent wrote to be read, such as a line of its plan."""
    return visible(value) if isinstance(value, str) else whole(value)


def _key_arguments(approval: Approval) -> dict[str, Any]:
    """If not all can be shown in brief, those that the rules' conditions read come first."""
    args = approval.args or {}
    if len(args) <= _BRIEF_MEMBERS:
        return args
    read = {word for rule in approval.rules for word in re.findall(r"\w+", rule.when or "")}
    return {name: args[name] for name in sorted(args, key=lambda name: name not in read)}


def marked(args: dict[str, Any] | None, spans: Sequence[Span]) -> list[SafeString]:
    """Each argument that the spans are in, with those parts marked. Cutting a credential in two could unmask it."""
    shown = []
    for name in dict.fromkeys(span.argument for span in spans):
        text = (args or {}).get(name)
        if not isinstance(text, str) or masking.value({name: text}) != {name: text}:
            continue
        pieces, at = [], 0
        for start, end in sorted((span.start, span.end) for span in spans if span.argument == name):
            if end > at:
                pieces += [_around(text[at:start]), say("<mark>{}</mark>", text[max(start, at) : end])]
                at = end
        shown.append(joined([*pieces, _around(text[at:])], ""))
    return shown


def _around(text: str) -> str:
    return text if len(text) <= 3 * _BRIEF_CHARACTERS else f"{text[:_BRIEF_CHARACTERS]} … {text[-_BRIEF_CHARACTERS:]}"


def request(approval: Approval) -> SafeString:
    if approval.question:
        return visible(approval.question.prompt, 160)
    return call(approval.tool or "", _key_arguments(approval))


def action(step: Step) -> SafeString:
    if step.proposal.question:
        return say("“{}”", visible(step.proposal.question.prompt, 160))
    return call(step.tool or "", step.args)


def call(tool: str, args: Any) -> SafeString:
    return say('{} <span class="brief">({})</span>', code(tool), brief(args)) if args else code(tool)
