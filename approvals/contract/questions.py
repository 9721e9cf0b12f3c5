"""Checking a question's JSON Schema, and answers against it."""

import json
from typing import Any

import jsonschema_rs

from approvals.contract.refusals import Invalid
from approvals.contract.state import Question
from audit import jsontext


def check_schema(question: Question) -> None:
    if question.schema is not None:
        _validator(question.schema)


def check_answer(question: Question, answer: Any) -> None:
    if question.schema is None:
        return
    for error in _validator(question.schema).iter_errors(_plain(answer)):
        raise Invalid(".".join(["answer", *map(str, error.instance_path)]), f"{error.message[:300]}.")


def _validator(schema: Any) -> jsonschema_rs.Validator:
    # The agent wrote the schema: it may fetch nothing, and its patterns must match in linear time.
    try:
        return jsonschema_rs.validator_for(_plain(schema), offline=True, pattern_options=jsonschema_rs.RegexOptions())
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = str(error).partition("\n")[0][:300]
        raise Invalid("question.schema", f"Not a usable JSON Schema: {problem}") from None


def _plain(value: Any) -> Any:
    """The validator takes built-in floats only."""
    return json.loads(jsontext.dumps(value))
