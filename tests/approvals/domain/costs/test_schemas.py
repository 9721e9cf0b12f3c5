"""A schema that would stall the portal is refused before it runs. Most would outlast the test's timeout."""

import socket

import pytest

from approvals.domain.approvals import questions
from approvals.domain.records import Question
from approvals.domain.refusals import Invalid

pytestmark = pytest.mark.one_database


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
        ({"uniqueItems": True}, [{"n": n} for n in range(20_000)], "too large"),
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
