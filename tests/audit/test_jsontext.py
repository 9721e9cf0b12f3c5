import json
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from audit import jsontext
from tests.support.fuzzing import edited, edits, seeded

pytestmark = pytest.mark.one_database

numbers = st.from_regex(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,10})?", fullmatch=True)
strings = st.text(st.characters(exclude_categories=())).map(json.dumps)
texts = st.recursive(
    numbers | strings | st.sampled_from(["true", "null"]),
    lambda inner: (
        st.lists(inner).map(lambda items: f"[{','.join(items)}]")
        | st.lists(st.tuples(strings, inner)).map(lambda pairs: f"{{{','.join(map(':'.join, pairs))}}}")
    ),
    max_leaves=6,
)


@seeded(200)
@given(texts)
@example("-" + "9" * (jsontext.MAX_DIGITS - 1))
@example("-" + "9" * 4300)
@example("0." + "1" * 3000)
@example("9" * 300 + ".5")
@example("9" * 3000 + "e-3000")
@example("0e99999999")
def test_whatever_is_accepted_can_be_stored_and_read_back(text):
    try:
        value = jsontext.parse(text)
    except jsontext.MalformedJson:
        return
    stored = jsontext.dumps(value)
    assert jsontext.dumps(jsontext.loads(stored)) == stored
    assert jsontext.same(jsontext.loads(stored), value)


SAMPLE = r"""{"a": [1, -0.50, 2E+3, [], {}, [ ]], "b\\": {"c": "[,\"{\u00e9\ud83d\ude00", "d": [true, null, [""]]}}"""
STRICTER = "appears twice|lone surrogate|out of range|not a JSON number"


@seeded(500)
@given(edits(*'[]{}:,"\\ 0-e.\n\x00\ufeff', '"a":1,', "NaN", "e999", "\\ud800"))
def test_it_reads_what_the_standard_library_reads_or_says_why_it_is_stricter(changes):
    text = edited(SAMPLE.encode(), changes).decode(errors="replace")
    try:
        expected = json.loads(text)
    except ValueError:
        with pytest.raises(jsontext.MalformedJson):
            jsontext.parse(text)
        return
    try:
        value = jsontext.parse(text)
    except jsontext.MalformedJson:
        with pytest.raises(jsontext.MalformedJson, match=STRICTER):
            jsontext.parse(text)
    else:
        assert json.dumps(value) == json.dumps(json.loads(jsontext.dumps(value))) == json.dumps(expected)


def values_in(value):
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(values_in, members))


awkward = st.text('[]{},"\\ ', max_size=4)
documents = st.recursive(
    awkward | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward, inner, max_size=3),
    max_leaves=6,
)


@seeded(100)
@given(documents)
def test_values_are_counted_exactly_whatever_the_strings_hold(value):
    text, count = json.dumps(value).replace("[]", "[ ]"), values_in(value)
    for most in (count - 1, count):
        with mock.patch.object(jsontext, "MAX_VALUES", most):
            assert jsontext.has_too_many_values(text) == (count > most)
