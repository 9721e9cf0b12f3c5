import ast

import pytest

from tests.faults.guards import GUARDS
from tests.faults.patches import PATCHES

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize("patch", [*PATCHES, *GUARDS], ids=lambda patch: patch.name)
def test_the_patch_still_fits_the_portal(patch):
    assert ast.parse(patch.applied()).body
