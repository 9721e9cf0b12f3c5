import json

import pytest

from agentpause_client.gateway.validation import Misfit, Uncheckable, require_fit, with_defaults


def tool(force, **more):
    return {"type": "object", "properties": {"force": force}, **more}


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_a_reference_within_the_schema_is_followed(dialect):
    checked = tool({"$ref": "#/$defs/flag"}, **{"$defs": {"flag": {"type": "boolean"}}}, **dialect)
    require_fit(checked, {"force": True})
    for force in ("true", 1):
        with pytest.raises(Misfit, match=r"\$\.force"):
            require_fit(checked, {"force": force})


def test_another_document_is_never_read(tmp_path):
    (other := tmp_path / "flag.json").write_text(json.dumps({"type": "boolean"}))
    with pytest.raises(Uncheckable):
        require_fit(tool({"$ref": other.as_uri()}), {"force": True})


def test_a_broken_schema_lets_nothing_through():
    with pytest.raises(Uncheckable):
        require_fit(tool({"type": "bool"}), {"force": True})


@pytest.mark.parametrize(
    ("rule", "fits", "does_not"),
    [
        ({"pattern": r"^\p{L}+$"}, "Zoë", "R2"),
        ({"pattern": r"^(?!rm )"}, "ls", "rm -rf"),
        ({"pattern": r"^\d+$"}, "12", "\u0661\u0662"),
        ({"pattern": "^a$"}, "a", "a\n"),
        ({"multipleOf": 0.01}, 19.99, 19.999),
    ],
)
def test_patterns_are_ecmas_and_decimals_are_exact(rule, fits, does_not):
    require_fit(tool(rule), {"force": fits})
    with pytest.raises(Misfit):
        require_fit(tool(rule), {"force": does_not})


def test_a_default_that_its_own_schema_refuses_is_left_to_the_server():
    assert with_defaults(tool({"type": "boolean", "default": "false"}), {}) == {}
    assert with_defaults(tool({"type": "boolean", "default": False}), {}) == {"force": False}
