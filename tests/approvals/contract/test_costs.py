"""What would stall the portal is refused before it runs. Most of these would otherwise outlast the test's timeout."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.contract import questions
from approvals.contract.policy import conditions
from approvals.contract.refusals import Invalid
from approvals.contract.state import Question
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
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_condition_that_is_too_costly_for_its_arguments_is_not_evaluated(condition, args):
    with pytest.raises(conditions.Unreadable, match=conditions.TOO_COSTLY):
        conditions.holds(conditions.checked(condition), "refund", args)


@pytest.mark.parametrize(
    "condition",
    [
        "['x']" + ".map(s, s + s)" * 40 + ".size() > 0",
        "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(a, " * 10 + "true" + ")" * 10,
        "args.s.matches(args.pattern)",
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
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{} + {}",
                "{} == {}",
                "{} in {}",
                "({})[{}]",
                "[{}, {}]",
                "{{{}: {}}}",
                "({}).all(x, {})",
                "({}).map(x, {})",
                "({}).map(args, {})",
                "has(({}).a)",
                "size({})",
                "({}).a",
                "true ? {} : {}",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


@seeded(300)
@given(expressions)
def test_counting_the_cost_never_changes_what_an_expression_gives(expression):
    args = {"a": 1, "l": [{"a": 2}, {"a": [3]}]}
    try:
        expected = conditions.cel.evaluate(expression, {"args": args, "tool": "t"})
    except Exception:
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


def chained(levels, link):
    steps = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(levels)}
    return {"$defs": {**steps, f"d{levels}": {"type": "string"}}, "$ref": "#/$defs/d0"}


def nested(levels, wrap, value):
    return nested(levels - 1, wrap, wrap(value)) if levels else value


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (chained(60, lambda ref: {"allOf": [ref, ref]}), "written out"),
        (chained(60, lambda ref: {"if": ref, "else": ref}), "written out"),
        (chained(3000, lambda ref: ref), "written out"),
        (nested(25, lambda inner: {"allOf": [inner], "unevaluatedProperties": False}, {}), "written out"),
        ({"$defs": {"a": {"$anchor": "a"}}, "$ref": "#a"}, "must point to a part"),
        ({"$dynamicAnchor": "a", "items": {"$dynamicRef": "#a"}}, "not supported"),
        ({"items": {"$id": "inner", "$ref": "#/items"}}, "only stand at the top"),
        ({"pattern": "((a{1000}){1000}){1000}"}, "too long to compile"),
        ({"anyOf": [{"pattern": f"a{n}"} for n in range(51)]}, "over 50 patterns"),
        ({"pattern": r"^(a+)+\1$"}, "Not a usable"),
        ({"description": "x" * 2**18}, "longer than"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_costly_schema_is_refused_when_the_question_is_asked(schema, cause):
    with pytest.raises(Invalid, match=f"^question.schema: .*{cause}"):
        questions.check_schema(Question(prompt="?", schema=schema))


@pytest.mark.parametrize(
    ("schema", "answer", "cause"),
    [
        ({"allOf": [{"items": {"$ref": "#"}}] * 2}, nested(60, lambda inner: [inner], 1), "too large"),
        ({"allOf": [{"properties": {"items": {"$ref": "#"}}}] * 2}, nested(16, lambda x: {"items": x}, 1), "too large"),
        (
            {"allOf": [{"dependentSchemas": {"items": {"additionalProperties": {"$ref": "#"}}}}] * 2},
            nested(16, lambda inner: {"items": inner}, 1),
            "too large",
        ),
        ({"uniqueItems": True}, [{"n": n} for n in NUMBERS], "too large"),
        ({"items": {"allOf": [{"multipleOf": 1e-300}] * 200}}, [1.5e300] * 1000, "too large"),
        ({"pattern": "a[ab]{5000}c"}, "ab" * 100_000, "too large"),
        ({"pattern": "^(a+)+$"}, "a" * 10_000 + "b", "aaa"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_answer_cannot_set_off_a_costly_schema(schema, answer, cause):
    question = Question(prompt="?", schema=schema)
    questions.check_schema(question)
    with pytest.raises(Invalid, match=f"^answer: .*{cause}"):
        questions.check_answer(question, answer)


def test_a_schema_may_share_its_parts_and_refer_to_itself():
    members = {"name": {"$ref": "#/$defs/a~1b"}, "parts": {"items": {"$ref": "#"}, "uniqueItems": True}}
    schema = {"$id": "urn:part", "$defs": {"a/b": {"pattern": r"^\w{1,64}$"}}, "properties": members}
    question = Question(prompt="?", schema=schema)
    questions.check_answer(question, nested(5, lambda inner: {"name": "a", "parts": [inner]}, {}))
    with pytest.raises(Invalid, match=r"^answer\.parts\.0\.name: "):
        questions.check_answer(question, {"parts": [{"name": "a b"}]})


def test_a_schema_that_refers_to_itself_in_several_places_takes_an_ordinary_answer():
    one = {"$ref": "#/$defs/filter"}
    members = {"and": {"items": one}, "or": {"items": one}, "not": one, "field": {"type": "string"}}
    kinds = [{"type": "object", "properties": {name: inner}, "required": [name]} for name, inner in members.items()]
    question = Question(prompt="?", schema={"$defs": {"filter": {"anyOf": kinds}}, **one})
    questions.check_answer(question, {"and": [{"or": [{"not": {"field": "x"}}]}]})
    with pytest.raises(Invalid, match="anyOf"):
        questions.check_answer(question, {"and": [{"or": [{"not": {"field": 1}}]}]})


def test_a_counted_unicode_class_is_named_as_the_cost_and_its_ascii_spelling_is_cheap():
    args = {"ids": ["order-1"] * 100}
    with pytest.raises(conditions.Unreadable, match=r"\[A-Za-z0-9_\]"):
        conditions.holds(r"args.ids.all(i, i.matches('^[\\w-]{1,64}$'))", "refund", args)
    assert conditions.holds("args.ids.all(i, i.matches('^[A-Za-z0-9_-]{1,64}$'))", "refund", args)


def test_a_schema_fetches_nothing(team, tmp_path):
    (tmp_path / "any.json").write_text("{}")
    run = team.agent.open()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for base in (f"http://127.0.0.1:{listener.getsockname()[1]}", tmp_path.as_uri()):
            url = f"{base}/any.json"
            for schema in (
                {"$ref": url},
                {"$schema": url},
                {"$id": f"{base}/", "$ref": "any.json"},
                {"$dynamicRef": url},
            ):
                refusal = run.post("steps", 422, key="q", attempt="a", question={"prompt": "?", "schema": schema})
                assert refusal["errors"][0]["field"] == "question.schema"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
