"""A question's schema as the inputs of a dialog, and those as an answer. The rules check it against the schema."""

from typing import Any, NamedTuple

from approvals import masking
from approvals.domain.records import Question
from approvals.domain.refusals import Invalid
from approvals.slack import blocks
from approvals.text.html import escape_hidden
from audit import jsontext

_MOST_INPUTS, _MOST_OPTIONS = 20, 100


class Input(NamedTuple):
    member: str | None  # of the answer, if that is an object
    label: str
    is_required: bool
    is_number: bool
    options: list[Any]

    @property
    def labels(self) -> list[str]:
        if self.options == [True, False] and self.options[0] is True:
            return ["Yes", "No"]
        is_words = all(isinstance(one, str) and one.strip() and one.isprintable() for one in self.options)
        return [escape_hidden(one if is_words else jsontext.dumps(one)) for one in self.options]

    @property
    def path(self) -> str:
        return "answer" if self.member is None else f"answer.{self.member}"

    def block(self, name: str) -> blocks.Block:
        typed = {"type": "plain_text_input", "multiline": not self.is_number and self.member is None}
        element = blocks.choice(self.labels) if self.options else typed
        return blocks.field(name, self.label, element, optional=not self.is_required)

    def value(self, entered: str) -> Any:
        if self.options:
            return self.options[int(entered)]
        try:
            return jsontext.parse(entered.strip()) if self.is_number else entered
        except jsontext.MalformedJson:
            raise Invalid(self.path, "Enter a number, such as 90 or 19.90.") from None


def inputs(question: Question) -> dict[str, Input] | None:
    """For text, a number, a choice, or an object of those, by their blocks' ids. None for anything else."""
    root = {"type": "string"} if question.schema is None else question.schema
    if not isinstance(root, dict) or masking.holds_credential(root):
        return None
    schema = _plain(root, root)
    members, required = schema.get("properties"), schema.get("required", [])
    if not isinstance(members, dict) or "enum" in schema:
        found = [_input(None, schema, True)]
    elif 0 < len(members) <= _MOST_INPUTS and isinstance(required, list) and set(required) <= members.keys():
        found = [_input(name, _plain(member, root), name in required) for name, member in members.items()]
    else:
        return None
    return {f"answer{index}": one for index, one in enumerate(found) if one} if all(found) else None


def answer(asked: dict[str, Input], values: dict[str, Any]) -> Any:
    given = {one.member: one.value(text) for name, one in asked.items() if (text := blocks.entered(values, name))}
    return given.get(None) if asked["answer0"].member is None else given


def _plain(schema: Any, root: dict[str, Any]) -> dict[str, Any]:
    """As Pydantic and Zod write them, a choice may be behind a reference, and an optional is either that or null."""
    if not isinstance(schema, dict):
        return {}
    either = [one for one in schema.get("anyOf") or schema.get("oneOf") or () if one != {"type": "null"}]
    if either and all(isinstance(one, dict) and "const" in one for one in either):
        return {**schema, "enum": [one["const"] for one in either]}
    if len(either) == 1 and isinstance(either[0], dict):
        schema = {**either[0], **schema}
    defined = root.get("$defs")
    target = defined.get(str(schema.get("$ref")).removeprefix("#/$defs/")) if isinstance(defined, dict) else None
    return {**target, **schema} if isinstance(target, dict) else schema


def _input(member: str | None, schema: dict[str, Any], is_required: bool) -> Input | None:
    kind = schema.get("type")
    options = schema.get("enum", [True, False] if kind == "boolean" else [])
    name = schema.get("title") or member or "Your answer"
    label = ": ".join(str(part) for part in (name, schema.get("description")) if part)
    found = Input(member, label, is_required, kind in ("number", "integer"), options)
    if not isinstance(options, list) or len(options) > _MOST_OPTIONS or not blocks.fits(escape_hidden(label), 2000):
        return None
    if options:
        return found if all(blocks.fits(one, 75) for one in found.labels) else None
    return found if kind in ("string", "number", "integer") else None
