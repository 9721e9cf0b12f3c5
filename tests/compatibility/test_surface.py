"""A program written against an earlier release keeps working."""

import pytest

from tests.compatibility import surface

pytestmark = [pytest.mark.one_database, pytest.mark.django_db]
RECORDED = {"route A: x", "route A: x (required)", "route A: y"}


@pytest.fixture(scope="module")
def now(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        return surface.current()


def test_nothing_public_is_removed_changed_or_newly_required(now):
    if broken := surface.breaks(surface.recorded(), now):
        pytest.fail("\n".join([*broken, "See docs/reference/compatibility.md."]), pytrace=False)


def test_what_is_added_is_recorded(now):
    if added := sorted(now - surface.recorded()):
        pytest.fail(
            "\n".join([*added, "If these are to last, run: python -m tests.compatibility.surface"]), pytrace=False
        )


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        (RECORDED | {"route A: z", "route B: x", "route B: x (required)"}, []),
        (RECORDED - {"route A: x (required)"}, []),
        (RECORDED - {"route A: y"}, ["Removed or changed: route A: y"]),
        (RECORDED | {"route A: y (required)"}, ["Newly needed: route A: y (required)"]),
    ],
)
def test_what_counts_as_a_break(changed, broken):
    assert surface.breaks(RECORDED, changed) == broken
