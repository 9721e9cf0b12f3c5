"""Policy reads arguments as they are typed, but a server may take "true" for true. So they must fit its schema.

An adapter knows what its framework converts, and checks only that. Nothing is known of an upstream, so here the whole
schema applies, and one that cannot be applied refuses the call.
"""

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from jsonschema.exceptions import best_match  # type: ignore[import-untyped]
from jsonschema.validators import validator_for  # type: ignore[import-untyped]
from mcp import types
from referencing import Registry

from agentpause_client.values import Json

MESSAGE_LENGTH = 500


class Misfit(Exception):
    """The arguments break the tool's input schema."""


class Uncheckable(Exception):
    """The fault is the schema's, so other arguments may not help."""


def require_fit(tool: types.Tool, args: Json) -> None:
    try:
        # Without a registry of its own, a validator would fetch whatever a `$ref` names.
        validator = validator_for(tool.input_schema, Draft202012Validator)(tool.input_schema, registry=Registry())
        error = best_match(validator.iter_errors(args))
    except Exception as trouble:
        why = "is invalid, or refers to another document"
        raise Uncheckable(f"The arguments cannot be checked: the tool's input schema {why}.") from trouble
    if error:
        fault = f"{error.json_path}: {error.message}"[:MESSAGE_LENGTH]
        raise Misfit(f"The arguments do not fit the tool's input schema, at {fault}.")
