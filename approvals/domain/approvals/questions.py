"""Checking a question's JSON Schema, and answers against it."""

import json
from typing import Any

import jsonschema_rs

from approvals.domain.costs import schemas
from approvals.domain.records import Question
from approvals.domain.refusals import Invalid
from audit import jsontext

_LINEAR = jsonschema_rs.RegexOptions(size_limit=2**20)
_BACKTRACKING = jsonschema_rs.FancyRegexOptions(backtrack_limit=schemas.MOST_BACKTRACKS, size_limit=2**20)


def check_schema(question: Question) -> None:
    if question.schema is not None:
        _validator(question.schema)


def check_answer(question: Question, answer: Any) -> None:
    if question.schema is None:
        return
    validator = _validator(question.schema)
    if not schemas.can_check(question.schema, answer):
        raise Invalid("answer", "This is too large to be checked against the question's schema. Give a shorter answer.")
    try:
        validator.validate(_plain(answer))
    except jsonschema_rs.ValidationError as error:
        raise Invalid(".".join(["answer", *map(str, error.instance_path)]), f"{error.message[:300]}.") from None


def _validator(schema: Any) -> jsonschema_rs.Validator:
    # The agent wrote the schema: it may fetch nothing, and may not take long.
    try:
        engine = _BACKTRACKING if schemas.require_affordable(schema).looks_around else _LINEAR
        return jsonschema_rs.validator_for(_plain(schema), offline=True, validate_formats=True, pattern_options=engine)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = str(error).partition("\n")[0][:300]
        raise Invalid("question.schema", f"Not a usable JSON Schema: {problem}") from None


def _plain(value: Any) -> Any:
    """The validator takes built-in floats only."""
    return json.loads(jsontext.dumps(value))
