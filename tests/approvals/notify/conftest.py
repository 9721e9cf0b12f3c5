import pytest

from tests.support.receivers import http_receiver


@pytest.fixture
def receiver(settings):
    settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = True
    with http_receiver() as receiver:
        yield receiver
