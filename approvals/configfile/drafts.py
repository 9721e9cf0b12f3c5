"""A config file that came through a browser, read only to be tried.

Its destinations are skipped, because reading one looks in the server's environment and loads a notification service.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import yaml

from approvals.configfile import nodes, reader
from approvals.configfile.nodes import ConfigError, Node
from approvals.configfile.reader import ConfigFile, Reader
from approvals.contract.configuration import Configuration
from approvals.contract.state import AgentSettings, PersonSettings

_DEEPEST = 32
_SKIPPED: dict[str, Reader] = {"notify": lambda node: ()}


def read(content: bytes) -> ConfigFile:
    """Never apply the result: everyone in it has lost their destinations."""
    _refuse_deep_nesting(content)
    sections = nodes.document(content).members(["people", "agents", "audit"])
    places: dict[str, Node] = {}

    def entries(section: str, readers: dict[str, Reader], build: Callable[..., Any], *required: str) -> Any:
        found, readers = {}, {**readers, **_SKIPPED}
        for node in sections[section].items() if section in sections else ():
            values = reader._fields(node, readers, *required)
            name, members = values.pop(required[0]), node.members(readers)
            place = f"{section}.{name}"
            if name in found:
                raise node.error(f"{name} appears twice; the first is on line {places[place].line}.")
            found[name], places[place] = build(**values), node
            places.update({f"{place}.{path}": one for path, one in (*members.items(), *reader._rule_places(members))})
        return found

    people = entries("people", reader._PERSON, PersonSettings, "username")
    agents = entries("agents", reader._AGENT, AgentSettings, "name", "owner")
    if "audit" in sections:
        reader._fields(sections["audit"], {**reader._AUDIT, **_SKIPPED})
    return ConfigFile(Configuration(people=people, agents=agents), places)


def _refuse_deep_nesting(content: bytes) -> None:
    """Nodes are built by recursion in C, which not every libyaml bounds. Running out of stack ends the process."""
    depth = 0
    without_surrogates = re.sub(rb"\\u[dD][89a-fA-F]", rb"\\u00", content)
    with suppress(yaml.YAMLError):  # the reader meets the same mistake, and explains it
        for event in yaml.parse(without_surrogates, nodes._Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                line = event.start_mark.line + 1 if event.start_mark else None
                raise ConfigError(line, "This is nested too deeply to be a config file.")
