"""YAML nodes, read as the type that their place calls for.

YAML's own typing is ignored, so `no` can be a name, and `"2"` a number.
"""

import codecs
import difflib
import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import yaml

T = TypeVar("T")
Reader = Callable[["Node"], Any]
# libyaml, unlike the pure-Python parser, takes JSON that is indented with tabs.
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEEPEST = 32
_TOO_DEEP = "This is nested too deeply to be a config file."
_MOST_REPEATED = 500_000  # values that aliases stand for; a long text counts as several
_ESCAPE = re.compile(rb"\\\\|(\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))")
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,400})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_ADVICE = {  # by a part of the parser's own message
    "nest": _TOO_DEEP,
    "alias": "A word that starts with * must name an &anchor above it. Put a pattern such as * in quotes.",
    "escape": "Inside double quotes, a backslash must be doubled.",
    "another document": "The file holds several documents. Remove the --- between them.",
}
_USUAL_ADVICE = "Indent with spaces, line items up, close each quote and bracket, and quote text that has : # * or &."


class ConfigError(Exception):
    def __init__(self, line: int | None, problem: str) -> None:
        super().__init__(f"line {line}: {problem}" if line else problem)


def document(content: bytes) -> "Node":
    if content.lstrip(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        content = _ESCAPE.sub(_join_surrogates, content)
    try:
        _check_tokens(content)
        _check_expansion(content)
        root = yaml.compose(content, _Loader)
    except yaml.MarkedYAMLError as error:
        marks = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
        since = f" It may begin on line {marks[-1]}." if marks[-1] < marks[0] else ""
        advice = next((words for sign, words in _ADVICE.items() if sign in str(error.problem)), _USUAL_ADVICE)
        raise ConfigError(marks[0], f"This is not valid YAML. {advice}{since}") from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise ConfigError(line, "The file is not UTF-8 or UTF-16 text, or has a control character here.") from None
    if root is None:
        raise ConfigError(None, "The file is empty.")
    return Node(root, "")


def _check_tokens(content: bytes) -> None:
    brackets = 0
    for token in yaml.scan(content, _Loader):
        if isinstance(token, yaml.TagToken):
            # Unquoted, YAML would drop the ! from a condition and so reverse it.
            raise ConfigError(token.start_mark.line + 1, "Put a value that starts with ! in quotes.")
        opens = isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken)
        closes = isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken)
        brackets = max(brackets + opens - closes, 0)
        if brackets > _DEEPEST:  # the scanner slows with each one that is open
            raise ConfigError(token.start_mark.line + 1, _TOO_DEEP)


@dataclass
class _Extent:
    values: int = 1
    depth: int = 0


