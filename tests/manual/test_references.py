"""What the manual names exists."""

import re

import pytest

from approvals.contract.events import TYPES
from tests.support.manual import DOCS, PAGES
from tests.support.portal import ROOT


def test_every_event_type_is_listed_with_its_fields():
    rows = re.findall(r"^\| `(\w+\.\w+)` \|(.*)\|$", (DOCS / "journal.md").read_text(), re.MULTILINE)
    listed = {name: tuple(re.findall(r"`(\w+)`", fields)) for name, fields in rows}
    assert listed == {name: event.__struct_fields__ for name, event in TYPES.items()}


def test_the_tests_named_for_the_twelve_controls_exist():
    table = (DOCS / "control.md").read_text().partition("| Control |")[2]
    controls = [re.findall(r"`(test_\w+)`", row) for row in table.splitlines()[2:] if row.startswith("|")]
    defined = {
        name for file in (ROOT / "tests").rglob("test_*.py") for name in re.findall(r"def (\w+)", file.read_text())
    }
    assert [bool(named) and set(named) <= defined for named in controls] == [True] * 12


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
