"""One simple command's parts: itself, the files and URLs that it names, and whatever it runs in turn."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, field

from msgspec.structs import replace

from approvals.domain.reading import finding, paths, searching, syntax, urls
from approvals.domain.reading.parts import MOST_PARTS, Access, Command, Facts, Part, Path, Place, Unknowable, Variable
from approvals.domain.reading.syntax import Role, Syntax, Wrapper
from approvals.domain.reading.words import Word, has_wildcard, unbraced

_NO_FILE = re.compile(r"/dev/(null|stdin|stdout|stderr)|-|")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
# Addresses, and commands that neither run a program nor open a file.
_ADDRESS = r"(?:\d+|\$|/(?:\\.|[^\\/[\n]|\[[^]/\n[]+\])*/)"
_SUBSTITUTION = r"s(?P<by>[/|#@,])(?:(?:\\.|(?!(?P=by))[^\\[\n]|\[\^?(?:(?!(?P=by))[^][\n]|\[:\w+:\])+\])*(?P=by)){2}"
_PLAIN_SED = re.compile(
    rf"(?:[\s;{{}}]*+(?:{_ADDRESS}(?:,\+?{_ADDRESS})?)?!?\s*+(?:[pdq={{]|{_SUBSTITUTION}[gIip\d]*))*+[\s;}}]*"
)
_ACTIVE_AWK = re.compile(r"system|getline|ENVIRON|ARG[VC]|@|(?<!\|)\|(?!\|)|print.*>", re.DOTALL)


@dataclass
class _Words:
    """A command's words, sorted."""

    flags: list[str] = field(default_factory=list)
    spelt_flags: list[str] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    values: list[tuple[str, Role, Word]] = field(default_factory=list)
    after_flags: set[int] = field(default_factory=set)
    known_args: int | None = None

    def given(self, *flags: str) -> list[Word]:
        return [word for flag, _, word in self.values if flag in flags]


