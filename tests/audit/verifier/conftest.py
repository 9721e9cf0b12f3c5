import pytest

from audit import export, sealing
from tests.audit.kit import AWKWARD, append, parsed


@pytest.fixture
def early(db):
    """A checkpoint of the first three entries."""
    for stream in "aba":
        append(f"run:{stream}")
    return sealing.seal().text


@pytest.fixture
def lines(early):
    append("run:b", data=AWKWARD)
    append("run:c", data={"long": "x" * 20_000})
    append("run:a", "run.finished")
    return parsed(export.log())
