"""What the manual names exists."""

import re

import pytest

from approvals.domain.events import TYPES
from tests.support.manual import DOCS, PAGES
from tests.support.portal import ROOT

pytestmark = pytest.mark.one_database

# Another test keeps this equal to the code.
SURFACE = (ROOT / "tests" / "compatibility" / "surface.txt").read_text()
OF_THE_REPOSITORY = "(?:agentpause|approvals|audit|benchmarks|client|deploy|examples|templates|tests)"
DJANGOS_COMMANDS = {"changepassword", "check", "createsuperuser", "help", "migrate"}


def named(pattern):
    """Each match in any page, with that page."""
    found = [(page.relative_to(ROOT), name) for page in PAGES for name in re.findall(pattern, page.read_text())]
    assert found, f"Nothing in the manual is like {pattern}."
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_index_leads_to_every_page():
    linked = {DOCS / path for path in re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text())}
    assert set(DOCS.rglob("*.md")) - linked == {DOCS / "README.md"}


def test_files_and_directories_exist():
    paths = named(rf"(?<=[` ]){OF_THE_REPOSITORY}/[a-z0-9_/-]*(?:/(?=[` ])|\.[a-z]+)")
    assert [(page, path) for page, path in paths if not (ROOT / path).exists()] == []


def test_modules_to_run_exist():
    def can_be_run(path):
        return path.with_suffix(".py").exists() or (path / "__main__.py").exists()

    modules = named(r"(?:python -m |`(?=benchmarks\.))([\w.]+)")
    assert [(page, name) for page, name in modules if not can_be_run(ROOT / name.replace(".", "/"))] == []


def test_tests_exist():
    sources = {str(file.relative_to(ROOT)): file.read_text() for file in (ROOT / "tests").rglob("test_*.py")}
    sources[""] = "".join(sources.values())
    tests = named(r"`(?:(tests/[\w/]+\.py)::)?(test_\w+)`")
    assert [(page, test) for page, (file, test) in tests if f"def {test}(" not in sources.get(file, "")] == []


def test_each_of_the_twelve_controls_names_a_test():
    table = (DOCS / "approvers/control.md").read_text().partition("| Control |")[2]
    assert ["`test_" in row for row in table.splitlines()[2:] if row.startswith("|")] == [True] * 12


def test_routes_exist():
    def shape(route):
        return re.sub(r"\{\w+\}", "{}", route.replace("/api/v1", ""))

    real = {shape(route) for route in re.findall(r"^route (.*?): ", SURFACE, re.MULTILINE)}
    routes = [(page, shape(route)) for page, route in named(r"`((?:GET|POST) /[a-z0-9_{}/]+)[`?]")]
    assert [(page, route) for page, route in routes if not {route, route.split()[1]} & real] == []


def test_commands_in_sentences_exist_with_their_flags():
    """Those in snippets are run."""

    def exists(words, rest):
        words = words.split()
        commands = (f"command agentpause {' '.join(words[:count])}: " for count in range(len(words), 0, -1))
        command = next((command for command in commands if f"{command}exists" in SURFACE), None)
        return command and all(command + flag in SURFACE for flag in re.findall(r"--[\w-]+", rest))

    ours = [one for one in named(r"`agentpause((?: [a-z]+)+)([^`]*)`") if one[1][0].split()[0] not in DJANGOS_COMMANDS]
    assert [(page, parts) for page, parts in ours if not exists(*parts)] == []


def test_every_event_type_is_listed_with_its_fields():
    rows = re.findall(r"^\| `(\w+\.\w+)` \|(.*)\|$", (DOCS / "reference/journal.md").read_text(), re.MULTILINE)
    listed = {name: tuple(re.findall(r"`(\w+)`", fields)) for name, fields in rows}
    assert listed == {name: event.__struct_fields__ for name, event in TYPES.items()}, "Mend journal.md."
