"""A mapping: which requests of an HTTP API are which tools, and how that API wants them written."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import jsonschema_rs
from pydantic import AfterValidator, Field, model_validator

from agentpause_client.errors import UsageError
from agentpause_client.gateway import files
from agentpause_client.gateway.api import openapi
from agentpause_client.gateway.files import Section
from agentpause_client.values import Json

READS, WRITES = ("GET", "HEAD", "OPTIONS"), ("POST", "PUT", "PATCH", "DELETE")
PARAMETER = re.compile(r"\{([^{}/]+)\}")
_SHIPPED = Path(__file__).with_name("shipped")


def _schema(given: str | Json) -> Json:
    schema = {"type": given} if isinstance(given, str) else given
    if not jsonschema_rs.meta.is_valid(schema):
        raise ValueError("Give string, integer, number, boolean, object, array, or a JSON Schema")
    return schema


HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
Encoding = Literal["json", "form"]
Lists = Literal["repeated", "indexed", "brackets"]


class Route(Section):
    route: str
    args: dict[str, Annotated[Any, AfterValidator(_schema)]] | None = None  # if these are given, it takes no others
    required: list[str] = []
    query: list[str] = []
    body: Encoding | None = None
    lists: Lists | None = None
    read: bool | None = None

    @model_validator(mode="after")
    def _is_a_route(self) -> Self:
        parts = re.fullmatch(r"(\w+) +(/(?:[^\s{}?#%]|\{[^{}/]+\})*)", self.route.strip())
        if not (parts and parts[1].upper() in READS + WRITES):
            raise ValueError("`route` is a method and a path, such as POST /orders/{order}/refunds")
        self.route = f"{parts[1].upper()} {parts[2]}"
        return self

    @cached_property
    def method(self) -> str:
        return self.route.partition(" ")[0]

    @cached_property
    def path(self) -> str:
        return self.route.partition(" ")[2]

    @cached_property
    def parameters(self) -> list[str]:
        return PARAMETER.findall(self.path)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Many servers ignore case and a last slash, so neither may lead round a rule for this tool."""
        fixed = PARAMETER.split(self.path.rstrip("/"))[::2]
        return re.compile("([^/]+)".join(map(re.escape, fixed)) + "/?", re.IGNORECASE)

    @property
    def only_reads(self) -> bool:
        return self.method in READS if self.read is None else self.read


class Idempotency(Section):
    header: HeaderName
    hours: int = Field(ge=1)  # for which the API remembers a key


class CallersHeaders(Section):
    """Any other that is not harmless gets the request refused. `ignore` takes patterns."""

    args: list[HeaderName] = []
    forward: list[HeaderName] = []
    ignore: list[str] = []


class Mapping(Section):
    body: Encoding = "json"
    lists: Lists = "repeated"
    idempotency: Idempotency | None = None
    headers: CallersHeaders = CallersHeaders()
    routes: dict[Annotated[str, Field(pattern=r"^[\w./-]{1,150}$")], Route] = {}

    @model_validator(mode="after")
    def _names_each_once(self) -> Self:
        first: dict[str, str] = {}
        for tool, route in self.routes.items():
            if first.setdefault(_shape(route.route), tool) != tool:
                raise ValueError(f"{first[_shape(route.route)]} and {tool} have the same route")
        return self

    def find(self, method: str, path: str) -> tuple[str, Json] | None:
        """The tool, and the parameters in its path."""
        for tool, route in self._most_exact_first:
            if route.method == method and (found := route.pattern.fullmatch(path)):
                return tool, dict(zip(route.parameters, found.groups(), strict=True))
        return None

    def schema_of(self, route: Route) -> Json:
        texts = {name: {"type": "string"} for name in (*route.parameters, *self.headers.args)}
        return {
            "type": "object",
            "properties": texts | (route.args or {}),
            "required": [*dict.fromkeys(route.parameters + route.required)],
            "additionalProperties": route.args is None,
        }

    @cached_property
    def _most_exact_first(self) -> list[tuple[str, Route]]:
        def rank(entry: tuple[str, Route]) -> list[tuple[bool, int]]:
            return [("{" in segment, -len(PARAMETER.sub("", segment))) for segment in entry[1].path.split("/")]

        return sorted(self.routes.items(), key=rank)


def load(given: Any, description: Any, folder: Path, place: str) -> Mapping:
    """`given` is a mapping, a file of one, or the name of one that is shipped. `description` is an OpenAPI file."""
    if isinstance(given, str):
        shipped = {file.stem: file for file in _SHIPPED.glob("*.yaml")}
        if not (file := shipped.get(given, folder / given)).is_file():
            raise UsageError(
                f"{place[:-1]}: {file} is no file. Those that are shipped are {', '.join(sorted(shipped))}."
            )
        given, place = files.read(file), f"{file}: "
    mapping = files.checked(Mapping, given, place)
    if description is None:
        return mapping
    file, named = folder / str(description), {_shape(route.route) for route in mapping.routes.values()}
    described = {tool: route for tool, route in openapi.routes(file).items() if _shape(route["route"]) not in named}
    return files.checked(Mapping, {**dict(mapping), "routes": described | mapping.routes}, f"{file}: ")


def _shape(route: str) -> str:
    return PARAMETER.sub("{}", route).rstrip("/").lower()
