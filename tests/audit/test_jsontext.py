import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from audit import jsontext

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


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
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
