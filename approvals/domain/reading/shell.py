"""A shell script as simple commands.

The grammar misses some of what bash would run. So only the nodes named here are understood, and any other, or any text
between two nodes but plain space, cannot be known.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import tree_sitter_bash
from msgspec.structs import replace
from tree_sitter import Language, Node, Parser

from approvals.domain.reading import paths
from approvals.domain.reading.commands import Reader, repeated
from approvals.domain.reading.parts import MOST_PARTS, Command, Part, Place, Unknowable, Variable
from approvals.domain.reading.words import ODD, Expander, Word, escaped, pattern_of, text_of

LONGEST = 100_000
_DEEPEST, _MOST_NODES, _MOST_DIRECTORIES, _MOST_TURNS = 40, 5000, 8, 20
_CHARACTERS_A_NODE = 100
_BASH = Language(tree_sitter_bash.language())
_AS_ASCII = bytes(range(0x80)) + b"\x7f" * 0x80
_SPACE = re.compile(rb"(?:[ \t\n]+(?:\\\n)*|(?:\\\n)+[ \t]+)*+")
_SPACE_IN_A_COMMAND = re.compile(rb"(?:\\\n)*+[ \t](?:[ \t]|\\\n)*+")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_MALFORMED = "it is not shell that bash would take"
_SET_VARIABLES = ("read", "getopts", "wait", "source", ".")


class _TooMuch(Exception):
    pass


class _Shell(NamedTuple):
    """What may hold at one point of the script. None is a directory that is not known."""

    directories: frozenset[str | None]
    variables: Mapping[str, str]

    def either(self, other: "_Shell") -> "_Shell":
        both = self.directories | other.directories
        agreed = {name: value for name, value in self.variables.items() if other.variables.get(name) == value}
        split = {"IFS": ""} if "IFS" in self.variables or "IFS" in other.variables else {}
        return _Shell(both if len(both) <= _MOST_DIRECTORIES else frozenset([None]), agreed | split)


class _After(NamedTuple):
    """The shell after a statement, if that succeeded and whatever it did. So `cd a && b` runs b in a alone."""

    success: _Shell
    always: _Shell


def parts(text: str, place: Place) -> Iterator[Part]:
    if len(text) > LONGEST:
        raise Unknowable(f"it is over {LONGEST:,} characters of shell")
    source = text.encode(errors="replace")
    try:
        for part in dict.fromkeys(_Script(source, place, [_MOST_NODES], 0).read()):
            start, spelt = len(source[: part.start].decode()), source[part.start : part.end].decode()
            yield replace(part, text=part.text or spelt, start=start, end=start + len(spelt))
    except (_TooMuch, RecursionError):
        raise Unknowable("it has too many parts, or is nested too deeply") from None
    except UnicodeDecodeError:  # a node ends inside a character
        raise Unknowable(ODD) from None


def _parsed(source: bytes) -> Node:
    """To bash, any byte beyond ASCII is just part of a word, and so the grammar is shown one that is.

    It would crash the process on some characters: https://github.com/tree-sitter/tree-sitter-bash/issues/337
    """
    shown = bytearray(source.translate(_AS_ASCII))
    root = Parser(_BASH).parse(shown).root_node
    shown[:] = source  # from which the nodes read their text
    return root


class _Script:
    def __init__(self, source: bytes, place: Place, budget: list[int], depth: int) -> None:
        self._source, self._place, self._budget, self._depth = source, place, budget, depth
        self._parts: list[Part] = []

    def read(self) -> list[Part]:
        root, whole = _parsed(self._source), Part(end=len(self._source))
        if root.has_error or b"\x00" in self._source:
            self._parts.append(replace(whole, unknowable=_MALFORMED))
        elif not self._is_all_seen(root):
            self._parts.append(replace(whole, unknowable=ODD))
        home = {"HOME": escaped(self._place.home) if self._place.home else "~"}
        self._statement(root, _Shell(frozenset([self._place.directory]), home))
        return self._parts

    def _is_all_seen(self, root: Node) -> bool:
        at, waiting = 0, [root]
        while waiting:
            node = waiting.pop()
            if node.child_count and node.type not in ("string", "heredoc_body"):
                waiting += reversed(node.children)
                continue
            gap = self._source[at : node.start_byte]
            if not _SPACE.fullmatch(gap) or (node.type == "comment" and not (gap or self._starts_a_word(at))):
                return False
            at = node.end_byte
        return bool(_SPACE.fullmatch(self._source[at:]))

    def _starts_a_word(self, at: int) -> bool:
        return at == 0 or self._source[at - 1 : at] in (b";", b"&", b"|", b"(", b"\n")

    def _spend(self, nodes: int, characters: int) -> None:
        """Loops and variables make a script longer than it is written."""
        self._budget[0] -= nodes + characters // _CHARACTERS_A_NODE
        if self._budget[0] < 0:
            raise _TooMuch

    def _statement(self, node: Node, shell: _Shell, redirects: Sequence[Node] = ()) -> _After:
        self._spend(1, 0)
        self._depth += 1
        if self._depth > _DEEPEST or len(self._parts) > 2 * MOST_PARTS:
            raise _TooMuch
        try:
            return self._understood(node, shell, redirects)
        except Unknowable as why:
            self._parts.append(Part(start=node.start_byte, end=node.end_byte, unknowable=str(why)))
            return _After(shell, shell)
        finally:
            self._depth -= 1

    def _understood(self, node: Node, shell: _Shell, redirects: Sequence[Node]) -> _After:
        if node.has_error and node.type != "program":
            raise Unknowable(_MALFORMED)
        inner = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "command" | "test_command" | "declaration_command" | "unset_command":
                return self._command(node, shell, redirects)
            case "redirected_statement" if body := node.child_by_field_name("body"):
                return self._redirected(body, shell, [*(child for child in inner if child != body), *redirects])
            case "list":
                return self._list(node, shell, redirects)
            case "pipeline":
                return self._pipeline(inner, shell, redirects)
            case "negated_command" if inner[0].start_byte > node.start_byte + 1:
                after = self._statement(inner[0], shell, redirects).always
                return _After(after, after)
        if self._redirect([*redirects, *(inner if node.type == "redirected_statement" else ())], shell)[0]:
            raise Unknowable(ODD)
        match node.type:
            case "program" | "do_group" | "compound_statement" if node.child_count < 1 or node.children[0].type != "((":
                return self._sequence(inner, shell)
            case "subshell" | "command_substitution" | "process_substitution":
                self._sequence(inner, shell)
            case "variable_assignment" | "variable_assignments":
                for assignment in inner if node.type.endswith("s") else [node]:
                    shell = self._assign(assignment, shell, is_exported=False)
            case "if_statement" | "elif_clause" | "else_clause":
                for child in inner:
                    shell = shell.either(self._statement(child, shell).always)
            case "while_statement" | "for_statement":
                before = len(self._parts)
                shell = self._for(node, shell) if node.type == "for_statement" else self._loop(inner, shell)
                self._parts[before:] = repeated(self._parts[before:])
            case "redirected_statement":
                pass
            case "function_definition":
                self._sequence(inner[-1:], shell)
                raise Unknowable("it defines a function, which changes what later words mean")
            case _:
                raise Unknowable(ODD)
        return _After(shell, shell)

    def _sequence(self, statements: Sequence[Node], shell: _Shell) -> _After:
        after = _After(shell, shell)
        for statement in statements:
            before = after.always
            after = self._statement(statement, before)
            if statement.next_sibling and statement.next_sibling.type == "&":
                after = _After(before, before)
        return after

    def _list(self, node: Node, shell: _Shell, redirects: Sequence[Node]) -> _After:
        """The grammar nests a list to the left, and hangs its last command's redirections on the whole."""
        links = []
        while node.type == "list":
            first, sign, last = (child for child in node.children if child.type != "comment")
            links.append((sign.type, last))
            node = first
        after = self._statement(node, shell)
        for at, (operator, statement) in reversed(list(enumerate(links))):
            after = self._then(after, operator, statement, () if at else redirects)
        return after

    def _then(self, left: _After, operator: str, statement: Node, redirects: Sequence[Node] = ()) -> _After:
        right = self._statement(statement, left.success if operator == "&&" else left.always, redirects)
        success = right.success if operator == "&&" else left.success.either(right.success)
        return _After(success, left.always.either(right.always))

    def _pipeline(self, members: Sequence[Node], shell: _Shell, redirects: Sequence[Node]) -> _After:
        last = shell
        for at, member in enumerate(members, 1):
            last = self._statement(member, shell, redirects if at == len(members) else ()).always
        # zsh runs the last member in the shell itself. The grammar takes `a && b > f | c` for a pipeline of a list.
        after = shell.either(last)
        for member in members[:-1]:
            if member.type == "redirected_statement" and member.children[0].type == "list":
                moved = self._statement(member, shell).always
                after = after.either(moved).either(self._sequence(members[1:], moved).always)
        return _After(after, after)

    def _redirected(self, body: Node, shell: _Shell, redirects: Sequence[Node]) -> _After:
        """The grammar puts whatever follows a here-document on its line inside that redirection."""
        after = self._statement(body, shell, redirects)
        for heredoc in (one for one in redirects if one.type == "heredoc_redirect"):
            for child in heredoc.named_children:
                if child.type == "pipeline" or child == heredoc.child_by_field_name("right"):
                    after = self._then(after, "||", child)
        return after

    def _loop(self, statements: Sequence[Node], shell: _Shell) -> _Shell:
        while (after := shell.either(self._sequence(statements, shell).always)) != shell:
            shell = after
        return shell

    def _for(self, node: Node, shell: _Shell) -> _Shell:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        if variable is None or body is None or node.children[0].type != "for":
            raise Unknowable(ODD)
        name, values = text_of(variable), self._words(node.children_by_field_name("value"), shell)
        whole = Word(name, variable.start_byte, variable.end_byte)
        self._parts += self._reader(shell).setting(name, None, whole, is_exported=False)
        if not (0 < len(values) <= _MOST_TURNS and all(value.known for value in values)):
            return self._loop([body], _forgetting(shell, name))
        before = None
        while before != shell:
            before = shell
            for value in values:
                turn = shell._replace(variables={**shell.variables, name: pattern_of(value)})
                shell = _forgetting(shell.either(self._statement(body, turn).always), name)
        return shell

    def _assign(self, node: Node, shell: _Shell, *, is_exported: bool) -> _Shell:
        variable, given = node.child_by_field_name("name"), node.child_by_field_name("value")
        if variable is None or variable.type != "variable_name":
            raise Unknowable(ODD)
        name, values = text_of(variable), self._words([given], shell) if given else []
        if given and given.start_byte != node.children[1].end_byte:
            raise Unknowable(ODD)
        value = values[0] if len(values) == 1 else None
        whole = Word(name, node.start_byte, node.end_byte)
        for reader in self._readers(shell):
            self._parts += reader.setting(name, value, whole, is_exported=is_exported)
        if name == "IFS" or (value and value.known and not value.is_glob and node.children[1].type == "="):
            return shell._replace(variables={**shell.variables, name: escaped(value.text) if value else ""})
        return _forgetting(shell, name)

    def _command(self, node: Node, shell: _Shell, outer: Sequence[Node]) -> _After:
        redirects = [*(child for child in node.children if child.type in _REDIRECTS), *outer]
        for left, right in zip(node.children, node.children[1:], strict=False):
            gap = self._source[left.end_byte : right.start_byte]
            if not (_SPACE_IN_A_COMMAND.fullmatch(gap) or (not gap and right.type in _REDIRECTS)):
                raise Unknowable(ODD)
        further, written = self._redirect(redirects, shell)
        own = [child for child in node.children if child.type not in (*_REDIRECTS, "variable_assignment")]
        words = [*(self._builtin(node, own, shell) or self._words(own, shell)), *further]
        if not words:
            raise Unknowable(ODD)
        after = shell
        for assignment in (child for child in node.children if child.type == "variable_assignment"):
            after = self._assign(assignment, after, is_exported=node.type == "command" or words[0].text == "export")
        piped, ran = self._piped_to(node, shell) if not redirects else None, []
        for directory in shell.directories:
            reader = self._reader_in(directory)
            ran += [*reader.parts(words, piped)]
            if directory != self._place.project and self._place.project:
                here = Word(".", words[0].start, words[-1].end, known=directory is not None)
                ran += reader.file(here, "read") if words[0].text != "cd" else ()
        self._parts += (_with_writes(part, written) for part in ran)
        return self._after(words, ran, shell.either(after) if node.type == "command" else after)

    def _builtin(self, node: Node, own: list[Node], shell: _Shell) -> list[Word] | None:
        """The words of a command that the grammar has a node of its own for."""
        if node.type == "command":
            return None
        name = Word(own[0].type.replace("[[", "["), node.start_byte, node.end_byte)
        if node.type == "test_command":
            tested, waiting = [], own[1:-1]
            while waiting:
                if (one := waiting.pop()).type.endswith("_expression") and one.type != "brace_expression":
                    waiting += one.children
                elif one.is_named:
                    tested += self._words([one], shell)
                elif own[0].type == "[" and one.type not in ("=", "==", "!=", "!"):  # there, > redirects
                    raise Unknowable(ODD)
            texts = {word.text for word in tested}
            computes = own[0].type == "[[" and texts & {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
            if "-v" in texts or (computes and not all(re.fullmatch(r"-\w+|\d+|\?", text) for text in texts)):
                raise Unknowable("a subscript can run a command")
            return [name, *(word for word in reversed(tested) if word.known)]
        if any(one.type != "variable_name" for one in own[1:]):
            raise Unknowable(ODD)
        for one in own[1:]:
            whole = Word("", one.start_byte, one.end_byte)
            self._parts += self._reader(shell).setting(text_of(one), None, whole, is_exported=True)
        return [name]

    def _after(self, words: list[Word], ran: list[Part], shell: _Shell) -> _After:
        programs = {part.facts.program for part in ran if isinstance(part.facts, Command)}
        if programs & {*_SET_VARIABLES, "unset"}:
            kept = {"IFS", *(["HOME"] if not any("HOME" in word.text for word in words) else [])}
            shell = shell._replace(variables={name: shell.variables[name] for name in kept & shell.variables.keys()})
        if not programs & {"cd", "pushd", "popd"}:
            return _After(shell, shell)
        target = words[1] if len(words) == 2 and words[0].text in ("cd", "pushd") else None
        if target and target.known and not target.is_glob and not target.text.startswith(("-", "+")):
            places = (replace(self._place, directory=directory) for directory in shell.directories)
            reached = [paths.read(target.text, place, "read").path for place in places]
            moved = shell._replace(directories=frozenset(to if to and to[0] in "/~" else None for to in reached))
        else:
            moved = shell._replace(directories=frozenset([None]))
        return _After(moved, shell.either(moved))

    def _piped_to(self, node: Node, shell: _Shell) -> list[Word] | None:
        source = node.prev_named_sibling if node.parent and node.parent.type == "pipeline" else None
        if source is None or source.type != "command" or any("substitution" in str(c) for c in source.children):
            return None
        is_plain = all(child.type not in (*_REDIRECTS, "variable_assignment") for child in source.children)
        return self._reader(shell).found_by(self._words(source.children, shell)) if is_plain else None

    def _redirect(self, redirects: Sequence[Node], shell: _Shell) -> tuple[list[Word], list[Part]]:
        """The command's further words, which the grammar takes for targets, and the parts for the files written."""
        further: list[Word] = []
        files: list[Part] = []
        for node in redirects:
            if node.type == "file_redirect":
                sign = next(child.type for child in node.children if not child.is_named)
                targets = node.children_by_field_name("destination")
                if b"\n" in (node.text or b"").replace(b"\\\n", b""):
                    raise Unknowable(ODD)
                self._require_apart(targets)
                own = [] if sign.endswith("-") else self._words(targets[:1], shell)
                further += self._words(targets[bool(own) :], shell)
                for word in own:
                    if not (sign.endswith("&") and re.fullmatch(r"\d+|-", word.text)):
                        spanning, reads = word._replace(start=node.start_byte), sign.startswith("<")
                        spanning = spanning._replace(text="./-") if word.text == "-" else spanning
                        for reader in self._readers(shell):
                            files += reader.file(spanning, "read" if reads else "write", is_aside=reads)
            elif node.type == "heredoc_redirect":
                further += self._words(node.children_by_field_name("argument"), shell)
                more, written = self._redirect(node.children_by_field_name("redirect"), shell)
                further, files = further + more, files + written
                self._heredoc(node, shell)
            elif node.type == "herestring_redirect":
                self._words([child for child in node.named_children if child.type != "file_descriptor"], shell)
            else:
                raise Unknowable(ODD)
        self._parts += files
        return further, files

    def _heredoc(self, node: Node, shell: _Shell) -> None:
        self._spend(0, node.end_byte - node.start_byte)
        kinds = {child.type: child for child in node.children}
        start = re.fullmatch(r"""(['"]?)([\w.-]+)\1""", text_of(kinds.get("heredoc_start", node)))
        if start is None or "heredoc_end" not in kinds:
            raise Unknowable(ODD)
        # The grammar ends it at any line that begins with the mark, and bash only at one that is the mark.
        end, indent = kinds["heredoc_end"], rb"\t*" if "<<-" in kinds else b""
        mark = re.compile(rb"\n" + indent + re.escape(start[2].encode()) + rb"(?=\n|\Z)")
        if not (found := mark.search(self._source, node.start_byte)) or found.end() != end.end_byte:
            raise Unknowable(ODD)
        if not start[1]:
            body = kinds.get("heredoc_body")
            line_end = self._source.index(b"\n", kinds["heredoc_start"].end_byte)
            plain = self._source[line_end : end.start_byte]
            for inside in reversed(body.named_children if body else ()):
                if inside.type != "heredoc_content":
                    self._words([inside], shell)
                    plain = plain[: inside.start_byte - line_end] + b" " + plain[inside.end_byte - line_end :]
            if b"\\\n" in plain or re.search(rb"`|\$[\w({[]", re.sub(rb"\\.", b"", plain)):
                raise Unknowable("its here-document may run a command")

    def _words(self, nodes: Sequence[Node], shell: _Shell) -> list[Word]:
        def run(node: Node) -> None:
            self._statement(node, shell)

        def use(name: str, node: Node) -> None:
            self._spend(0, len(shell.variables.get(name, "")))
            facts = Variable(name=name, is_set=False)
            self._parts.append(Part(facts=facts, start=node.start_byte, end=node.end_byte, is_aside=True))

        self._require_apart(nodes)
        self._spend(len(nodes), sum(node.end_byte - node.start_byte for node in nodes))
        [only, *others] = shell.directories
        expander = Expander({**({} if others or not only else {"PWD": escaped(only)}), **shell.variables}, run, use)
        return [word for node in nodes for word in expander.words(node)]

    def _require_apart(self, words: Sequence[Node]) -> None:
        """The grammar sometimes cuts a word in two, or takes a redirection's number for one."""
        for word, following in zip_longest(words, words[1:]):
            is_descriptor = (word.text or b"").isdigit() and self._source[word.end_byte : word.end_byte + 1] in (
                b"<",
                b">",
            )
            if is_descriptor or (following and following.start_byte == word.end_byte):
                raise Unknowable(ODD)

    def _readers(self, shell: _Shell) -> list[Reader]:
        return [self._reader_in(directory) for directory in shell.directories]

    def _reader(self, shell: _Shell) -> Reader:
        return self._reader_in(next(iter(shell.directories)))

    def _reader_in(self, directory: str | None) -> Reader:
        return Reader(replace(self._place, directory=directory), self._inner_script)

    def _inner_script(self, word: Word, place: Place) -> list[Part]:
        """Its parts are found where they stand if it was simply quoted, and otherwise each is the whole word."""
        source = word.text.encode()
        found = _Script(source, place, self._budget, self._depth + 5).read()
        if (at := self._source.find(source, word.start, word.end)) < 0:
            texts = (part.text or source[part.start : part.end].decode() for part in found)
            return [replace(p, text=text, start=word.start, end=word.end) for p, text in zip(found, texts, strict=True)]
        return [replace(part, start=at + part.start, end=at + part.end) for part in found]


def _forgetting(shell: _Shell, name: str) -> _Shell:
    return shell._replace(variables={other: value for other, value in shell.variables.items() if other != name})


def _with_writes(part: Part, files: list[Part]) -> Part:
    written = [path for one in files if not one.is_aside and (path := getattr(one.facts, "path", None))]
    if not (written and isinstance(part.facts, Command)):
        return part
    return replace(part, facts=replace(part.facts, writes=(*part.facts.writes, *written)))
