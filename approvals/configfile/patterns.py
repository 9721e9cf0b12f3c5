"""What a rule may say of a command, a path or a URL. Each raises ValueError for what could never match."""

import re
import shlex

from approvals.domain.policy.matchers import PROJECT
from approvals.domain.reading.syntax import WRAPPERS


def command(text: str) -> str:
    try:
        words = shlex.split(text)
    except ValueError:
        raise ValueError(f'"{text}" has a quote that is not closed.') from None
    if re.search(r"[|;&<>`\n]|\$\(", text) or not words or re.match(r"-|\w+=", words[0]):
        raise ValueError(
            f'"{text}" is not one command. Each is judged apart from its variables, pipes and redirections.'
        )
    if (
        re.search(r"(^|\s)[\w-]+:\*$", text)
        and "run" not in words
        and len(words) > 1
        and words[0] not in ("yarn", "pnpm")
    ):
        raise ValueError(f'Write "{text[:-2]}". A rule covers whatever follows the words that it gives.')
    for length in (1, 2):
        if (wrapper := " ".join(words[:length])) in WRAPPERS and any(w[:1] != "-" and w != "*" for w in words[length:]):
            raise ValueError(f'"{wrapper}" and the command that it runs are judged apart. Give each its own rule.')
    if re.fullmatch(r"python[\d.]*", words[0]) and words[1:2] == ["-m"] and words[2:]:
        raise ValueError(f'Write "{shlex.join(words[2:])}", which covers python -m too.')
    return text.removesuffix(" *")


def flag(text: str) -> str:
    if not re.fullmatch(r"-[^\s=,]+", text):
        raise ValueError(f'"{text}" is not one flag. Write it with its dashes and without a value, as in --force.')
    return text


def directory(text: str) -> str:
    if text.partition("/")[0] not in ("", "~", PROJECT) or re.search(r"[*?]", text):
        raise ValueError(
            f'"{text}" is not a directory. Start with /, ~ or the word project, as in project/src, with no *.'
        )
    return text


def path_pattern(text: str) -> str:
    """`**` at either end adds nothing to what a pattern means here."""
    pattern = re.sub(r"^(\./|\*\*/)|/\*\*$", "", text)
    if "**" in pattern:
        raise ValueError(f'"{text}" has ** in its middle. Give the directory as `within`, and the name as `like`.')
    return pattern


def host(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9*?._-]+|[0-9a-fA-F:]*::[0-9a-fA-F:]*", text):
        raise ValueError(f'"{text}" is not a host. Leave out the scheme, the port and the path, as in *.example.com.')
    return text.lower()


def url_path(text: str) -> str:
    if not text.startswith(("/", "*")):
        raise ValueError(f'"{text}" is not the path of a URL, which starts with /.')
    return text
