import enum
from datetime import date
from decimal import Decimal

import pydantic
import pytest

FORM = {
    "type": "object",
    "required": ["choice"],
    "properties": {
        "choice": {"enum": ["refund", "replace"]},
        "amount": {"type": "integer", "maximum": 100},
        "notify": {"type": "boolean"},
    },
}


@pytest.fixture
def ask(team):
    run = team.agent.open()
    return lambda schema: run.post("steps", key="q", attempt="a", question={"prompt": "Which?", "schema": schema})


@pytest.mark.parametrize(
    ("schema", "typed", "answer"),
    [
        (None, {"answer": "180"}, "180"),
        (True, {"answer": "[null]"}, [None]),
        ({"type": "number"}, {"answer": "180"}, 180),
        ({"type": "boolean"}, {"answer": "1"}, False),
        ({"enum": ["1", 1, None]}, {"answer": "1"}, 1),
        ({"type": "array", "items": {"enum": ["a", "b", "c"]}}, {"answer": ["0", "2"]}, ["a", "c"]),
        (FORM, {"answer0": "1", "answer2": "0"}, {"choice": "replace", "notify": True}),
    ],
)
def test_inputs_follow_the_schema(visit, ask, schema, typed, answer):
    visit("owner").request(ask(schema)).send("answer", reason="I know", **typed)
    result = ask(schema)["result"]
    assert (result, type(result)) == (answer, type(answer))


@pytest.mark.parametrize(
    ("typed", "problem"),
    [({"answer1": "5"}, "needs an answer"), ({"answer0": "0", "answer1": "101"}, "greater than the maximum")],
)
def test_an_answer_that_does_not_fit_is_refused_and_kept(visit, ask, typed, problem):
    page = visit("owner").request(ask(FORM)).send("answer", reason="I know", **typed)
    assert problem in page.text
    assert page.form("answer").items() >= typed.items()
    assert ask(FORM)["verdict"] == "wait"


class Remedy(enum.Enum):
    refund = "refund"
    replace = "replace"


class Address(pydantic.BaseModel):
    town: str
    lines: list[str] = []


class Settlement(pydantic.BaseModel):
    remedy: Remedy
    amount: Decimal
    due: date
    days: int | None = pydantic.Field(ge=1, le=30)
    also: Remedy | None = None
    send_to: Address | None = None


# As Zod 4 writes z.email(), a union of literals and z.int().nullable().
FROM_ZOD = {
    "type": "object",
    "required": ["contact", "speed", "count"],
    "properties": {
        "contact": {"type": "string", "format": "email", "pattern": r"^(?!\.)(?!.*\.\.)[\w.+-]+@[a-z.]+$"},
        "speed": {"oneOf": [{"const": 1, "title": "Slow"}, {"const": 2, "title": "Fast"}]},
        "count": {"anyOf": [{"type": "integer", "minimum": -(2**53 - 1), "maximum": 2**53 - 1}, {"type": "null"}]},
    },
}
SETTLED = {"answer0": "1", "answer1": "19.90", "answer2": "2027-01-04"}


@pytest.mark.parametrize(
    ("typed", "more"),
    [
        ({}, {}),
        (
            {"answer3": "7", "answer4": "0", "answer5_0": "Leeds", "answer5_1": "1 Mill Lane\r\n\r\nFlat 2"},
            {"days": 7, "also": "refund", "send_to": {"town": "Leeds", "lines": ["1 Mill Lane", "Flat 2"]}},
        ),
    ],
)
def test_a_pydantic_model_needs_no_json_box(visit, ask, typed, more):
    schema = Settlement.model_json_schema()
    page = visit("owner").request(ask(schema))
    assert ("as json" in page.text.lower(), "at least 1, at most 30" in page.text) == (False, True)
    page.send("answer", reason="I know", **SETTLED, **typed)
    expected = Settlement(**{"remedy": "replace", "amount": "19.90", "due": "2027-01-04", "days": None, **more})
    assert Settlement.model_validate(ask(schema)["result"]) == expected


def test_a_date_and_a_look_ahead_are_checked(visit, ask, team):
    page = visit("owner").request(ask(FROM_ZOD))
    assert ("as json" in page.text.lower(), "9007199254740991" in page.text.partition("Your decision")[2]) == (
        False,
        False,
    )
    assert "was not recorded" in page.send("answer", reason="Sure", answer0="a..b@x.example", answer1="1").text
    page.send("answer", reason="Sure", answer0="a.b@x.example", answer1="1")
    assert ask(FROM_ZOD)["result"] == {"contact": "a.b@x.example", "speed": 2, "count": None}

    question = {"prompt": "When?", "schema": {"type": "string", "format": "date"}}
    page = visit("owner").request(team.agent.open().post("steps", key="q", attempt="a", question=question))
    assert 'is not a "date"' in page.send("answer", reason="Sure", answer="2027-02-30").text


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/a", "$defs": {"a": {"type": "object", "properties": {"next": {"$ref": "#/$defs/a"}}}}},
        {"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}},
        {"properties": {"a": True, "b": {"enum": []}, "c": {"type": ["string", "null"], "title": "<b>"}}},
    ],
)
def test_an_odd_schema_still_gives_a_form(visit, ask, schema):
    assert "Send this answer" in visit("owner").request(ask(schema)).text
