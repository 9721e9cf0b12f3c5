"""The database, checked after its owner has been at it."""

import pytest

from audit import inspection, keys, rows, sealing
from audit.verifier.faults import Fault
from audit.verifier.notes import Key
from tests.audit.kit import append, at, erase, tampered

UNSEALED = "(SELECT min(entry_id) FROM audit_unsealed)"


@pytest.fixture(autouse=True)
def kept(db, monkeypatch):
    """Six sealed entries under two checkpoints, then two that wait."""
    monkeypatch.setattr(rows, "BATCH", 3)
    for streams in ("aba", "bca"):
        for stream in streams:
            append(f"run:{stream}")
        note = sealing.seal().text
    append("run:a")
    append("run:a")
    return Key(keys.pinned()).open(note)


def check(*kept, **options):
    return inspection.check(inspection.trusted_key(), kept, **options)


def test_a_sound_log_passes(kept):
    assert check(kept) == (6, 2, [])


def test_what_is_written_sealed_and_erased_meanwhile_is_no_alarm():
    def meanwhile(what, count):
        if count == 1:
            erase("run:a")
            sealing.seal()
            append("run:b")

    assert check(progress=meanwhile)[:2] == (6, 5)


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        (f"UPDATE audit_entry SET text = replace(text, 'bot', 'other') WHERE id = {at(4)}", "Entry 4 .* was sealed"),
        (f"UPDATE audit_entry SET actor_name = 'other' WHERE id = {at(4)}", "Entry 4 .* actor_name column"),
        (f"UPDATE audit_entry SET time = '2020-01-01 00:00:00' WHERE id = {at(1)}", "Entry 1 .* time column"),
        (f"UPDATE audit_payload SET text = '{{}}' WHERE entry_id = {at(2)}", "Entry 2 has a payload that"),
        (f"DELETE FROM audit_payload WHERE entry_id = {at(2)}", "Entry 2 has no payload"),
        (f"DELETE FROM audit_entry WHERE id = {at(4)}", "Entry 4 was sealed, and is missing"),
        (f"DELETE FROM audit_entry WHERE id = {at(5)}", "Entry 5 was sealed, and is missing"),
        ('DELETE FROM audit_position WHERE "index" = 0', "Entry 0 was sealed, and is missing"),
        ("DELETE FROM audit_node WHERE id = 6", "Entry 3 .* nodes that are stored above it"),
        ("DELETE FROM audit_checkpoint WHERE size = 6", "Entry 3 is in the tree, but no checkpoint"),
        ("UPDATE audit_checkpoint SET size = 2 WHERE size = 3", "Entries 0 to 1 are not those"),
        ("UPDATE audit_checkpoint SET text = 'x' WHERE size = 3", "checkpoint of 3 entries is not a signed note"),
        (f"UPDATE audit_identity SET verifier_key = '{keys.Signer(bytes(32)).verifier_key}'", "pins the key"),
        (f"DELETE FROM audit_entry WHERE id = {UNSEALED}", "unsealed entry .* number 5 is number 5"),
        (f"UPDATE audit_entry SET text = replace(text, '\"v\"', ' \"v\"') WHERE id = {UNSEALED}", "does not link"),
        (f"DELETE FROM audit_payload WHERE entry_id = {UNSEALED}", "Entry 6 has no payload"),
        ("DELETE FROM audit_unsealed", "would never reach the log"),
    ],
)
def test_damage_is_named(statement, named):
    with tampered(statement), pytest.raises(Fault, match=named):
        check()


def test_a_tidy_rollback_shows_only_against_a_kept_checkpoint(kept):
    rollback = [
        f"DELETE FROM audit_payload WHERE entry_id > {at(2)}",
        f"DELETE FROM audit_entry WHERE id > {at(2)}",
        'DELETE FROM audit_position WHERE "index" > 2',
        "DELETE FROM audit_node WHERE id > 3",
        "DELETE FROM audit_checkpoint WHERE size > 3",
        "DELETE FROM audit_unsealed",
    ]
    with tampered(*rollback):
        assert check() == (3, 0, [])
        with pytest.raises(Fault, match=r"Entry 3 is missing.* rolled back"):
            check(kept)
        for _ in range(4):
            append("run:d")
        sealing.seal()
        with pytest.raises(Fault, match="was rewritten"):
            check(kept)
