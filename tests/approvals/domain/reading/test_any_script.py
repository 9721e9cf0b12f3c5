"""Whatever the portal takes for known is what bash really does. The scripts' words name no program that exists."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.domain.reading.arguments import Reading, parts_of
from approvals.domain.reading.parts import Command, Path, Place
from tests.support.fuzzing import seeded

pytestmark = pytest.mark.one_database
PIECES = [
    *("aa", "bb", "cc", "aa ", " bb", " cc ", " ", " ", "\n", "; ", " && ", " || ", " | ", "-x", "=", "v=", "#", "!"),
    *("'", '"', "\\", "\\\n", "`", "$(", "(", ")", "{ ", "; }", "{", "}", ",", "$", "$v", "${v}", "$'", "\t", "\r"),
    *(
        "'aa bb'",
        '"$v"',
        "$(bb)",
        "`cc`",
        "<(cc)",
        " >ff",
        " 2>gg",
        ">>",
        " <<<",
        " <<EE\n",
        " <<'EE'\n",
        "\nEE\n",
        " <<EE ",
    ),
    *("if aa; then ", "; fi", "for v in bb cc; do ", "; done", "[ ", " ]", "[[ ", " ]]", " 2>&1", "v=bb; ", "export "),
]
RECORDER = (
    'command_not_found_handle() { local IFS=$\'\\1\'; printf "%s\\0" "$*" >&9; }; exec 9>&1 >/dev/null; PATH=/none\n'
)


def read(script, directory="/project"):
    return parts_of([Reading("command", "shell")], {"command": script}, Place(directory=directory))


def misreading(script, directory):
    facts = [part.facts for part in read(script, str(directory))]
    if any(part.unknowable for part in read(script, str(directory))):
        return None
    ran = subprocess.run(
        ["bash", "-c", RECORDER + script], cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
    )
    written = {str(file): file.unlink() for file in directory.iterdir()}.keys()
    paths = {one.path for one in facts if isinstance(one, Path) and one.access == "write"}
    if None not in paths and not written <= paths and "$$" not in script:
        return written
    for program, *words in (call.split("\x01") for call in ran.stdout.decode().split("\x00")[:-1]):
        args = tuple(word for word in words if not word.startswith(("-x", "/dev/fd/")))
        named = [one for one in facts if isinstance(one, Command) and one.spelt == program]
        is_loose = any(sign in script for sign in ("$$", "$!", "$#", "[", "<("))
        if not any(one.known_args is not None or is_loose or set(one.args) == set(args) for one in named):
            return program, words
    return None


@pytest.mark.needs("bash")
@seeded(100)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join))
def test_bash_runs_and_writes_nothing_that_was_not_read(tmp_path_factory, script):
    assert misreading(script, tmp_path_factory.mktemp("bash")) is None


@seeded(100)
@given(st.text(max_size=60), st.sampled_from(["shell", "sql", "url", "path", "patch", "glob"]))
def test_any_text_has_parts_that_lie_within_it(text, kind):
    parts = parts_of([Reading("a", kind, "postgres" if kind == "sql" else None)], {"a": text}, Place())
    assert all(0 <= part.start <= part.end <= len(text) for part in parts)


@pytest.mark.parametrize(
    "script",
    [
        "ls;" * 3000,
        "(" * 5000 + "ls" + ")" * 5000,
        "x" * 100_001,
        "echo " + "{a,b}" * 30,
        "env " * 3000 + "ls",
        "for a in 1 2 3 4 5 6; do " * 12 + "ls" + "; done" * 12,
    ],
    ids=["commands", "depth", "length", "braces", "wrappers", "loops"],
)
def test_a_script_past_the_limits_cannot_be_known(script):
    assert any(part.unknowable for part in read(script))


@pytest.mark.parametrize("word", ["é", "日本語", "😀", "\U000e0000", "\U0010ffff", "é=1"])
def test_a_character_beyond_ascii_is_part_of_a_word_wherever_it_stands(word):
    [part, *_] = read(f"{word} '{word}2' \"3{word}\"")
    assert (part.facts.spelt, part.facts.args) == (word, (f"{word}2", f"3{word}"))
    for before in ("{", "{1", "{1..", "${", "$", "$((", "<<", "[[ a =~ ", "2>"):
        assert read(f"aa {before}{word}")


@pytest.mark.parametrize("script", ["aa <<é\nè\nbb '\né\ncc\n'", "😀<<é\n" * 3])
def test_a_here_document_does_not_end_at_a_line_that_only_resembles_its_mark(script):
    assert any(part.unknowable for part in read(script))
