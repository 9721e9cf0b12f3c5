"""What a framework would add to a call's arguments, or convert, rename or drop, after policy has seen them.

This is not validation, which stays the framework's: bounds, formats and missing arguments are left to it. It needs no
library, as the client has none for JSON Schema outside the gateway's extra.
"""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from agentpause_client.values import MAX_NESTING, Json, same

_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", dict: "object"}
_MASK = "*" * 10  # what Pydantic puts in a schema in place of a secret
_WHOLE = re.compile(r"([+-]?[0-9]{1,100})(\.0+)?")
_FRACTION = re.compile(r"[+-]?([0-9]{1,100}\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?")
_TRUTHS = dict.fromkeys(["true", "yes", "on", "t", "y", "1"], True) | dict.fromkeys(
    ["false", "no", "off", "f", "n", "0"], False
)


def defaults_for(args: Json, schema: Json) -> Json:
    """The constant defaults of the parameters that these arguments leave out."""
    declared = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    defaults = {name: rule.get("default") for name, rule in declared.items() if isinstance(rule, dict)}
    return {
        n: value for n, value in defaults.items() if value is not None and n not in args and _MASK not in str(value)
    }


def coerced(value: Any, rule: Any, root: Json, levels: int = MAX_NESTING) -> Any:
    """As the framework would read it, such as 20 for "20". The tool is then given this, so policy sees what runs."""
    if not levels or not any(_problems(value, rule, root, ())):
        return value
    choices = [*rule.get("anyOf", ()), *rule.get("oneOf", ()), *rule.get("allOf", ())]
    choices += [_target(rule["$ref"], root)] if "$ref" in rule else []
    readings = [coerced(value, choice, root, levels - 1) for choice in choices]
    if isinstance(value, dict):
        declared, others = rule.get("properties", {}), rule.get("additionalProperties")
        readings += [{name: coerced(v, declared.get(name, others), root, levels - 1) for name, v in value.items()}]
    elif isinstance(value, list):
        rules = chain(rule.get("prefixItems", ()), repeat(rule.get("items")))
        readings += [[coerced(member, next(rules), root, levels - 1) for member in value]]
    else:
        readings += _readings(value)
    return min([value, *readings], key=lambda reading: len(list(_problems(reading, rule, root, ()))))


def _readings(value: Any) -> list[Any]:
    """Pydantic's, on which each of the frameworks stands."""
    if isinstance(value, bool):
        return [int(value)]
    text = str(value).strip().lower()
    found: list[Any] = [_TRUTHS[text]] if text in _TRUTHS else []
    if isinstance(value, str) and (whole := _WHOLE.fullmatch(text)):
        found.insert(0, int(whole[1]))
    elif isinstance(value, str) and _FRACTION.fullmatch(text):
        found.insert(0, float(text))
    return found


def misfit(args: Json, schema: Json) -> str | None:
    """What to correct. It quotes no value, since that may be a secret."""
    return " ".join(dict.fromkeys(_problems(args, schema, schema, ()))) or None


def _problems(value: Any, rule: Any, root: Json, path: tuple[Any, ...], *, is_whole: bool = True) -> Iterator[str]:
    """`is_whole` says that no other rule declares more of the value's members."""
    if not isinstance(rule, dict) or ("default" in rule and same(value, rule["default"])):
        return
    if problem := "Is nested too deeply." if len(path) > MAX_NESTING else _wrong_kind(value, rule):
        yield f"{'.'.join(map(str, path)) or 'arguments'}: {problem}"
        return
    parts = [*rule.get("allOf", ()), *([_target(rule["$ref"], root)] if "$ref" in rule else ())]
    choices = [rule[name] for name in ("anyOf", "oneOf") if rule.get(name)]
    is_whole = is_whole and len(parts) + len(choices) + ("properties" in rule) <= 1
    for options in [*([part] for part in parts), *choices]:
        found = [list(_problems(value, option, root, path, is_whole=is_whole)) for option in options]
        yield from min(found, key=len)
    if isinstance(value, dict):
        declared = rule.get("properties", {})
        others = rule.get("additionalProperties", not (declared and is_whole))
        for name, member in value.items():
            if name in declared or others is not False or "patternProperties" in rule:
                yield from _problems(member, declared.get(name, others), root, (*path, name))
            else:
                yield f"{'.'.join(map(str, (*path, name)))}: The tool takes no such argument."
    elif isinstance(value, list):
        first = rule.get("prefixItems", ())
        for index, member in enumerate(value):
            yield from _problems(
                member, first[index] if index < len(first) else rule.get("items"), root, (*path, index)
            )


def _wrong_kind(value: Any, rule: Json) -> str | None:
    if value is None and rule.get("nullable"):
        return None
    kind = "integer" if isinstance(value, float) and value.is_integer() else _TYPES.get(type(value), "array")
    wanted = [rule["type"]] if isinstance(rule.get("type"), str) else rule.get("type")
    if wanted and kind not in wanted and not (kind == "integer" and "number" in wanted):
        return f"Must be of type {' or '.join(wanted)}, not {kind}."
    allowed = [rule["const"]] if "const" in rule else rule.get("enum")
    if allowed and not any(same(value, option) for option in allowed):
        return "Must be one of the values that the tool lists."
    return None


def _target(reference: str, root: Json) -> Any:
    found: Any = root
    for name in reference.split("/")[1:]:
        found = found.get(name.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
    return found if reference.startswith("#") else None
