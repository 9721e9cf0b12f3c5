import pytest

from agentpause_client.adapters.core import defaults_for
from agentpause_client.adapters.core.schemas import coerced, misfit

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
    assert defaults_for({}, {"properties": {"pin": {"default": "**********"}, "n": {"default": 1}}}) == {"n": 1}


def test_what_the_framework_would_coerce_is_coerced_and_the_rest_is_left_as_it_is():
    given = {
        "amount": "20",
        "rate": "1.5",
        "force": "true",
        "level": "2",
        "lines": [{"cents": "1.0"}],
        "pair": ["1", "1"],
    }
    read = {"amount": 20, "rate": 1.5, "force": True, "level": 2, "lines": [{"cents": 1}], "pair": ["1", 1]}
    assert repr(coerced({**given, "free": {"a": "1"}}, SCHEMA, SCHEMA)) == repr({**read, "free": {"a": "1"}})
    for unreadable in ({"amount": "20.5"}, {"amount": "1,000"}, {"rate": "nan"}, {"force": "maybe"}, {"pair": [1]}):
        assert coerced(unreadable, SCHEMA, SCHEMA) == unreadable
