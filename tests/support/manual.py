"""The manual's fenced snippets, and a terminal to type them into.

A test takes snippets with `snippet`, `snippets` or `sample`, and gives both arguments as literals:
tests/manual/test_snippets.py reads those calls from the source to find the snippets that no test takes.
"""

import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests.support.portal import ROOT
from tests.support.team import PASSWORD

DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "client" / "README.md", *sorted(DOCS.rglob("*.md"))]
_FENCED = re.compile(r"^ *(```+|~~~+)([^\n]*)\n(.*?)^ *\1 *$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Snippet:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def snippets_of(page):
    text = page.read_text()
    return [
        Snippet(page, text.count("\n", 0, fence.start()) + 1, fence[2], textwrap.dedent(fence[3]))
        for fence in _FENCED.finditer(text)
    ]


def find(page, words):
    """`page` is relative to docs/, and `words` are in just one of its snippets."""
    found = [one for one in snippets_of((DOCS / page).resolve()) if words in one.text]
    assert len(found) == 1, f"{len(found)} snippets of {page} have {words!r}, and a test needs just one."
    return found[0]


def find_all(page, language):
    found = [one for one in snippets_of((DOCS / page).resolve()) if one.language == language]
    assert found, f"{page} has no {language} snippet."
    return found


def snippets(page, language):
    """For a test that runs all that a page has in one language."""
    return [one.text for one in find_all(page, language)]


def snippet(page, words):
    """For a test that runs it, or runs the example that it is taken from."""
    return find(page, words).text


def sample(page, words):
    """For a test that compares it with the real thing, since it is no command: an answer, say."""
    return find(page, words).text


def is_taken_from(text, example):
    lines = {line.strip() for line in (ROOT / example).read_text().splitlines()}
    return {line.strip() for line in text.splitlines()} <= lines


def fill(text, placeholders):
    """As a reader would: the test's own value for each placeholder, name or address."""
    for placeholder, value in placeholders.items():
        assert placeholder in text, f"The snippet no longer has {placeholder}."
        text = text.replace(placeholder, value)
    return text


class Terminal:
    """A shell on the portal's machine, in what looks like a clone. What one command exports, the next has."""

    def __init__(self, portal, directory, **env):
        self.directory = directory
        self._url = portal.url
        ours = {name: value for name, value in portal.env.items() if name.startswith(("AGENTPAUSE_", "DJANGO_"))}
        self.env = {"PATH": portal.env["PATH"], "HOME": str(directory), "PYTHONPATH": str(ROOT), **ours, **env}
        self.env["PATH"] = f"{Path(sys.executable).parent}:{self.env['PATH']}"
        (directory / "examples").symlink_to(ROOT / "examples")

    def run(self, script):
        """Returns what it printed. A prompt for a password is answered."""
        exported = self.directory / ".exported"
        done = subprocess.run(
            self.command(f"{script}\nenv -0 > '{exported}'"),
            input=f"{PASSWORD}\n" * 2,
            env=self.env,
            cwd=self.directory,
            capture_output=True,
            text=True,
            start_new_session=True,  # or that prompt would go to the developer's own terminal
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        self.env = dict(variable.split("=", 1) for variable in exported.read_text().split("\0")[:-1])
        return done.stdout

    def command(self, script):
        return ["sh", "-ec", script.replace("http://127.0.0.1:8000", self._url)]