class Reader:
    """`script` reads text that a shell would run."""

    def __init__(self, place: Place, script: Callable[[Word, Place], list[Part]]) -> None:
        self._place, self._script = place, script

    def parts(self, words: list[Word], piped: list[Word] | None = None) -> Iterator[Part]:
        """`piped` are the names that come down a pipe to it, if they are known."""
        name, rest = words[0], words[1:]
        _require_few(words)
        if not name.known or (name.is_glob and name.text != "["):
            yield _part(None, words, unknowable="the program is named by a variable, a substitution or a pattern")
            return
        program = posixpath.basename(name.text)
        pair = f"{program} {rest[0].text}" if rest and rest[0].known else ""
        if re.fullmatch(r"python[\d.]*", program) and (module := _module_run(rest)):
            yield _part(Command(program=program, spelt=name.text), words, is_aside=is_usual(name.text))
            yield from self.parts(module)
        elif program == "command" and pair.endswith((" -v", " -V")):
            yield from self._plain(name._replace(text="which"), rest[1:], words)
        elif wrapper := syntax.WRAPPERS.get(pair) or syntax.WRAPPERS.get(program):
            yield from self._wrapped(words, wrapper, 1 + (pair in syntax.WRAPPERS), piped)
        elif program in syntax.SHELLS:
            yield from self._shell(words)
        elif program == "find":
            yield from self._find(words)
        else:
            yield from self._plain(name, rest, words)

    def file(self, word: Word, access: Access | None, *, recursive: bool = False, is_aside: bool = True) -> list[Part]:
        if not word.known or (word.is_listed and access == "write"):
            return [_part(Path(path=None, access=access), [word], is_aside=is_aside)]
        if _NO_FILE.fullmatch(word.text):
            return []
        recursive = recursive or (word.is_glob and access == "delete")
        path = paths.read(word.text, self._place, access, recursive=recursive, is_glob=word.is_glob)
        return [_part(path, [word], is_aside=is_aside)]

    def setting(self, name: str, value: Word | None, whole: Word, *, is_exported: bool) -> Iterator[Part]:
        """A name in lower case that is not exported is the script's own, unless a shell or a proxy has a use for it."""
        is_own = not is_exported and name.islower() and not name.endswith(("path", "proxy"))
        yield _part(Variable(name=name, is_set=True), [whole], is_aside=is_own or name in syntax.PLAIN_VARIABLES)
        if value and not is_own and name not in syntax.PLAIN_VARIABLES:
            yield from self._named(value, "any")

    def found_by(self, words: list[Word]) -> list[Word] | None:
        """Patterns for the names that this command would print, if it only lists files."""
        texts = [word.text for word in words]
        if not all(word.known for word in words):
            return None
        if texts[:2] == ["git", "ls-files"] and not any(text.startswith("-") for text in texts[2:] if text != "-z"):
            patterns = [word for word in words[2:] if word.text != "-z"] or [words[0]._replace(text="*")]
            return [finding.listed(word.text, word)._replace(is_tracked=True) for word in patterns]
        if texts[0] in ("grep", "rg") and _lists_matches(found := _sort(texts[0], words[1:])[0]):
            under = found.operands[1:] or [words[0]._replace(text=".")]
            return [finding.listed(text, root) for root in under for text in (root.text, f"{root.text}/*")]
        if texts[0] == "find" and not any(text.startswith(("-printf", "-exec", "-ok", "-f", "-ls")) for text in texts):
            return finding.names(words)
        return None

    def _plain(self, name: Word, rest: list[Word], words: list[Word]) -> Iterator[Part]:
        program = posixpath.basename(name.text)
        sorted_words, known, skipped = _sort(program, rest)
        unknowable = _why_unknowable(program, sorted_words)
        reader = self
        for word in sorted_words.given(*syntax.CHANGE_DIRECTORY.get(program, ())):
            yield from reader.file(word, "read")
            directory = paths.read(word.text, reader._place, "read").path if word.known else None
            reader = Reader(replace(self._place, directory=directory), self._script)
        files = list(reader._files(name, known, sorted_words, skipped))
        yield _part(_command([name, *rest], sorted_words, files), words, unknowable=unknowable)
        yield from files
        if "/" in name.text and not is_usual(name.text):
            yield from self.file(name, "read")

    def _files(self, name: Word, known: Syntax, found: _Words, skipped: int) -> Iterator[Part]:
        program = posixpath.basename(name.text)
        for flag, role, word in found.values:
            if flag not in syntax.CHANGE_DIRECTORY.get(program, ()):
                yield from (part for one in _expanded(program, word, role) for part in self._named(one, role))
        operands, role = found.operands[skipped:], known.operands
        if known.first_is_text_unless is not None and not {*known.first_is_text_unless.split()} & {*found.flags}:
            operands = operands[1:]
        operands = [one for word in operands for one in _expanded(program, word, role)]
        yield from self._printed(program, found, operands or [name._replace(text=".")])
        for word in operands if program in syntax.TAKE_A_BARE_HOST else ():
            if word.known and re.fullmatch(r"[\w-]+(\.[\w-]+)+(:\d+)?(/.*)?", word.text):
                yield from _url(word._replace(text=f"http://{word.text}"))
        recursive = bool({"-r", "-R", "-a", "--recursive", "--archive"} & {*found.flags})
        moves = "mv" in (program, *(word.text for word in found.operands[:skipped]))
        if program == "sed" and any(flag == "-i" or flag.startswith("--i") for flag in found.flags):
            role = "write"
        elif program in ("uniq", "xxd"):
            yield from (part for word in operands[:1] for part in self.file(word, "read"))
            operands = operands[1:]
        elif (program == "cp" or moves) and operands:
            *operands, target = [*operands, *found.given("-t", "--target-directory")]
            yield from self.file(target, "write")
            for source in operands:
                # The target may be a directory, and then gets the source's name, or all that is in `source/.`
                inside = re.sub(r"^\.\.?$", ".[!.]*", posixpath.basename(source.text.rstrip("/")))
                is_glob, is_known = source.is_glob or target.is_glob or "*" in inside, source.known and target.known
                into = target._replace(text=f"{target.text}/{inside}", known=is_known, is_glob=is_glob)
                yield from self.file(into, "write") + self.file(source, "read") * moves
            role = "write" if moves else "read"
        for word in operands:
            yield from self.file(word, role, recursive=recursive) if role == "delete" else self._named(word, role)

    def _printed(self, program: str, found: _Words, operands: list[Word]) -> Iterator[Part]:
        """The untracked files that it would print without naming them."""
        values = [(flag, word.text) for flag, _, word in found.values]
        search = searching.by_command(program, found.flags, values) if self._place.untracked else None
        for word in operands:
            if search and word.known and not word.is_tracked:
                named = paths.read(word.text, self._place, "read", is_glob=word.is_glob)
                files = searching.reached(named, self._place, search, is_listed=word.is_listed)
                yield from (_part(file, [word], is_aside=True) for file in files)

    def _named(self, word: Word, role: Role) -> Iterator[Part]:
        if role == "text":
            return
        access = None if role == "any" else role
        if role in ("any", "read") and word.known and re.match(r"(?!file:)[A-Za-z][\w+.-]*://", word.text):
            yield from _url(word)
            if role == "any":
                return
        elif role == "any" and word.known and (remote := re.match(r"[\w.-]+@([\w.-]+):", word.text)):  # as scp has it
            yield from _url(word._replace(text=f"ssh://{remote[1]}/"))
        yield from self.file(word, access)
        if word.known and role in ("any", "read"):  # as in @.env, if=/dev/sda and HEAD:.env
            for text in re.split("[@=:,]", word.text)[1:20]:
                yield from self.file(word._replace(text=text), access)

    def _wrapped(self, words: list[Word], wrapper: Wrapper, at: int, piped: list[Word] | None) -> Iterator[Part]:
        name, own = words[0], _Words(operands=words[1:at])
        program, valued, settings = posixpath.basename(name.text), wrapper.valued.split(), list[Part]()
        while at < len(words) and (word := words[at]).known and word.text.startswith("-"):
            at += 1
            if word.text == "--":
                break
            flag, equals, value = word.text.partition("=")
            flag, value = (flag, value) if equals or flag.startswith("--") else (flag[:2], flag[2:])
            own.flags.append(flag)
            if flag in valued and (value or (at < len(words) and words[at].known and not words[at].is_glob)):
                own.values.append((flag, "text", word._replace(text=value) if value else words[at]))
                at += not value
            elif word.text not in wrapper.switches.split():
                why = f"{program} has a flag that the portal does not know, so what it runs cannot be found"
                yield _part(_command(words, own, []), words, unknowable=why)
                return
        at += wrapper.skips if all(word.known and not word.is_glob for word in words[at : at + wrapper.skips]) else 0
        while at < len(words) and words[at].known and (found := _ASSIGNMENT.fullmatch(words[at].text)):
            settings += self.setting(found[1], words[at]._replace(text=found[2]), words[at], is_exported=True)
            at += 1
        inner = words[at:]
        is_aside = wrapper.is_aside and bool(inner) and is_usual(name.text)
        yield from (_part(_command(words, own, []), words, is_aside=is_aside), *settings)
        if inner and program == "xargs":
            names = piped or [Word("", name.start, name.end, known=False, is_one=False)]
            marks = [mark.text for mark in own.given("-I")]
            inner = _filled(inner, marks[-1], names) if marks else [*inner, *(_beside(inner[-1], n) for n in names)]
        if inner:
            yield from repeated(self.parts(inner)) if program == "xargs" else self.parts(inner)

    def _shell(self, words: list[Word]) -> Iterator[Part]:
        name, at = words[0], 1
        while at < len(words) and words[at].known and re.fullmatch("-[celuvx]+o?|-o|--login", words[at].text):
            at += 2 if words[at].text.endswith("o") else 1
        command = _command(words, _sort("", words[1:])[0], [])
        first = words[at] if at < len(words) else None
        if first is None or not first.known or first.is_glob or re.match("[-+]|/dev/|/proc/", first.text):
            only_checks = first and first.text in ("-n", "--version") and len(words) <= 3 and "+" not in words[-1].text
            why = None if only_checks else "a shell runs commands that are piped to it, or that are not written out"
            yield _part(command, words, unknowable=why)
        elif any(re.fullmatch("-[a-z]*c[a-z]*", word.text) for word in words[1:at]):
            yield _part(command, words, is_aside=is_usual(name.text))
            yield from self._script(first, self._place)
        else:
            yield from self._plain(name, words[1:], words)

    def _find(self, words: list[Word]) -> Iterator[Part]:
        found, inner, names = _Words(operands=finding.roots(words)), list[Part](), finding.names(words)
        remaining = iter(words[1:])
        for word in remaining:
            if not word.known:
                found.known_args = 0
            elif word.text.startswith("-"):
                found.flags.append(word.text)
            if word.text in finding.TAKES_A_VALUE:
                found.known_args = found.known_args if next(remaining, word).is_one else 0
            elif word.text.startswith(("-fprint", "-fls")):
                inner += self.file(next(remaining, word), "write")
            elif word.text in finding.RUNS:
                run = finding.command(remaining)
                if not all(one.known for one in run):  # one may be the ; itself
                    found.known_args = 0
                moved = replace(self._place, directory=None) if word.text.endswith("dir") else self._place
                inner += repeated(Reader(moved, self._script).parts(_filled(run, "{}", names))) if run else ()
                _require_few(inner)
        for word in names if "-delete" in found.flags else ():
            inner += self.file(word, "delete", recursive=True)
        inner += (part for root in found.operands for part in self.file(root, "read"))
        yield from (_part(_command(words, found, inner), words), *inner)


