import pytest

from tests.approvals.access.scene import Scene, undone


@pytest.fixture(scope="module")
def shared_scene(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), undone():
        yield Scene()


@pytest.fixture
def scene(shared_scene, db):
    """Each test runs in a savepoint, so it finds the scene as it was built."""
    return shared_scene
