"""The few pieces of Block Kit that the app uses."""

from collections.abc import Sequence
from typing import Any

from approvals.text.html import escape_hidden

Block = dict[str, Any]
_LONGEST_TEXT = 3000


def fits(words: str, limit: int = _LONGEST_TEXT) -> bool:
    """In UTF-16's units, the larger of the counts that Slack might make."""
    return len(words) <= limit and len(words.encode("utf-16-le", "surrogatepass")) <= 2 * limit


def text(words: str, limit: int = _LONGEST_TEXT) -> Block:
    words = escape_hidden(words)
    return {
        "type": "plain_text",
        "text": words if fits(words, limit) else f"{words[: limit // 2 - 1]}…",
        "emoji": False,
    }


def section(words: str) -> Block:
    return {"type": "section", "text": text(words)}


def note(words: str) -> Block:
    return {"type": "context", "elements": [text(words, 2000)]}


def button(action: str, label: str, value: str, style: str) -> Block:
    return {"type": "button", "action_id": action, "text": text(label), "value": value, "style": style}


def link(label: str, url: str) -> Block:
    return {"type": "button", "action_id": "open", "text": text(label), "url": url}


def field(name: str, label: str, element: Block, *, optional: bool) -> Block:
    element = {**element, "action_id": "value"}
    return {"type": "input", "block_id": name, "label": text(label, 2000), "element": element, "optional": optional}


def choice(labels: Sequence[str]) -> Block:
    """The value of each option is its index."""
    options = [{"text": text(label, 75), "value": str(index)} for index, label in enumerate(labels)]
    return {"type": "radio_buttons" if len(options) <= 10 else "static_select", "options": options}


def entered(values: dict[str, Any], name: str) -> str:
    """What a submitted view has in a field: its text, its date, or its option's value."""
    given = values.get(name, {}).get("value", {})
    return str((given.get("selected_option") or given).get("value") or given.get("selected_date") or "")
