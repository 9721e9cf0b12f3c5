import re

from tests.support.portal import ROOT


def test_each_test_that_the_page_of_guarantees_names_exists():
    named = re.findall(r"`(tests/[\w/]+\.py)(?:::(\w+))?`", (ROOT / "docs" / "guarantees.md").read_text())
    assert named
    assert [test for file, test in named if f"def {test or 'test_'}" not in (ROOT / file).read_text()] == []
