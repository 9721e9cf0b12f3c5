"""Whatever is done to the evidence, the verifier gives a `Fault`, or passes what says the same as the original."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit import export, keys, sealing
from audit.verifier import kept
from audit.verifier.faults import Fault
from audit.verifier.keyring import Keyring
from audit.verifier.notes import Key
from tests.audit.kit import append, erase, parsed, resigned, verify
from tests.support.fuzzing import edited, edits, seeded

pytestmark = [pytest.mark.one_database, pytest.mark.slow]

WORDS = [*'[]{}:,"\\\n\r +=—0\x00\x85\u2028\ufeff', "null", "true", "1e9", "\\ud800", "9" * 30]
values = st.recursive(
    st.sampled_from(
        [None, True, 0, 1, -1, 1.0, 2**64, 10**400, "", "run:a", "run.erased", "legal_hold.placed", "\ud800"]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["kind", "name", "3"]), inner),
    max_leaves=3,
)


@pytest.fixture
def note(db):
    for stream in "aba":
        append(f"run:{stream}")
    early = sealing.seal().text
    erase("run:b")
    append("run:a", data={"text": "Größe 😀"})
    return early


@pytest.fixture(params=["export", "receipt"])
def evidence(request, note):
    return b"".join(export.log() if request.param == "export" else export.receipt("run:a"))


def verifies(directory, content):
    try:
        return verify(directory, content).startswith("OK.")
    except Fault:
        return False


@seeded(200)
@given(edits(*WORDS))
def test_changed_bytes_never_verify(tmp_path, evidence, changes):
    changed = edited(evidence, changes)
    if verifies(tmp_path, changed):
        assert parsed(line for line in changed.splitlines() if line.decode().strip()) == parsed(evidence.splitlines())


@seeded(80)
@given(st.integers(0, 99), st.integers(0, 99), values)
def test_a_changed_member_never_verifies(tmp_path, evidence, row, column, value):
    lines = parsed(evidence.splitlines())
    line = lines[row % len(lines)]
    name = list(line)[column % len(line)]
    same, line[name] = json.dumps(line[name]) == json.dumps(value), value
    # Proofs for checkpoints that were not given are not read.
    unread = name == "consistency" and isinstance(value, dict)
    assert verifies(tmp_path, lines) == (same or unread)


@seeded(80)
@given(st.integers(0, 99), st.integers(0, 99), values)
def test_an_entry_that_the_keys_holder_made_up_raises_nothing_but_a_fault(tmp_path, note, row, column, value):
    lines = parsed(export.log())[:-1]
    lines = lines[: row % len(lines) + 1]
    entry = json.loads(lines[-1]["entry"])
    name = list(entry)[column % len(entry)]
    same, entry[name] = json.dumps(entry[name]) == json.dumps(value), value
    lines[-1]["entry"] = json.dumps(entry)
    assert not verifies(tmp_path, resigned(lines)) or same or name in ("stream", "type", "actor")


@seeded(300)
@given(edits(*WORDS))
def test_a_changed_note_opens_only_to_what_was_signed(tmp_path, note, changes):
    key, changed = Key(keys.pinned()), edited(note.encode(), changes)
    signed = key.open(note)
    with suppress(Fault):
        assert key.open(changed.decode(errors="surrogateescape")) == signed
        assert changed.startswith(note.partition("—")[0].encode())
    (tmp_path / "kept").write_bytes(changed)
    with suppress(Fault):
        assert kept.checkpoints(str(tmp_path / "kept"), Keyring(key)) == [signed]


@seeded(300)
@given(edits(*WORDS))
def test_a_changed_key_is_refused(note, changes):
    changed = edited(keys.pinned().encode(), changes).decode(errors="surrogateescape")
    with suppress(Fault):
        assert Key(changed).open(note)
        assert changed.lower() == keys.pinned().lower()
