"""Which files find acts on, as far as its expression says."""

import re
from collections.abc import Iterator

from approvals.domain.reading.parts import Unknowable
from approvals.domain.reading.words import Word

RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAMES, _EXPRESSIONS = ("-name", "-iname", "-path", "-ipath"), ("-regex", "-iregex", "-wholename")
TAKES_A_VALUE = {
    *(*_NAMES, *_EXPRESSIONS, "-type", "-maxdepth", "-mindepth"),
    *("-mtime", "-mmin", "-size", "-perm", "-user", "-newer", "-newermt", "-printf"),
}
_ACTS = (*RUNS, "-delete", "-print", "-print0", "-printf", "-ls")
_MOST = 20


def roots(words: list[Word]) -> list[Word]:
    given = [word for word in words[1:] if not re.fullmatch("-[HLP]|--", word.text)]
    end = next((at for at, word in enumerate(given) if word.text.startswith(("-", "(", "!"))), len(given))
    return given[:end] or [words[0]._replace(text=".")]


def command(remaining: Iterator[Word]) -> list[Word]:
    """Takes the words that follow -exec."""
    run: list[Word] = []
    while (word := next(remaining, None)) and word.text != ";":
        if word.text == "+" and run and run[-1].text == "{}":
            break
        run.append(word)
    return run


def names(words: list[Word]) -> list[Word]:
    """Patterns for all that it may act on, under each of its roots."""
    anything, acted_on = listed("*", words[0]), list[Word]()

    def read(remaining: Iterator[Word], outer: list[Word]) -> list[Word]:
        """Up to a closing bracket. Returns patterns that whatever passes must fit one of: none, if anything may."""
        passing: list[list[Word]] = [[]]
        is_negated = False
        for word in remaining:
            if word.text == ")":
                break
            if word.text in _ACTS:
                acted_on.extend(passing[-1] or outer or [anything])
            tested = []
            if word.text in ("-o", "-or", ","):
                passing.append([])
            elif word.text == "(":
                tested = read(remaining, passing[-1] or outer)
            elif word.text in RUNS:
                command(remaining)
            elif word.text in TAKES_A_VALUE and (value := next(remaining, None)):
                is_name = word.text in _NAMES
                tested = [value._replace(known=value.known and is_name)] if is_name or word.text in _EXPRESSIONS else []
            passing[-1] += [] if is_negated else tested
            is_negated = word.text in ("!", "-not") and not is_negated
            if len(passing[-1]) > _MOST or len(acted_on) > 10 * _MOST:
                raise Unknowable("find is given too many patterns")
        return [name for names in passing for name in names] if all(passing) else []

    printed = read(iter(words[1:]), [])
    found, under = {name.text: name for name in acted_on or printed or [anything]}, roots(words)
    if len(found) > _MOST or len(under) > _MOST:
        raise Unknowable("find is given too many patterns")
    return [
        listed(f"{root.text}/{name.text}", root)._replace(known=root.known and name.known)
        for root in under
        for name in found.values()
    ]


def listed(pattern: str, beside: Word) -> Word:
    return Word(pattern, beside.start, beside.end, is_glob=True, is_listed=True)
