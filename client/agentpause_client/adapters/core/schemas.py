"""What a framework would add to a call's arguments, or convert, rename or drop, after policy has seen them.

This is not validation, which stays the framework's: bounds, formats and missing arguments are left to it. It needs no
library, as the client has none for JSON Schema outside the gateway's extra.
"""

from collections.abc import Iterator
from typing import Any

from agentpause_client.values import MAX_NESTING, Json, same

_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", dict: "object"}
_MASK = "*" * 10  # what Pydantic puts in a schema in place of a secret


def with_defaults(args: Json, schema: Json) -> Json:
    """So that whoever approves sees all that will run."""
    declared = {name: rule for name, rule in schema.get("properties", {}).items() if isinstance(rule, dict)}
    defaults = {name: rule["default"] for name, rule in declared.items() if rule.get("default") is not None}
    missing = {name: value for name, value in defaults.items() if name not in args and _MASK not in str(value)}
    return {**args, **missing}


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
