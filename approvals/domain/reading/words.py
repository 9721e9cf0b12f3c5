"""A shell word's value, as far as that is known before it runs.

Until its last step a word is a *pattern*: text in which whatever was quoted has a backslash before it.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tree_sitter import Node

from approvals.domain.reading.parts import Unknowable

ODD = "it uses shell syntax that the portal does not read"
_MOST_FROM_BRACES = 64
_SPECIAL = re.compile(r"[\\{},*?[\]~$]")
_BRACES = re.compile(r"((?:\\.|[^\\])*?)\{((?:\\.|[^\\{}])*,(?:\\.|[^\\{}])*)\}(.*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_NUMBERS = ("?", "#", "$")


class Word(NamedTuple):
    """`start` and `end` count bytes. One that is not `known` may be any text and, unless `is_one`, many words."""

    text: str
    start: int
    end: int
    known: bool = True
    is_glob: bool = False
    is_one: bool = True
    is_listed: bool = False  # it stands for files at any depth, as find or git lists them
    is_tracked: bool = False  # git lists it


class Expander:
    """`variables` are patterns. `run` reads a substitution's commands, and `use` hears of each variable."""

    def __init__(
        self, variables: Mapping[str, str], run: Callable[[Node], None], use: Callable[[str, Node], None]
    ) -> None:
        self._variables, self._run, self._use = variables, run, use

    def words(self, node: Node) -> list[Word]:
        pattern = self.pattern(node)
        if pattern is None:
            is_one = node.type in ("string", "process_substitution") and "@" not in text_of(node)[:4]
            return [Word(text_of(node), node.start_byte, node.end_byte, known=False, is_one=is_one)]
        return [self._word(one, node) for one in unbraced(pattern) if one or not pattern]

    def pattern(self, node: Node, *, quoted: bool = False) -> str | None:
        text = text_of(node)
        match node.type:
            case "word" | "number" | "extglob_pattern" | "regex" | "test_operator" | "variable_name":
                # The grammar lets these through where bash would expand them, or end the word.
                if node.children or re.search(r"[`\s;&|<>()'\"]|\$.", _ESCAPE.sub("x", text)) or "\\\n" in text:
                    raise Unknowable(ODD)
                return text
            case "==" | "=~" | "=" | "$":
                return escaped(text)
            case "raw_string":
                return escaped(text[1:-1])
            case "ansi_c_string":
                return None if "\\" in text else escaped(text[2:-1])
            case "string":
                return self._string(node)
            case "concatenation" | "command_name":
                if any(child.type == "$" for child in node.children[:-1]):
                    raise Unknowable(ODD)
                return _joined([self.pattern(child) for child in node.children])
            case "brace_expression":
                return "?" if re.fullmatch(r"\{\d\.\.\d\}", text) else "*"
            case "simple_expansion" | "expansion":
                return self._variable(node, quoted)
            case "command_substitution" | "process_substitution":
                if text.startswith("`") and re.search(r"[\\`]", text[1:-1]):
                    raise Unknowable(ODD)
                self._run(node)
                if text.startswith("<("):
                    return "/dev/stdin"
                if re.fullmatch(r"\$\(git merge-base( \w[\w/.-]*)+\)", text):
                    return "0" * 40  # a commit's id
                return self._variables.get("PWD") if text == "$(pwd)" else None
            case "arithmetic_expansion" if re.fullmatch(r"\$\(\([\d\s()+*/%-]*\)\)", text):
                return "*"  # with a name in it, its value would be evaluated too, and could run a command
        raise Unknowable(ODD)

    def _string(self, node: Node) -> str | None:
        source, at, pieces = node.text or b"", 1, []
        for child in node.named_children:
            if child.type != "string_content":
                start = source.index((child.text or b"").lstrip(), child.start_byte - node.start_byte)
                pieces += [_in_quotes(source[at:start].decode()), self.pattern(child, quoted=True)]
                at = child.end_byte - node.start_byte
        return _joined([*pieces, _in_quotes(source[at:-1].decode())])

    def _variable(self, node: Node, quoted: bool) -> str | None:
        # A default or a trim of plain text runs nothing. Any other form can, through a subscript or a prompt's escapes.
        found = re.fullmatch(r"\$([\w?#$!@*-]\w*)|\$\{(\w+)((?::?[-+]|##?|%%?)[\w./*:@ -]*)?\}", text_of(node))
        if found is None:
            raise Unknowable(ODD)
        if (name := found[1] or found[2]) in _NUMBERS:
            return "?"
        self._use(name, node)
        value = None if found[3] else self._variables.get(name)
        splits = not quoted and (not value or "IFS" in self._variables or re.search(r"\s|\\[*?[]", value))
        return None if splits else value

    def _word(self, pattern: str, node: Node) -> Word:
        if re.match("~(/|$)", pattern):
            if "HOME" not in self._variables:
                return Word(pattern, node.start_byte, node.end_byte, known=False)
            pattern = self._variables["HOME"] + pattern[1:]
        bare = _ESCAPE.sub("x", pattern)
        text = _ESCAPE.sub(r"\1", re.sub(r"^\\~", "./~", pattern) if pattern.startswith("\\~/") else pattern)
        is_range = any(".." in inside for inside in re.findall(r"\{([^{}]*+)\}", bare))
        is_glob = has_wildcard(bare)
        return Word(text, node.start_byte, node.end_byte, known=not is_range, is_glob=is_glob, is_one=not is_range)


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "]" in text.partition("[")[2]


def text_of(node: Node) -> str:
    return (node.text or b"").decode().lstrip() if node.type.endswith(("expansion", "substitution")) else _whole(node)


def _whole(node: Node) -> str:
    return (node.text or b"").decode()


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def pattern_of(word: Word) -> str:
    return re.sub(r"[\\{},$]", r"\\\g<0>", word.text) if word.is_glob else escaped(word.text)


def _in_quotes(text: str) -> str:
    if re.search(r"`|\$[\w({[@*#?!$-]", _ESCAPE.sub("x", text.replace("\\\n", ""))):
        raise Unknowable(ODD)
    return escaped(re.sub(r'\\([$`"\\])|\\\n', r"\1", text))


def _joined(pieces: list[str | None]) -> str | None:
    return None if None in pieces else "".join(piece or "" for piece in pieces)


def unbraced(pattern: str) -> list[str]:
    done, waiting = [], [pattern]
    while waiting:
        one = waiting.pop()
        if "," not in _ESCAPE.sub("x", one).partition("{")[2]:
            done.append(one)
        elif len(one) > 1000 or len(done) + len(waiting) > _MOST_FROM_BRACES:
            raise Unknowable("its braces stand for too many words")
        elif found := _BRACES.fullmatch(one):
            choices = re.findall(r"((?:\\.|[^\\,])*),", found[2] + ",", re.DOTALL)
            waiting += [found[1] + choice + found[3] for choice in reversed(choices)]
        elif "}" in _ESCAPE.sub("x", one).rpartition(",")[2]:
            raise Unknowable(ODD)
        else:
            done.append(one)
    return list(dict.fromkeys(done)) if len(done) > 1 else done
