"""Between the text fields of a form, a query or a path, and arguments with types. Each raises ValueError."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl

from agentpause_client import strict_json
from agentpause_client.gateway.api.mappings import Lists
from agentpause_client.values import Json, encode

Fields = list[tuple[str, str]]
_FIELD = re.compile(r"([^\[\]]+)((?:\[[^\[\]]+\]){0,20})(\[\])?")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?")
MOST_FIELDS = 10_000


class _Values(list[str]):
    """Those of one field."""

    is_list = False


def fields(text: bytes) -> Fields:
    try:
        return parse_qsl(text.decode(), keep_blank_values=True, errors="strict", max_num_fields=MOST_FIELDS)
    except UnicodeDecodeError:
        raise ValueError("a field is not UTF-8") from None


def flat(given: Fields) -> Json:
    """With nothing known of them, they keep their names and stay text. Only a name that ends in [] may repeat."""
    lists: dict[str, list[str]] = {}
    for name, value in given:
        if name.endswith("[]"):
            lists.setdefault(name, []).append(value)
    return strict_json.unique([*(field for field in given if field[0] not in lists), *lists.items()])


def nested(given: Fields, schema: Json) -> Json:
    """`metadata[order]=7&amount=90` is {"metadata": {"order": "7"}, "amount": 90}, if `amount` is a number."""
    tree: Json = {}
    for name, value in given:
        if not (parts := _FIELD.fullmatch(name)):
            raise ValueError(f"the brackets in the name {name[:100]!r} are not as in a[b][0]")
        *above, last = [parts[1], *re.findall(r"[^\[\]]+", parts[2])]
        node: Any = tree
        for part in above:
            node = node.setdefault(part, {}) if isinstance(node, dict) else None
        values = node.setdefault(last, _Values()) if isinstance(node, dict) else None
        if not isinstance(values, _Values) or (values and values.is_list != bool(parts[3])):
            raise ValueError(f"{parts[1][:100]!r} is given twice")
        values.is_list = bool(parts[3])
        values.append(value)
    return strict_json.unique([(name, _typed(name, node, _part(schema, name))) for name, node in tree.items()])


def scalar(text: str, schema: Json) -> Any:
    """Text that is not plainly a number or a boolean stays text, which the schema then refuses."""
    kinds = _kinds(schema)
    if kinds & {"integer", "number"} and (number := _NUMBER.fullmatch(text)):
        return strict_json.exact(text) if number[1] else int(text)
    return text.lower() == "true" if "boolean" in kinds and text.lower() in ("true", "false") else text


def written(args: Json, lists: Lists) -> Fields:
    return [field for name, value in args.items() for field in _written(_plain(name), value, lists)]


def text_of(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("an object or a list cannot go in a path or a header")
    if isinstance(value, str) or value is None:
        return value or ""
    return encode(int(value) if isinstance(value, float) and value.is_integer() else value).decode()


def _typed(name: str, node: Json | _Values, schema: Json) -> Any:
    takes_list = "array" in _kinds(schema)
    if isinstance(node, dict):
        if takes_list and list(node) == [*map(str, range(len(node)))]:
            return [_typed(name, member, _part(schema, None)) for member in node.values()]
        return strict_json.unique([(key, _typed(key, member, _part(schema, key))) for key, member in node.items()])
    if node.is_list or (takes_list and node != [""]):
        return [scalar(value, _part(schema, None)) for value in node]
    if len(node) > 1:
        raise ValueError(f"{name[:100]!r} is given twice")
    return scalar(node[0], schema)


def _choices(schema: Any) -> Iterator[Json]:
    if isinstance(schema, dict):
        yield schema
        for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from _choices(choice)


def _kinds(schema: Json) -> set[str]:
    named = (choice.get("type", []) for choice in _choices(schema))
    return {kind for kinds in named for kind in ([kinds] if isinstance(kinds, str) else kinds)}


def _part(schema: Json, name: str | None) -> Json:
    """The schema of a member, or with None of an item."""
    if name is None:
        return {"anyOf": [choice.get("items") for choice in _choices(schema)]}
    return {"anyOf": [one.get("properties", {}).get(name, one.get("additionalProperties")) for one in _choices(schema)]}


def _written(name: str, value: Any, lists: Lists) -> Iterable[tuple[str, str]]:
    if not isinstance(value, dict | list):
        return [(name, text_of(value))]
    if isinstance(value, dict):
        members = [(f"{name}[{_plain(key)}]", member) for key, member in value.items()]
    elif lists == "indexed" or any(isinstance(member, dict | list) for member in value):
        members = [(f"{name}[{index}]", member) for index, member in enumerate(value)]
    else:
        members = [(name if lists == "repeated" else f"{name}[]", member) for member in value]
    return [field for member in members for field in _written(*member, lists)] or [(name, "")]


def _plain(name: str) -> str:
    if not re.fullmatch(r"[^\[\]\x00-\x1f]+", name) or name != name.strip():
        raise ValueError(f"the name {name[:100]!r} would be read as another in a form")
    return name
