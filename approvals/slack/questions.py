"""A question's schema as the inputs of a dialog, and those as an answer. The rules check it against the schema."""

from typing import Any, NamedTuple

from approvals import masking
from approvals.domain.records import Question
from approvals.domain.refusals import Invalid
from approvals.slack import blocks
from approvals.text import schemas
from approvals.text.html import escape_hidden
from audit import jsontext

_MOST_INPUTS, _MOST_OPTIONS = 20, 100


class Input(NamedTuple):
    member: str | None  # of the answer, if that is an object
    wanted: schemas.Wanted
    is_required: bool

    @property
    def label(self) -> str:
        name = self.wanted.keywords.get("title") or self.member or "Your answer"
        return escape_hidden(f"{name}: {self.wanted.hint}" if self.wanted.hint else str(name))

    @property
    def labels(self) -> list[str]:
        shown = [option.title or option.value for option in self.wanted.options]
        is_words = all(isinstance(one, str) and one.strip() and one.isprintable() for one in shown)
        return [escape_hidden(one if is_words else jsontext.dumps(one)) for one in shown]

    @property
    def fits(self) -> bool:
        is_plain = self.wanted.kind in ("one", "text", "date", "number") and len(self.labels) <= _MOST_OPTIONS
        return is_plain and blocks.fits(self.label, 2000) and all(blocks.fits(one, 75) for one in self.labels)

    @property
    def path(self) -> str:
        return "answer" if self.member is None else f"answer.{self.member}"

    def block(self, name: str) -> blocks.Block:
        typed = {"type": "plain_text_input", "multiline": self.wanted.kind == "text" and self.member is None}
        element = {"one": blocks.choice(self.labels), "date": {"type": "datepicker"}}.get(self.wanted.kind, typed)
        return blocks.field(name, self.label, element, optional=self.wanted.nullable or not self.is_required)

    def value(self, entered: str) -> Any:
        if not entered:
            return None
        if self.wanted.kind == "one":
            return self.wanted.options[int(entered)].value
        try:
            return jsontext.parse(entered.strip()) if self.wanted.kind == "number" else entered
        except jsontext.MalformedJson:
            raise Invalid(self.path, "Enter a number, such as 90 or 19.90.") from None


def inputs(question: Question) -> dict[str, Input] | None:
    """For text, a number, a date, a choice, or an object of those, by their blocks' ids. None for anything else."""
    root = {"type": "string"} if question.schema is None else question.schema
    whole = schemas.wanted(root, root)
    found, members = [Input(None, whole, True)], whole.members
    if whole.kind == "object" and 0 < len(members) <= _MOST_INPUTS:
        found = [Input(name, schemas.wanted(root, member), name in whole.required) for name, member in members.items()]
    if not all(one.fits for one in found) or masking.holds_credential([[one.label, one.labels] for one in found]):
        return None
    return {f"answer{index}": one for index, one in enumerate(found)}


def answer(asked: dict[str, Input], values: dict[str, Any]) -> Any:
    entered = ((one, blocks.entered(values, name)) for name, one in asked.items())
    given = {one.member: one.value(text) for one, text in entered if text or one.is_required}
    return given.get(None, given)
