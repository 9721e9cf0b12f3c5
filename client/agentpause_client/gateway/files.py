"""Reading the gateway's files, with mistakes named by their place and never by their value, which may be a secret."""

import json
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from agentpause_client.errors import UsageError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


S = TypeVar("S", bound=Section)


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """YAML would let the second of two keys replace the first in silence."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} appears twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


def read(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        document = json.loads(content) if path.suffix == ".json" else yaml.load(content, _Loader)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{path}, line {line}: {error.problem}. In braces, a value with ${{ needs quotes.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{path} is neither YAML nor JSON: {error}") from None
    if not isinstance(document, dict):
        raise UsageError(f"{path} must hold keys with their values.")
    return document


def checked(shape: type[S], given: Any, place: str) -> S:
    try:
        return shape.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        problem = "There is no such key" if error["type"] == "extra_forbidden" else error["msg"]
        where = ".".join(map(str, error["loc"]))
        raise UsageError(f"{place}{where}: {problem.removeprefix('Value error, ').removesuffix('.')}.") from None
