import pytest

from agentpause_client.adapters.core import with_defaults
from agentpause_client.adapters.core.schemas import misfit

pytestmark = pytest.mark.one_database

SCHEMA = {
    "type": "object",
    "properties": {
        "amount": {"type": "integer"},
        "rate": {"type": "number"},
        "force": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        "level": {"enum": [1, 2]},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
        "pair": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}]},
        "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
        "both": {"allOf": [{"properties": {"a": {"type": "integer"}}}, {"properties": {"b": {}}}]},
        "free": {"type": "object"},
    },
    "$defs": {"Line": {"type": "object", "properties": {"cents": {"type": "integer"}}}},
}


def test_arguments_of_the_declared_types_fit():
    args = {"amount": 180.0, "rate": 1, "force": None, "level": 2, "lines": [{"cents": 1}], "pair": ["a", 1]}
    assert misfit({**args, "counts": {"a": 1}, "both": {"a": 1, "b": 2}, "free": {"a": "1"}}, SCHEMA) is None


@pytest.mark.parametrize(
    ("args", "where"),
    [
        ({"amount": "180"}, "amount"),
        ({"amount": True}, "amount"),
        ({"force": "true"}, "force"),
        ({"force": 1}, "force"),
        ({"level": True}, "level"),
        ({"lines": [{"cents": "1"}]}, "lines.0.cents"),
        ({"lines": [{"alias": 1}]}, "lines.0.alias"),
        ({"pair": ["a", "1"]}, "pair.1"),
        ({"counts": {"a": "1"}}, "counts.a"),
        ({"both": {"a": "1"}}, "both.a"),
        ({"request": {"amount": 180}}, "request"),
    ],
)
def test_what_would_be_converted_renamed_or_dropped_does_not(args, where):
    assert misfit(args, SCHEMA).startswith(f"{where}: ")


def test_a_default_that_the_schema_masks_is_left_to_the_tool():
    assert with_defaults({}, {"properties": {"pin": {"default": "**********"}, "n": {"default": 1}}}) == {"n": 1}
