"""JSON Schemas, measured with every `$ref` written out. Any object in one is taken for a schema, to be safe."""

import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from approvals.domain.costs import MOST_STEPS, patterns, shapes
from audit import jsontext

MOST_CHARACTERS, MOST_PARTS, DEEPEST = 256 * 1024, 20_000, 100
MOST_PATTERNS, MOST_PATTERN_CHARACTERS = 50, 10_000
MOST_BACKTRACKS = 200
_LOOK_AROUND = re.compile(r"\(\?<?[=!]")
_STEPS_A_PART, _STEPS_TO_DIVIDE_A_DIGIT = 10, 100
_WORST_PATTERN = 4  # an agent can choose one that the engine is slowest on
_TRIED_AGAIN = ("unevaluatedProperties", "unevaluatedItems")  # these go through the keywords beside them again
# These apply to the members of a value, one level further into the answer.
_INWARDS = (
    *("properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
)
# In these, "items" is a member's name and no keyword.
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies")


def require_affordable(schema: Any) -> "Expansion":
    """Raises ValueError."""
    if len(jsontext.dumps(schema)) > MOST_CHARACTERS:
        raise ValueError(f"it is longer than {MOST_CHARACTERS} characters.")
    return Expansion(schema, rounds=1, levels=math.inf)


def can_check(schema: Any, answer: Any) -> bool:
    levels = jsontext.nesting(answer)
    try:
        # A schema that refers to itself can do so again for each level of the answer.
        expansion = Expansion(schema, rounds=levels + 1, levels=levels)
    except ValueError:
        return False
    values, characters = shapes.count(answer, MOST_STEPS), len(jsontext.dumps(answer))
    each_part = _STEPS_A_PART * values + characters / shapes.CHARACTERS_A_STEP
    comparing = expansion.unique * values * values / 2
    # With look-around, a text may be read again at each backtrack and at each of its characters.
    again = MOST_BACKTRACKS + characters if expansion.looks_around else 1
    return expansion.parts * each_part + expansion.per_character * characters * again + comparing <= 2 * MOST_STEPS


class Expansion:
    def __init__(self, schema: Any, rounds: int, levels: float) -> None:
        self.parts = self.unique = 0
        self.per_character = self._compiling = 0.0
        self._root, self._rounds = schema, rounds
        self._patterns: dict[str, patterns.Pattern] = {}
        is_draft_4 = isinstance(schema, dict) and "draft-04" in str(schema.get("$schema"))
        self._only_at_the_top = ("$schema", "id" if is_draft_4 else "$id")
        self._visit(schema, (), 1, levels)

    @property
    def looks_around(self) -> bool:
        return any(map(_LOOK_AROUND.search, self._patterns))

    def _visit(self, part: Any, path: tuple[int, ...], times: int, levels: float, by_name: bool = False) -> None:
        """`levels`: how many the answer has below the value that this part applies to."""
        self.parts += times
        if self.parts > MOST_PARTS or len(path) > DEEPEST:
            raise ValueError(f"with each $ref written out, it has over {MOST_PARTS} parts or {DEEPEST} levels.")
        if levels < 0 or not isinstance(part, dict | list) or path.count(id(part)) >= self._rounds:
            return
        path = (*path, id(part))
        if isinstance(part, list):
            for item in part:
                self._visit(item, path, times, levels)
            return
        times *= 3 if any(keyword in part for keyword in _TRIED_AGAIN) else 1
        self.unique += times * (part.get("uniqueItems") is True)
        self.per_character += times * _STEPS_TO_DIVIDE_A_DIGIT * ("multipleOf" in part)
        for keyword, value in part.items():
            if isinstance(value, str):
                self._read(part, keyword, value, path, times, levels)
            elif keyword == "patternProperties" and isinstance(value, dict):
                for pattern in value:
                    self._add_pattern(pattern, times)
            if by_name:
                self._visit(value, path, times, levels)
            else:
                self._visit(value, path, times, levels - (keyword in _INWARDS), keyword in _BY_NAME)

    def _read(self, part: Any, keyword: str, text: str, path: tuple[int, ...], times: int, levels: float) -> None:
        # These change what a $ref leads to.
        if keyword in ("$dynamicRef", "$recursiveRef"):
            raise ValueError(f"{keyword} is not supported. Use $ref.")
        if keyword in self._only_at_the_top and part is not self._root:
            raise ValueError(f"{keyword} may only stand at the top.")
        if keyword == "$ref":
            self._visit(target(self._root, text), path, times, levels)
        elif keyword == "pattern":
            self._add_pattern(text, times)

    def _add_pattern(self, text: str, times: int) -> None:
        if text not in self._patterns:
            if len(self._patterns) == MOST_PATTERNS or sum(map(len, [text, *self._patterns])) > MOST_PATTERN_CHARACTERS:
                raise ValueError(
                    f"it has over {MOST_PATTERNS} patterns, or over {MOST_PATTERN_CHARACTERS} characters of them."
                )
            self._patterns[text] = patterns.cost(text)
        self._compiling += self._patterns[text].compiling
        self.per_character += times * _WORST_PATTERN * self._patterns[text].per_character
        if not self._compiling <= MOST_STEPS:
            raise ValueError("its patterns would take too long to compile. Repeat less, and use maxLength.")


def target(root: Any, reference: str) -> Any:
    if reference == "#" or reference.startswith("#/"):
        with suppress(LookupError, TypeError, ValueError):
            part = root
            for name in unquote(reference).split("/")[1:]:
                part = part[int(name) if isinstance(part, list) else name.replace("~1", "/").replace("~0", "~")]
            return part
    raise ValueError("a $ref must point to a part of the schema itself, as in #/$defs/name. Nothing is fetched.")
