"""Policy reads arguments as they are typed, but a server may take "true" for true. So they must fit its schema.

An adapter knows what its framework converts, and checks only that. Nothing is known of an upstream, so here the whole
schema applies, and one that cannot be applied refuses the call.
"""

import jsonschema_rs

from agentpause_client.adapters.core import defaults_for
from agentpause_client.values import Json

MESSAGE_LENGTH = 500


class Misfit(Exception):
    """The arguments break the tool's input schema."""


class Uncheckable(Exception):
    """The fault is the schema's, so other arguments may not help."""


def require_fit(schema: Json, args: Json) -> None:
    if error := next(iter(_errors(schema, args)), None):
        fault = f"{'.'.join(['$', *map(str, error.instance_path)])}: {error.message}"[:MESSAGE_LENGTH]
        raise Misfit(f"The arguments do not fit the tool's input schema, at {fault}.")


def with_defaults(schema: Json, args: Json) -> Json:
    """So that whoever approves sees all that will run. One that the schema itself refuses is left to the server."""
    defaults = defaults_for(args, schema)
    errors = _errors(schema, args | defaults) if defaults else []
    if any(not error.instance_path for error in errors):  # they do not go together
        return args
    wrong = {error.instance_path[0] for error in errors}
    return args | {name: value for name, value in defaults.items() if name not in wrong}


def _errors(schema: Json, args: Json) -> list[jsonschema_rs.ValidationError]:
    try:
        validator = jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as trouble:
        why = "is invalid, or refers to another document"
        raise Uncheckable(f"The arguments cannot be checked: the tool's input schema {why}.") from trouble
    try:
        return list(validator.iter_errors(args))
    except ValueError as trouble:
        raise Misfit(f"The arguments are not JSON that can be checked: {trouble}."[:MESSAGE_LENGTH]) from None
