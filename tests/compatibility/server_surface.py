"""The server's public surface, a fact on each line."""

import argparse
import re
from unittest import mock

import msgspec
from django.core.management import get_commands, load_command_class
from drf_spectacular.generators import SchemaGenerator

from agentpause.settings.signin import _OIDC_VARIABLES
from agentpause_client.gateway.cli import _parser as gateway_parser
from agentpause_hook.cli import _parser as hook_parser
from approvals import configfile
from approvals.api import urls
from approvals.configfile.nodes import Node
from approvals.domain.events import TYPES
from approvals.live import consumers
from tests.compatibility.surface import fact
from tests.support.portal import ROOT

# It opens every mapping, so that the reader names the keys of each.
_CONFIG = b"""
people: [{username: a, away: {stand_in: b, until: 2030-01-01}, notify: [{email: a@example.com}]}]
agents:
  - {name: b, owner: a, signed_grants: [{tool: t, audience: a}],
     escalation: {}, limits: {}, dormancy: {}, notify: [{email: a@example.com}],
     policy: {rules: [{name: c, then: ask, total: {per: 1h, over: 1}}]}}
audit: {notify: [{email: a@example.com}]}
"""
_OF_DJANGO = {"help", "version", "verbosity", "settings", "pythonpath", "traceback", "no_color", "force_color"}


def lines():
    for part in (_api, _other_routes, _commands, _variables, _config_keys, _events):
        yield from part()


def _api():
    schema = SchemaGenerator(patterns=urls._documented).get_schema(public=True)
    shapes = Shapes("api", schema["components"]["schemas"])
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield fact(route, operation["operationId"])
            for given in operation.get("parameters", ()):
                name = f"{given['in']} {given['name']}"
                yield from shapes.describe(route, name, given["schema"], True, given.get("required", False))
            for media, body in operation.get("requestBody", {}).get("content", {}).items():
                yield from shapes.describe(route, f"takes {media}", body["schema"], True)
            for status, response in operation["responses"].items():
                yield fact(route, f"answers {status}")
                for media, body in response.get("content", {}).items():
                    yield from shapes.describe(route, f"answers {status} {media}", body["schema"], False)


def _events():
    references, components = msgspec.json.schema_components(list(TYPES.values()))
    shapes = Shapes("stored", components)
    for name, reference in zip(TYPES, references, strict=True):
        yield fact(f"event {name}", "exists")
        # Old entries are an input: they lack any field that is added.
        yield from shapes.members(f"event {name}", components[reference["$ref"].rpartition("/")[2]], True)


class Shapes:
    """JSON Schemas as facts. Each value of an enumeration and each alternative is one, so that more can be added."""

    def __init__(self, prefix, components):
        self._prefix, self._components, self._seen = prefix, components, set()

    def describe(self, owner, name, schema, is_input, required=False):
        if required:
            yield fact(owner, name, required=True) if is_input else fact(owner, f"{name} is always there")
        if "default" in schema and is_input:
            yield fact(owner, f"{name} defaults to {schema['default']!r}")
        yield from self._kinds(owner, name, schema, is_input)

    def members(self, owner, schema, is_input):
        for name, member in schema.get("properties", {}).items():
            yield from self.describe(owner, name, member, is_input, name in schema.get("required", ()))

    def _kinds(self, owner, name, schema, is_input):
        if alternatives := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            for alternative in alternatives:
                yield from self._kinds(owner, name, alternative, is_input)
        elif shape := schema.get("$ref", "").rpartition("/")[2]:
            yield fact(owner, f"{name} is {shape}")
            if (shape, is_input) not in self._seen:
                self._seen.add((shape, is_input))
                yield from self.members(f"{self._prefix} {shape}", self._components[shape], is_input)
        elif "enum" in schema:
            yield from (fact(owner, f"{name} is {value!r}") for value in schema["enum"])
        elif isinstance(schema.get("items"), dict) and schema["items"]:
            yield from self._kinds(owner, f"{name}[]", schema["items"], is_input)
        elif isinstance(schema.get("additionalProperties"), dict) and schema["additionalProperties"]:
            yield from self._kinds(owner, f"{name}.*", schema["additionalProperties"], is_input)
        else:
            kinds = schema.get("type", "any")
            yield from (fact(owner, f"{name} is {kind}") for kind in ([kinds] if isinstance(kinds, str) else kinds))


def _other_routes():
    """Those that the schema leaves out."""

    def flat(patterns):
        for pattern in patterns:
            yield from flat(pattern.url_patterns) if hasattr(pattern, "url_patterns") else [str(pattern.pattern)]

    # The web process answers some before Django's routing.
    for path in re.findall(r'"(/\w+)"', (ROOT / "agentpause" / "asgi.py").read_text()):
        yield fact(f"route {path}", "exists")
    for kind, patterns in (("route", urls.urlpatterns), ("socket", consumers.urlpatterns)):
        for pattern in flat(patterns):
            if pattern.endswith("$") and "ws/changes" not in pattern:
                path = re.sub(r"\(\?P<(\w+)>[^)]*\)", r"{\1}", pattern).strip("^$?/")
                yield fact(f"{kind} /{path}", "exists")


def _commands():
    for name in (name for name, app in get_commands().items() if app == "agentpause"):
        yield from _arguments(f"agentpause {name}", load_command_class("agentpause", name).create_parser("", name))
    yield from _arguments("agentpause-gateway", gateway_parser())
    yield from _arguments("agentpause-hook", hook_parser())


def _arguments(command, parser):
    owner = f"command {command}"
    yield fact(owner, "exists")
    shown = [a for a in parser._actions if a.help != argparse.SUPPRESS and a.dest not in _OF_DJANGO]
    places = [action for action in shown if not action.option_strings]
    for action in shown:
        if isinstance(action, argparse._SubParsersAction):
            for name, below in action.choices.items():
                yield from _arguments(f"{command} {name}", below)
            continue
        for name in action.option_strings or [f"argument {places.index(action) + 1}"]:
            usage = f"{name} VALUE" if action.option_strings and action.nargs != 0 else name
            yield fact(owner, usage)
            if action.required and action.nargs != "*":
                yield fact(owner, usage, required=True)
            if action.default:
                yield fact(owner, f"{name} defaults to {action.default!r}")
            yield from (fact(owner, f"{name} takes {choice}") for choice in action.choices or ())


def _variables():
    """Those that the manual names and the source reads. Some are read by a part of their name."""
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
    files = [*(ROOT / "agentpause").rglob("*.py"), *(ROOT / "client" / "agentpause_client").rglob("*.py")]
    read = set(re.findall(r'"(?:AGENTPAUSE_)?([A-Z][A-Z_]+)"', "".join(file.read_text() for file in files)))
    read |= {f"OIDC_{name}" for name in _OIDC_VARIABLES}
    for name in read.intersection(re.findall(r"AGENTPAUSE_([A-Z_]+)", manual)):
        yield fact(f"variable AGENTPAUSE_{name}", "exists")


def _config_keys():
    with mock.patch.object(Node, "members", autospec=True, side_effect=Node.members) as members:
        configfile.read(_CONFIG)
    for call in members.call_args_list:
        node, known, *required = (*call.args, *call.kwargs.values())
        owner = f"config {node.path.replace('[0]', '[]') or '(top)'}"
        yield from (fact(owner, key) for key in known)
        yield from (fact(owner, key, required=True) for keys in required for key in keys)
