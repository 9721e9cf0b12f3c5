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