def _sort(program: str, words: list[Word]) -> tuple[_Words, Syntax, int]:
    """Also the syntax that applies, and how many operands name a subcommand."""
    found, known, skipped = _Words(), syntax.PROGRAMS.get(program, Syntax()), 0
    remaining, takes_flags, may_be_value = iter(words), True, False
    for word in remaining:
        may_be_flag = takes_flags and word.is_glob and re.match(r"(?!--(in|ex)clude(-dir)?=)[-?[]", word.text)
        if (not word.known or may_be_flag) and found.known_args is None and not _only_prints(program, found):
            found.known_args = len(found.operands)
        if word.known and takes_flags and word.text == "--":
            takes_flags = False
            found.flags.append("--")
        elif word.known and takes_flags and len(word.text) > 1 and word.text.startswith("-"):
            may_be_value = _sort_flag(word, known, found, remaining)
        else:
            if may_be_value:
                found.after_flags.add(len(found.operands))
            elif not found.operands and program in syntax.WITH_SUBCOMMANDS:
                known, skipped = syntax.PROGRAMS.get(f"{program} {word.text}", Syntax()), 1
                known = known._replace(write=f"{known.write} --output") if program == "git" else known
            found.operands.append(word)
            may_be_value = False
    return found, known, skipped


def _sort_flag(word: Word, known: Syntax, found: _Words, remaining: Iterator[Word]) -> bool:
    """Returns whether the next word may be its value."""
    flag, equals, value = word.text.partition("=")
    found.spelt_flags.append(flag)
    if not (flag.startswith("--") or flag[1:].isdigit() or not known.clusters):
        for at, letter in enumerate(word.text[1:], 2):
            flag, equals, value = f"-{letter}", "", word.text[at:]
            if known.value_of(flag) or not value[:1].isalnum():
                break
            found.flags.append(flag)
    found.flags.append(flag)
    role = known.value_of(flag)
    if equals or value:
        found.values.append((flag, role or known.operands, word._replace(text=value)))
    elif role and (following := next(remaining, None)):
        found.values.append((flag, role, following))
        if not following.is_one and found.known_args is None:
            found.known_args = len(found.operands)
    return not (equals or value or role or flag in known.switches.split())


