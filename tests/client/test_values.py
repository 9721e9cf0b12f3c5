"""The short cuts for JSON give what going through its text would."""

import json
from enum import IntEnum, StrEnum

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentpause_client import NotJson
from agentpause_client.values import copied, round_trip, same

pytestmark = pytest.mark.one_database
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@pytest.mark.slow
@given(st.dictionaries(st.text(), VALUES))
def test_a_copy_is_the_value_as_its_text_gives_it(value):
    assert repr(round_trip(value, "It")) == repr(copied(value)) == repr(json.loads(json.dumps(value)))


def test_a_copy_shares_nothing_and_has_only_jsons_types():
    nested = {"lines": [{"amount": 1}]}
    for copy in (copied(nested), round_trip(nested, "It")):
        copy["lines"][0]["amount"] = 2
    assert nested == {"lines": [{"amount": 1}]}
    members = {"size": IntEnum("Size", "small").small, "colour": StrEnum("Colour", "red").red, "pair": (1, 2)}
    assert [type(round_trip({name: members[name]}, "It")[name]) for name in members] == [int, str, list]


@pytest.mark.parametrize(
    "member", [float("nan"), float("-inf"), "\ud800", 10**5000, {"a"}], ids=lambda it: type(it).__name__
)
def test_no_member_of_a_flat_dict_escapes_the_checks(member):
    with pytest.raises(NotJson):
        round_trip({"a": member}, "It")


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: [it], lambda it: {"a": it}, lambda it: {"a": [{"b": it}]}])
def test_one_is_one_point_zero_and_not_true(wrap):
    assert [same(wrap(1), wrap(other)) for other in (1, 1.0, True, "1", 2)] == [True, True, False, False, False]


@pytest.mark.parametrize("value", [{1: "a"}, float("inf"), "\ud800", {"a"}, b"bytes"], ids=ascii)
def test_only_strict_json_is_kept(value):
    with pytest.raises(NotJson):
        round_trip([value], "It")
