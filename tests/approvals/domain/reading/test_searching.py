"""A search prints files that it does not name. These commands only read, and are run too, to see what they print."""

import subprocess

import pytest

from agentpause_hook import untracked
from approvals.configfile import policies
from approvals.domain.policy import Policy, Situation, judging
from approvals.domain.reading.parts import Place

pytestmark = pytest.mark.one_database
SECRETS = (".env", "config/secrets.yml", "certs/live/site.pem")
TRACKED = ("src/shop.py", "config/app.yml", "tests/fake.pem", ".env.example")
COMMANDS = """
grep -rn KEY .
grep -R KEY
grep --recursive KEY config
grep -d recurse KEY
grep -rn KEY src tests
grep KEY .
grep -rl KEY .
grep -rc KEY
grep -rn KEY . --include=*.py
grep -rn KEY . --include=*.{py,yml}
grep -rn KEY --exclude=.env --exclude-dir=config --exclude-dir=certs
grep -rn KEY --exclude=.env --exclude=config --exclude=certs
grep -rn KEY --exclude=*.txt --include=*.py
grep -rn KEY *
cd config && grep -rn KEY
cd src && grep -rn KEY ..
cd src && grep -rn KEY .
cat config/*
cat *
cat */*/*
head src/*
wc -l config/*
find . -type f -exec cat {} +
find . -name '*.py' -exec cat {} +
find . -name '*.yml' | xargs grep KEY
find . -type f | xargs wc -l
grep -rl KEY config | xargs cat
git ls-files | xargs cat
git grep KEY
diff -rN config src
rg KEY
rg --hidden KEY
rg -uu KEY
rg --no-ignore KEY config
rg --no-ignore KEY src
rg -g '*' KEY
rg -g '*.py' -uu KEY
rg -g 'src/**' KEY
rg -uu -g '!.env' -g '!config' -g '!*.pem' KEY
rg -uu -l KEY
""".strip().splitlines()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    top = tmp_path_factory.mktemp("shop").resolve()
    for name in (*SECRETS, *TRACKED, ".venv/lib/cacert.pem"):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text("KEY=sesame\n" if name in SECRETS else "KEY=\n")
    (top / ".gitignore").write_text(".env\nsecrets.yml\ncerts\n.venv\n")
    subprocess.run(["sh", "-c", "git init -q && git add ."], cwd=top, check=True)
    return top


def is_denied(project, tool, **args):
    files = untracked.near(tool, args, str(project))
    place = Place(directory=str(project), project=str(project), untracked=tuple(files.items()))
    policy, call = Policy(use=policies.shipped("coding")), Situation(tool=tool, args=args, now=None, place=place)
    return any(match.then == "deny" for match in judging.matches(policy, "bot", call, None, policy.use.rules))


@pytest.mark.needs("rg")
@pytest.mark.parametrize("command", COMMANDS)
def test_it_is_denied_if_and_only_if_it_would_print_a_credential(project, command):
    done = subprocess.run(["bash", "-c", command], cwd=project, capture_output=True, stdin=subprocess.DEVNULL)
    assert is_denied(project, "Bash", command=command) == (b"sesame" in done.stdout)


def test_the_search_tools_leave_out_what_git_ignores(project, tmp_path):
    (tmp_path / ".env").touch()
    asked = [(project, {}), (project, {"glob": "*"}), (tmp_path, {}), (tmp_path, {"glob": "*.py"})]
    assert [is_denied(top, "Grep", pattern="KEY", **more) for top, more in asked] == [False, True, True, False]


def test_the_hook_reports_every_kind_of_file_that_the_policy_names(tmp_path):
    [rule] = [rule for rule in policies.shipped("coding").rules if rule.name == "credentials"]
    for number, pattern in enumerate(rule.path.like):
        if not pattern.startswith("/"):
            (file := tmp_path / str(number) / pattern.replace("*", "a")).parent.mkdir(parents=True)
            file.touch()
            assert untracked.near("Grep", {}, str(tmp_path / str(number))) == {str(file): False}
