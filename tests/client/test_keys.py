"""A run that one release of the client began is resumed by the next, which must arrive at the same names."""

import hashlib
import hmac

import pytest

from agentpause_client import keys
from agentpause_client.execution import journal
from agentpause_client.steps.digests import Secrets

pytestmark = pytest.mark.one_database


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def test_keys_are_made_as_they_always_were():
    arguments = digest(r'{"amount":180,"order":"ORD-\u00e9"}')
    assert keys.derived("refund", {"order": "ORD-é", "amount": 180.0}) == f"refund#{arguments}"
    assert keys.fit("k" * 300) == "k" * 222 + "~" + digest('"' + "k" * 300 + '"')
    assert keys.after_edit("refund", 7) == "refund@edit-7"


def test_a_secret_keeps_its_digest():
    expected = hmac.new(b"key", b'"open sesame"', "sha256").hexdigest()
    assert Secrets({"password": "open sesame"}, b"key").digests == {"password": f"hmac-sha256:{expected}"}


def test_the_clients_own_memos_keep_their_names():
    names = journal.EDIT, journal.CHILD, journal.CHECKPOINT, journal.RETRIED, journal.WOKE
    assert names == tuple(f"agentpause:{kind}:" for kind in ("edit", "child", "checkpoint", "retried", "woke"))