def _check_expansion(content: bytes) -> None:
    """Measures the file as it would be with its aliases written out, since a few lines can stand for billions.

    Nodes are built by recursion in C, which not every libyaml bounds. Running out of stack ends the process.
    """
    anchors: dict[str | None, _Extent] = {}
    unfinished, repeated = [_Extent()], 0
    for event in yaml.parse(content, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else None
        if isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = _Extent(depth=1)
            unfinished.append(anchors[event.anchor])
            extent = _Extent(values=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            extent = unfinished.pop()
        elif isinstance(event, yaml.ScalarEvent):
            extent = anchors[event.anchor] = _Extent(1 + len(event.value) // 20)
        elif isinstance(event, yaml.AliasEvent):
            extent = anchors.get(event.anchor, _Extent())
            if any(extent is around for around in unfinished):
                raise ConfigError(line, "An alias cannot stand for something that it is inside.")
            repeated += extent.values
        else:
            continue
        if repeated > _MOST_REPEATED:
            raise ConfigError(line, f"The aliases up to here stand for more than {_MOST_REPEATED} values.")
        if len(unfinished) - 1 + extent.depth > _DEEPEST:
            raise ConfigError(line, _TOO_DEEP)
        unfinished[-1].values += extent.values
        unfinished[-1].depth = max(unfinished[-1].depth, extent.depth + 1)


def _join_surrogates(found: re.Match[bytes]) -> bytes:
    """JSON writes an emoji as two escapes, and YAML knows only the one for the whole character."""
    return rb"\U%08x" % ord(json.loads(b'"%s"' % found[1])) if found[1] else found[0]


class Node:
    def __init__(self, raw: yaml.Node, path: str) -> None:
        self._raw = raw
        self.path = path
        self.line: int = raw.start_mark.line + 1

    def error(self, problem: str) -> ConfigError:
        return ConfigError(self.line, f"{self.path}: {problem}" if self.path else problem)

    @property
    def is_empty(self) -> bool:
        return self._raw.tag == "tag:yaml.org,2002:null"

    @property
    def is_list(self) -> bool:
        return isinstance(self._raw, yaml.SequenceNode)

    def text(self) -> str:
        if not isinstance(self._raw, yaml.ScalarNode):
            raise self.error("Expected a single value, not a list or a mapping.")
        value: str = self._raw.value.strip()
        if self.is_empty or not value:
            raise self.error("A value is missing.")
        if "\x00" in value:
            raise self.error("A value cannot contain NUL.")
        return value

    def parsed(self, parse: Callable[[str], T]) -> T:
        try:
            return parse(self.text())
        except ValueError as error:
            raise self.error(str(error)) from None

    def choice(self, options: Collection[str]) -> Any:
        value = self.text().lower()
        if value not in options:
            raise self.error(f'"{self.text()}" is not one of {", ".join(options)}.')
        return value

    def flag(self) -> bool:
        return self.choice(["true", "false", "yes", "no", "on", "off"]) in ("true", "yes", "on")

    def items(self) -> list["Node"]:
        if self.is_empty:
            return []
        if not isinstance(self._raw, yaml.SequenceNode):
            raise self.error("Expected a list, such as [a, b] or lines that start with a dash.")
        return [Node(item, f"{self.path}[{index}]") for index, item in enumerate(self._raw.value)]

    def members(self, known: Collection[str], required: Collection[str] = ()) -> dict[str, "Node"]:
        found = self._members(known, ())
        for name in required:
            if name not in found:
                raise self.error(f'The key "{name}" is required.')
        return found

    def fields(self, readers: dict[str, Reader], *required: str) -> dict[str, Any]:
        return {key: readers[key](member) for key, member in self.members(readers, required).items()}

    def data(self) -> Any:
        """As JSON would have it, for a call's arguments: only a bare number, true, false or null is not text."""
        if isinstance(self._raw, yaml.MappingNode):
            return {Node(key, self.path).text(): Node(value, self.path).data() for key, value in self._raw.value}
        if self.is_list:
            return [item.data() for item in self.items()]
        is_bare = not getattr(self._raw, "style", None) and _JSON_SCALAR.fullmatch(self._raw.value)
        return json.loads(self._raw.value) if is_bare else self._raw.value

    def _members(self, known: Collection[str], merging: tuple[yaml.Node, ...]) -> dict[str, "Node"]:
        if self.is_empty:
            return {}
        if not isinstance(self._raw, yaml.MappingNode) or self._raw in merging:
            raise self.error(f"Expected keys and values, from: {', '.join(known)}.")
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for raw_key, raw_value in self._raw.value:
            key = Node(raw_key, self.path)
            name = key.text().lower()
            if raw_key.tag == "tag:yaml.org,2002:merge":
                merged = {**Node(raw_value, self.path)._members(known, (*merging, self._raw)), **merged}
            elif name not in known:
                near = difflib.get_close_matches(name, known, n=1)
                hint = f'Did you mean "{near[0]}"?' if near else f"The keys here are: {', '.join(known)}."
                raise key.error(f'Unknown key "{key.text()}". {hint}')
            elif name in own:
                raise key.error(f'The key "{name}" appears twice.')
            else:
                own[name] = Node(raw_value, f"{self.path}.{name}".lstrip("."))
        return {**merged, **own}


def one(parse: Callable[[str], Any]) -> Reader:
    return lambda node: node.parsed(parse)


def several(parse: Callable[[str], str]) -> Reader:
    return lambda node: tuple(dict.fromkeys(item.parsed(parse) for item in node.items()))
