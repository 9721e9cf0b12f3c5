import base64
import hashlib
import stat

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit import keys, sealing, tree
from audit.models import Checkpoint, Entry, Identity, Node, Position
from tests.audit.kit import append, assert_append_only, b64, naive_root, tampered

pytestmark = pytest.mark.django_db


def test_the_checkpoint_is_a_signed_note_for_the_entries_in_order():
    for stream in "abaab":
        append(f"run:{stream}")
    body, _, signature_line = sealing.seal().text.partition("\n\n")
    name, key_id, material = keys.pinned().split("+", 2)
    material = base64.b64decode(material)
    root = naive_root([entry.text.encode() for entry in Entry.objects.order_by("id")])
    assert body == f"{name}\n5\n{b64(root)}"
    assert (material[0], key_id) == (1, hashlib.sha256(f"{name}\n".encode() + material).hexdigest()[:8])

    dash, signer, signature = signature_line.removesuffix("\n").split(" ")
    signature = base64.b64decode(signature)
    assert (dash, signer, signature[:4].hex()) == ("—", name, key_id)
    Ed25519PublicKey.from_public_bytes(material[1:]).verify(signature[4:], f"{body}\n".encode())


def test_a_backlog_is_sealed_in_turns_and_an_idle_log_is_left_alone(monkeypatch):
    monkeypatch.setattr(sealing, "_BATCH", 3)
    for _ in range(8):
        append("run:a")
    assert (sealing.seal(seconds=0).size, sealing.is_due()) == (3, True)
    assert (sealing.seal().size, sealing.is_due()) == (8, False)
    sealing.seal()
    assert [checkpoint.size for checkpoint in Checkpoint.objects.order_by("size")] == [3, 6, 8]
    ids = list(Entry.objects.order_by("seq").values_list("id", flat=True))
    assert sealing.indexes(ids) == dict(zip(ids, range(8), strict=True))


def test_sealing_one_more_takes_the_same_queries_at_any_size():
    counts = []
    for more in (70, 199):  # to even sizes, since each subtree that a leaf completes is a row to insert
        for _ in range(more):
            append("run:a")
        sealing.seal()
        append("run:a")
        with CaptureQueriesContext(connection) as queries:
            sealing.seal()
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("model", [Identity, Position, Node, Checkpoint])
def test_the_database_refuses_to_change_the_log(model):
    append("run:a")
    sealing.seal()
    column = model._meta.fields[1].column
    assert_append_only(model, f"{column} = {column}")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit_node SET hash = (SELECT hash FROM audit_node WHERE id = 0) WHERE id = 2",
        "DELETE FROM audit_node WHERE id = 2",
        "DELETE FROM audit_checkpoint",
        "UPDATE audit_checkpoint SET size = 1",
    ],
)
def test_a_tree_that_was_tampered_with_gets_no_signature(statement):
    append("run:a")
    append("run:a")
    sealing.seal()
    append("run:a")
    with tampered(statement), pytest.raises(tree.Damaged):
        sealing.seal()


class TestKey:
    @pytest.fixture(autouse=True)
    def file(self, settings, tmp_path):
        settings.AGENTPAUSE_HOME = tmp_path
        return tmp_path / "signing-key"

    def test_it_is_made_once_for_its_owner_and_may_be_supplied_instead(self, file, settings):
        made = keys.signer().verifier_key
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        settings.AGENTPAUSE_SIGNING_KEY = file.read_text()
        file.unlink()
        assert (keys.signer().verifier_key, keys.pinned(), file.exists()) == (made, made, False)

    def test_a_node_with_another_or_none_is_told_what_to_do(self, file):
        keys.signer()
        file.write_text(b64(bytes(32)))
        with pytest.raises(keys.CannotSign, match=r"is another\. Copy the file"):
            sealing.seal()
        file.unlink()
        with pytest.raises(keys.CannotSign, match="has no signing key"):
            keys.signer()
        assert not file.exists()

    @pytest.mark.parametrize("text", ["secret words", b64(bytes(31)), "é"])
    def test_a_malformed_one_pins_nothing_and_is_not_repeated(self, settings, text):
        settings.AGENTPAUSE_SIGNING_KEY = text
        with pytest.raises(keys.CannotSign, match="32 bytes in base64") as refusal:
            keys.signer()
        assert (keys.pinned(), text in str(refusal.value)) == (None, False)