def _lists_matches(search: _Words) -> bool:
    return "-l" in search.flags and {*search.flags} <= {"-l", "-r", "-i", "-w", "-E", "-F", "-t", "--include"}


def _module_run(words: list[Word]) -> list[Word]:
    """The words from the module on, if those after `python` name one."""
    for at, word in enumerate(words):
        if word.known and (found := re.fullmatch("-[uBIsSEO]*m(.*)", word.text)):
            return [*([word._replace(text=found[1])] if found[1] else []), *words[at + 1 :]]
        if not (word.known and re.fullmatch("-[uBIsSEO]+", word.text)):
            break
    return []


def _expanded(program: str, word: Word, role: Role) -> list[Word]:
    if role == "text" or program not in syntax.EXPAND_PATTERNS or not word.known:
        return [word]
    texts = [text for text in unbraced(word.text) if text[:1] != "!"] if program == "rg" else [word.text]
    return [word._replace(text=text, is_glob=word.is_glob or has_wildcard(text)) for text in texts]


def _url(word: Word) -> Iterator[Part]:
    try:
        yield _part(urls.read(word.text), [word], is_aside=True)
    except Unknowable as why:
        yield _part(None, [word], unknowable=str(why))


def repeated(parts: Iterable[Part]) -> list[Part]:
    return [replace(part, repeats=True) for part in parts]


