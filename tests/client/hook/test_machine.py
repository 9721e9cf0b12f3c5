"""Where a call is, and the links that it passes through."""

import pytest

from agentpause_hook import Problem, machine

pytestmark = pytest.mark.one_database


@pytest.fixture
def project(laptop, monkeypatch):
    monkeypatch.setenv("HOME", str(laptop.home))
    (laptop.home / ".ssh").mkdir()
    (laptop.project / "docs").mkdir()
    for link in ("project/keys", "project/my keys", "project/docs/inner", "home/keys"):
        (laptop.home.parent / link).symlink_to(laptop.home / ".ssh")
    return laptop.project


@pytest.mark.parametrize(
    ("tool", "args", "link"),
    [
        ("Bash", "cat keys/id", "project/keys"),
        ("Bash", "echo x>keys/new;ls", "project/keys"),
        ("Bash", "cat k'e'ys/id", "project/keys"),
        ("Bash", r"cat my\ keys/id", "project/my keys"),
        ("Bash", "sh -c 'cat keys/id'", "project/keys"),
        ("Bash", "sort --output=keys/id", "project/keys"),
        ("Bash", "cat <<END\nit's\nEND\ncat keys/id", "project/keys"),
        ("Bash", "cd docs && cat inner/id", "project/docs/inner"),
        ("Bash", "cat docs/../keys/../x", "project/keys"),
        ("Bash", "cat ~/keys/id", "home/keys"),
        ("Bash", 'cat "$HOME/keys/id"', "home/keys"),
        ("apply_patch", "*** Begin Patch\r\n*** Add File: docs/inner/a b\r\n+keys\r\n", "project/docs/inner"),
        ("read_many_files", {"include": ["keys/*"], "recursive": True}, "project/keys"),
        ("Write", {"file_path": "keys/new", "content": "\0\ud800"}, "project/keys"),
    ],
)
def test_a_link_is_found(project, laptop, tool, args, link):
    found = machine.links(tool, {"command": args} if isinstance(args, str) else args, str(project))
    assert found[str(project.parent / link)] == str(laptop.home / ".ssh")


def test_other_words_are_no_links_and_too_many_are_refused(project):
    (project / "loop").symlink_to("loop")
    found = machine.links("Bash", {"command": "ls docs missing loop/x >/dev/stderr"}, str(project))
    assert list(found) == [str(project / "loop")]
    with pytest.raises(Problem, match="200,000 characters"):
        machine.links("Bash", {"command": "a " * 100_001}, str(project))


def test_the_project_is_the_repository_unless_that_is_the_home(project, laptop, monkeypatch):
    def project_of(start):
        monkeypatch.chdir(start)
        return machine.describe("codex", {}, before_call=False)["project"]

    (project / ".git").write_text("gitdir: elsewhere")
    (laptop.home / ".git").mkdir()
    (notes := laptop.home / "notes").mkdir()
    assert (project_of(project / "docs"), project_of(notes)) == (str(project), str(notes))
