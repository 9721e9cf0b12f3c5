"""What a part of a question's JSON Schema asks a person for, in the many ways that Pydantic and Zod spell it."""

from contextlib import suppress
from typing import Any, NamedTuple

from approvals.domain.costs import schemas
from audit import jsontext

_KINDS = {"string": "text", "number": "number", "integer": "number", "array": "list", "object": "object"}
_HINTS = {
    "number": "A number",
    "lines": "One on each line",
    "list": "A list, as JSON",
    "object": "An object, as JSON",
    "json": "As JSON",
}
_FORMATS = {
    "date-time": "A time with its zone, such as 2027-01-04T09:30:00Z",
    "time": "A time with its zone, such as 09:30:00Z",
    "duration": "A duration, such as PT1H30M",
    "email": "An email address",
    "uri": "A URL",
    "uuid": "A UUID",
}
_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} long",
    "maxLength": "at most {} long",
    "minItems": "at least {} of them",
    "maxItems": "at most {} of them",
}
_SAFE_INTEGER = 2**53 - 1  # which Zod writes for an integer with no bound
_MOST_LINKS = 8


class Option(NamedTuple):
    value: Any
    title: str | None = None


class Wanted(NamedTuple):
    keywords: dict[str, Any]
    kind: str
    options: list[Option]
    nullable: bool

    @property
    def required(self) -> list[Any]:
        names = self.keywords.get("required")
        return names if isinstance(names, list) else []

    @property
    def members(self) -> dict[str, Any]:
        """Their schemas, by name. Empty if it requires one that it does not describe."""
        members = self.keywords.get("properties")
        return members if isinstance(members, dict) and all(name in members for name in self.required) else {}

    @property
    def hint(self) -> str:
        keywords = self.keywords
        what = _FORMATS.get(str(keywords.get("format"))) or _HINTS.get(self.kind)
        what = "A whole number" if keywords.get("type") == "integer" and self.kind == "number" else what
        bounds = {name: keywords[name] for name in _BOUNDS if type(keywords.get(name, False)) is not bool}
        limits = [
            _BOUNDS[name].format(jsontext.dumps(bound))
            for name, bound in bounds.items()
            if bound not in (_SAFE_INTEGER, -_SAFE_INTEGER)
        ]
        form = ", ".join(filter(None, [what, *limits]))
        usual = keywords.get("default")
        sentences = [
            keywords.get("description"),
            form and f"{form[0].upper()}{form[1:]}.",
            usual not in (None, [], {}, "") and f"The agent's default is {jsontext.dumps(usual)}.",
        ]
        return " ".join(str(sentence) for sentence in sentences if sentence)


def wanted(root: Any, schema: Any) -> Wanted:
    """The form only helps. The answer is checked against the schema itself."""
    keywords, nullable = _resolved(root, schema), False
    if isinstance(branches := keywords.get("anyOf", keywords.get("oneOf")), list):
        others = [one for one in (_resolved(root, branch) for branch in branches) if one.get("type") != "null"]
        nullable = len(others) < len(branches)
        if others and all(map(_options, others)):
            return Wanted(keywords, "one", [option for one in others for option in _options(one)], nullable)
        # A Decimal is a number or a text that spells one.
        if len(others) == 1 or [one.get("type") for one in others] == ["number", "string"]:
            keywords = {**others[0], **keywords}
    if isinstance(types := keywords.get("type"), list) and len(types) == 2 and "null" in types:
        keywords, nullable = {**keywords, "type": types[types[0] == "null"]}, True
    return Wanted(keywords, *_kind_of(root, keywords), nullable)


def _kind_of(root: Any, keywords: dict[str, Any]) -> tuple[str, list[Option]]:
    declared, items = keywords.get("type"), _resolved(root, keywords.get("items"))
    if options := _options(keywords):
        return "one", options
    if declared == "array" and "prefixItems" not in keywords and items.get("type") != "array":
        item = wanted(root, {**items, "items": None, "prefixItems": None})
        if item.kind == "one" or item.kind == "text":
            return "many" if item.kind == "one" else "lines", item.options
    if declared == "string" and keywords.get("format") == "date":
        return "date", []
    return _KINDS.get(str(declared), "json"), []


def _options(keywords: dict[str, Any]) -> list[Option]:
    if "const" in keywords:
        return [Option(keywords["const"], keywords.get("title"))]
    if isinstance(keywords.get("enum"), list):
        return [Option(value) for value in keywords["enum"]]
    return [Option(True, "Yes"), Option(False, "No")] if keywords.get("type") == "boolean" else []


def _resolved(root: Any, schema: Any) -> dict[str, Any]:
    """With a `$ref`, or an `allOf` of one, written out. A schema may also be plain true or false."""
    keywords = dict(schema) if isinstance(schema, dict) else {}
    for _ in range(_MOST_LINKS):
        inner = None
        if isinstance(keywords.get("$ref"), str):
            with suppress(ValueError):
                inner = schemas.target(root, keywords.pop("$ref"))
        elif isinstance(keywords.get("allOf"), list) and len(keywords["allOf"]) == 1:
            [inner] = keywords.pop("allOf")
        if not isinstance(inner, dict):
            break
        # The title of what is referred to names a class, and not this field.
        keywords = {**{name: value for name, value in inner.items() if name != "title"}, **keywords}
    return keywords
