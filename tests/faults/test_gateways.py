from dataclasses import replace

import pytest

from tests.faults import gateways

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


@pytest.mark.timeout(900)
def test_no_guarantee_breaks_behind_two_gateways_and_a_planted_effect_is_found(tmp_path):
    course, found = gateways.trial(tmp_path, seed=1, least=60, faults=6)
    assert ({name: violations for name, violations in found.items() if violations}, course.injector.counts.total()) == (
        {},
        6,
    )
    first = course.ledger.calls[0]
    course.ledger.calls.append(replace(first, args={**first.args, "amount": 6}))
    course.answers[first.ref].status_code = 500
    assert sum(map(bool, course.violations().values())) == 3