def _require_few(found: Sized) -> None:
    if len(found) > 2 * MOST_PARTS:
        raise Unknowable("it stands for too many words")


def _only_prints(program: str, found: _Words) -> bool:
    return program in ("echo", "basename", "dirname", "exit", "sleep") or (program == "printf" and bool(found.operands))


def _why_unknowable(program: str, found: _Words) -> str | None:
    operands = [word.text for word in found.operands]
    if program in syntax.RUN_ANYTHING or (program in ("printf", "test", "[") and "-v" in found.flags):
        return f"{program} can run commands that are not written out as such"
    if program == "read" and any("[" in text for text in operands):
        return "a subscript can run a command"
    if program in ("source", ".") and (found.known_args == 0 or any(t.startswith("/dev/") for t in operands[:1])):
        return "a shell runs commands that are piped to it, or that are not written out"
    if program == "git":
        plain = all(word.known and word.text.startswith(syntax.PLAIN_GIT_SETTINGS) for word in found.given("-c"))
        if not plain or {"--config-env", "--exec-path"} & {*found.flags}:
            return "a setting given to git can make it run any program"
    if program == "sed" and not {"-f", "--file"} & {*found.flags}:
        scripts = found.given("-e", "--expression") or found.operands[:1]
        if not all(word.known and len(word.text) < 2000 and _PLAIN_SED.fullmatch(word.text) for word in scripts):
            return "the script of sed may run a program or write a file"
    if (
        program.endswith("awk")
        and "-f" not in found.flags
        and any(len(script) >= 2000 or _ACTIVE_AWK.search(script) for script in operands[:1])
    ):
        return "the script of awk may run a program or open a file"
    return None


def _command(words: list[Word], found: _Words, files: list[Part]) -> Command:
    name, operands = words[0], {id(word) for word in found.operands}
    named = (part.facts for part in files if isinstance(part.facts, Path))
    return Command(
        program=posixpath.basename(name.text),
        spelt=name.text,
        args=tuple(word.text for word in found.operands),
        flags=tuple(dict.fromkeys(found.flags)),
        words=tuple(word.text for word in words[1:]),
        arg_places=tuple(at for at, word in enumerate(words[1:]) if id(word) in operands),
        values=tuple(word.text for _, _, word in found.values),
        spelt_flags=tuple(found.spelt_flags),
        writes=tuple(dict.fromkeys(path.path for path in named if path.path and path.access in ("write", "delete"))),
        after_flags=frozenset(found.after_flags),
        known_args=found.known_args,
    )


def is_usual(spelt: str) -> bool:
    """Whether a program is the one of its name that PATH, the system or the project's own environment has."""
    return re.fullmatch(r"((/usr)?(/local)?/s?bin/|(\./)?(\.?venv/bin|node_modules/\.bin)/)?[^/]+", spelt) is not None


def _beside(word: Word, name: Word) -> Word:
    return name._replace(start=word.start, end=word.end)


def _filled(words: list[Word], mark: str, names: list[Word]) -> list[Word]:
    """With the names in place of the mark. Within a longer word, such as a script, a name could be anything."""
    filled: list[Word] = []
    for word in words:
        is_mark = word.text == mark
        filled += (
            [_beside(word, n) for n in names] if is_mark else [word._replace(known=word.known > (mark in word.text))]
        )
        _require_few(filled)
    return filled


def _part(facts: Facts | None, words: list[Word], *, is_aside: bool = False, unknowable: str | None = None) -> Part:
    start, end = min(word.start for word in words), max(word.end for word in words)
    return Part(facts=facts, start=start, end=end, is_aside=is_aside, unknowable=unknowable)
