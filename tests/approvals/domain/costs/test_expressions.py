"""A condition that would stall the portal is refused before it runs. Most would outlast the test's timeout."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.domain.policy import conditions
from tests.support.fuzzing import seeded

pytestmark = pytest.mark.one_database

NUMBERS = list(range(20_000))
CUBIC = "args.l.all(a, args.l.all(b, args.l.all(c, a + b + c >= 0)))"
ORDER = {"to": ["a@example.com"] * 100, "lines": [{"n": 1, "tags": ["x"] * 5}] * 1000, "body": "word " * 100_000}


@pytest.mark.parametrize(
    ("condition", "args"),
    [
        (CUBIC, {"l": NUMBERS[:2000]}),
        ("args . // a comment )\n l . all ((a), args['l'].exists(b, b < 0) || true)", {"l": NUMBERS}),
        ("args.all(k, args[k].all(a, a in args[k]))", {"l": NUMBERS}),
        ("args.l.all(args, args.l.all(a, args.l.all(b, true)))", {"l": [{"l": NUMBERS}]}),
        ("args.l.map(a, a).size() > 0", {"l": NUMBERS}),
        ("args.l.all(a, !args.s.contains(string(a)))", {"l": NUMBERS, "s": "x" * 2**22}),
        ("[args.s]" + ".map(s, s + s)" * 12 + ".size() > 0", {"s": "x" * 2**22}),
        ("[args.l]" + ".map(l, l + l)" * 12 + ".size() > 0", {"l": NUMBERS}),
        ("[args.l]" + ".map(l, [l, l])" * 12 + ".size() > 0", {"l": NUMBERS}),
        (r"args.l.all(a, !string(a).matches('\\w{100}x'))", {"l": NUMBERS}),
        ("args.s.matches('a[ab]{5000}c')", {"s": "ab" * 2**21}),
        ("matches(args.s, 'a[ab]{5000}c')", {"s": "ab" * 2**21}),
        ("args.l.all(a, a >= 0)", {"l": NUMBERS}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_condition_that_is_too_costly_for_its_arguments_is_not_evaluated(condition, args):
    with pytest.raises(conditions.Unreadable, match=conditions.TOO_COSTLY):
        conditions.holds(conditions.checked(condition), "refund", args)


@pytest.mark.parametrize(
    "condition",
    [
        "['x']" + ".map(s, s + s + s + s)" * 20 + ".size() > 0",
        "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(a, " * 10 + "true" + ")" * 10,
        "args.s.matches(args.pattern)",
        "matches(args.s, args.pattern)",
        "args.patterns.exists(p, tool.matches(p))",
        "tool.matches('(a{9' + '99}){999}')",
    ],
    ids=lambda value: value[:40],
)
def test_a_condition_that_is_too_costly_for_any_arguments_cannot_be_saved(condition):
    with pytest.raises(ValueError, match="could take too long"):
        conditions.checked(condition)


@pytest.mark.parametrize(
    "condition",
    [
        r"args.to.all(a, a.matches('^[\\w.]+@example[.]com$'))",
        "args.to.all(a, a in args.to)",
        "args.lines.all(l, l.n < 10 && l.tags.all(t, t != 'y'))",
        "args.to.filter(a, a.endsWith('.com')).size() == 100",
        "['^ref', '^pay'].exists(p, tool.matches(p))",
        "!args.body.matches('(?i)password|secret') && args.body.contains('word')",
        "args.all(name, name in ['to', 'lines', 'body']) && has(args.to) && !has(args.cc) && 'to' in args",
        "r'''args.x(''' + \"\\\"]\" != tool // args.y[",
    ],
)
def test_ordinary_conditions_are_evaluated_over_large_arguments(condition):
    assert conditions.holds(conditions.checked(condition), "refund", ORDER)


def test_an_argument_that_a_condition_does_not_read_costs_nothing():
    assert conditions.holds("args.amount > 100", "refund", {"amount": 180, "rows": NUMBERS * 20})


OPERATORS = ["{} + {}", "{} == {}", "{} in {}", "({})[{}]", "[{}, {}]", "{{{}: {}}}", "({}).a", "true ? {} : {}"]
CALLS = ["({}).all(x, {})", "({}).map(x, {})", "({}).map(args, {})", "has(({}).a)", "size({})"]
expressions = st.recursive(
    st.sampled_from(
        ["args.a", "args.l", "args", "args['a']", "args.no", "x", "tool", "1", "-2.5e1", "'args.l)'", "[]"]
    ),
    lambda inner: st.builds(str.format, st.sampled_from(OPERATORS + CALLS), inner, inner),
    max_leaves=6,
)


@seeded(300)
@given(expressions)
def test_counting_the_cost_never_changes_what_an_expression_gives(expression):
    args = {"a": 1, "l": [{"a": 2}, {"a": [3]}]}
    result = conditions._ENVIRONMENT.compile(expression, disable_check=True).eval(data={"args": args, "tool": "t"})
    expected = result.plain_value()
    if result.type() == conditions.cel.Type.ERROR:
        with pytest.raises(conditions.Unreadable):
            conditions.value(expression, "t", args)
    else:
        found = conditions.value(expression, "t", args)
        # A loop goes through an object's names in no fixed order.
        assert found == expected or sorted(repr(found)) == sorted(repr(expected))


@pytest.mark.parametrize(("then", "verdict"), [("allow", "wait"), ("ask", "wait"), ("deny", "denied")])
def test_a_rule_that_is_too_costly_fails_closed_and_says_why(team, then, verdict):
    team.set_rules({"name": "triples", "when": CUBIC, "then": then})
    answer = team.agent.open().ask("refund", {"l": NUMBERS[:2000]})
    assert answer["verdict"] == verdict
    assert conditions.TOO_COSTLY in json.dumps(answer)


def test_a_grant_that_is_too_costly_casts_no_vote(team):
    team.grant(when=CUBIC)
    run = team.agent.open()
    verdicts = [run.ask("refund", {"amount": 180, "l": NUMBERS[:n]}, key=str(n))["verdict"] for n in (3, 2000)]
    assert verdicts == ["go", "wait"]


def test_a_counted_ascii_class_is_cheap():
    for letter in (r"[\w-]", "[A-Za-z0-9_-]"):
        assert conditions.holds(f"args.ids.all(i, i.matches(r'^{letter}{{1,64}}$'))", "refund", {"ids": ["o-1"] * 100})


@pytest.mark.parametrize("letter", [r"\p{L}", r"\pL", r"[\pL\d]"])
def test_a_count_multiplies_a_class_however_it_is_spelt(letter):
    with pytest.raises(conditions.Unreadable, match=conditions.TOO_COSTLY):
        conditions.holds(f"args.ids.all(i, i.matches(r'^{letter}{{1,64}}$'))", "refund", {"ids": ["a"] * 20})


@pytest.mark.parametrize("condition", ["args.s.all(i, v, true)", "args.?s.orValue('') == ''"])
def test_the_library_still_lacks_the_forms_that_are_not_costed(condition):
    with pytest.raises(conditions.Unreadable):
        conditions.holds(condition, "refund", {"s": "a"})
