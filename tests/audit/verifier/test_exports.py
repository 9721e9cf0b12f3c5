"""Exports, checked as an auditor checks them."""

import ast
import json
import random
import sys
import tracemalloc
from contextlib import closing

import pytest
from django.utils import timezone

from audit import export, keys
from audit.format import Actor, Draft, entry_text, leaf_hash
from audit.verifier import heads
from audit.verifier.chains import Chains
from audit.verifier.faults import Fault
from tests.audit.kit import AWKWARD, append, b64, edit, parsed, resigned, verify
from tests.support.portal import ROOT

pytestmark = pytest.mark.one_database


def swap(lines, first, second):
    lines[first], lines[second] = {**lines[second], "index": first}, {**lines[first], "index": second}


def remove_and_renumber(lines, index):
    del lines[index]
    for line in lines[index:-1]:
        line["index"] -= 1


def test_it_stands_apart_from_the_writer():
    for path in (ROOT / "audit" / "verifier").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            imported = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else imported:
                outside = name.partition(".")[0] in {*sys.stdlib_module_names, "cryptography", "rfc3161_client"}
                assert outside or name.startswith("audit.verifier"), f"{path.name} imports {name}"


def test_an_export_verifies_and_extends_each_checkpoint(tmp_path, early, lines):
    assert [list(line) for line in lines] == [["index", "entry", "payload"]] * 6 + [["checkpoint"]]
    assert json.loads(lines[3]["payload"])["data"] == AWKWARD
    assert "holds the 6 entries" in verify(tmp_path, lines)
    assert "checkpoint of 6 entries, and 1 more" in verify(tmp_path, lines, kept=early + lines[-1]["checkpoint"])


@pytest.mark.parametrize(
    ("tamper", "named"),
    [
        (
            lambda x: edit(x, 2, "payload", '"amount":2', '"amount":9'),
            r"Entry 2 \(line 3\) has a payload that does not",
        ),
        (lambda x: edit(x, 1, "entry", '"bot"', '"other"'), r"Entry 1 \(line 2\) does not have the hash"),
        (lambda x: edit(x, 4, "entry", '"bot"', '"other"'), "do not have the root"),
        (lambda x: x[2].update(payload=None), r"Entry 2 \(line 3\) has no payload"),
        (lambda x: x.pop(2), r"Entry 2 \(line 3\) is missing"),
        (lambda x: x.pop(5), r"Entry 5 \(line 6\) is missing"),
        (lambda x: x.insert(2, x[1]), r"Entry 2 \(line 3\) is missing or out of place"),
        (lambda x: remove_and_renumber(x, 1), r"Entry 2 \(line 3\) is number 2"),
        (lambda x: swap(x, 0, 2), r"Entry 0 \(line 1\) is number 2"),
        (lambda x: swap(x, 0, 1), "do not have the root"),
        (lambda x: x.pop(), "Line 7 is missing"),
        (lambda x: x.clear(), "Line 1 is missing"),
        (lambda x: x.append(x[0]), "Line 8 follows the checkpoint"),
        (lambda x: x[1].update(note="approved"), "Line 2 is not an entry"),
        (lambda x: x[1].update(index=True), "Line 2 is not an entry"),
        (lambda x: x[1].update(index=1.0), "Line 2 is not an entry"),
        (lambda x: x[6].update(note="approved"), "Line 7 must hold"),
        (lambda x: edit(x, 6, "checkpoint", "\n6\n", "\n5\n"), "signature does not match"),
        (lambda x: x[6].update(checkpoint=x[6]["checkpoint"].partition("—")[0]), "not a signed note"),
        (lambda x: x.insert(1, b'{"index": 1, "index": 1}\n'), 'Line 2 has the member "index" twice'),
        (lambda x: x.insert(1, b"\n"), "Line 2 is not JSON"),
        (lambda x: x.insert(1, b'{"entry": "\xff"}\n'), "Line 2 is not valid Unicode"),
        (lambda x: x.insert(1, b"[" * 100_000 + b"\n"), "Line 2 is nested too deeply"),
        (lambda x: edit(x, 4, "entry", "bot", "\ud800"), "Entry 4 .* not valid Unicode"),
    ],
)
def test_damage_is_named(tmp_path, lines, tamper, named):
    tamper(lines)
    with pytest.raises(Fault, match=named):
        verify(tmp_path, lines)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"v":1', '"v":2', "has the version 2"),
        ('"v":1', '"v":1,"type":"run.erased"', 'has the member "type" twice'),
        ('"seq":1', '"seq":true', "has no valid seq"),
        ('"prev":null', '"prev":"00"', "is the first of its stream"),
        ('"agent"', '"ghost"', "has no valid actor"),
        ('"time":"', '"time":"about ', "has no valid time"),
    ],
)
def test_a_signature_does_not_excuse_a_malformed_entry(tmp_path, lines, old, new, named):
    edit(lines, 4, "entry", old, new)
    with pytest.raises(Fault, match=f"Entry 4 .* {named}"):
        verify(tmp_path, resigned(lines))


def test_an_entry_after_an_erasure_is_refused(tmp_path, lines):
    append("run:a", "run.erased")
    lines = parsed(export.log())
    draft = Draft("run:a", 5, timezone.now(), "run.found", Actor("agent", "bot"), None)
    late = {"entry": entry_text(draft, leaf_hash(lines[6]["entry"]), ""), "payload": None}
    with pytest.raises(Fault, match=r"Entry 7 .* follows the erasure"):
        verify(tmp_path, resigned([*lines, late]))


def test_entries_beyond_the_checkpoint_are_not_signed(tmp_path, early, lines):
    with pytest.raises(Fault, match=r"Entry 3 .* is not signed"):
        verify(tmp_path, [*lines[:-1], {"checkpoint": early}])


def test_only_a_kept_checkpoint_shows_a_rollback_or_a_rewrite_by_the_keys_holder(tmp_path, early, lines):
    kept = lines[-1]["checkpoint"]
    rolled_back = [*lines[:3], {"checkpoint": early}]
    swap(lines, 0, 1)
    for log, named in ((rolled_back, r"Entry 3 is missing.* rolled back"), (resigned(lines), "was rewritten")):
        assert "No kept checkpoint" in verify(tmp_path, log)
        with pytest.raises(Fault, match=named):
            verify(tmp_path, log, kept=kept)


def test_a_wrong_key_is_refused(tmp_path, lines):
    other, impostor = keys.Signer(bytes(32)), keys.Signer(bytes(32))
    impostor.origin = keys.signer().origin
    for key, named in (
        (other.verifier_key, "but the key is for"),
        (keys.pinned()[:-4] + "AAAA", "key is damaged"),
        ("nonsense", "--key takes"),
    ):
        with pytest.raises(Fault, match=named):
            verify(tmp_path, lines, key)
    with pytest.raises(Fault, match="not signed by this key"):
        verify(tmp_path, lines, kept=impostor.checkpoint(0, bytes(32)))


def test_a_witness_may_add_its_signature(tmp_path, lines):
    lines[-1]["checkpoint"] += f"— witness.example {b64(bytes(76))}\n— other.example {b64(bytes(68))}\n"
    assert verify(tmp_path, lines, kept=lines[-1]["checkpoint"]).startswith("OK")


def test_payloads_may_be_left_out_only_on_both_sides(tmp_path, lines):
    for bare in (list(export.log(payloads=False)), list(export.receipt("run:a", payloads=False))):
        assert b"amount" not in b"".join(bare)
        assert "left out" in verify(tmp_path, bare, without_payloads=True)
        with pytest.raises(Fault, match=r"Entry 0 .*has no payload"):
            verify(tmp_path, bare)


def test_the_flag_does_not_excuse_one_blanked_payload(tmp_path, lines):
    for whole in (lines, parsed(export.receipt("run:a"))):
        whole[2]["payload"] = None
        with pytest.raises(Fault, match=r"Entry 2 .*not made with --without-payloads"):
            verify(tmp_path, whole, without_payloads=True)


def test_only_a_receipt_may_withhold_what_tells_of_other_runs(tmp_path, lines):
    append("run:a", "step.counted")
    assert "1 payloads were withheld" in verify(tmp_path, export.receipt("run:a"))
    whole, receipt = parsed(export.log()), parsed(export.receipt("run:a"))
    whole[6]["payload"] = receipt[2]["payload"] = None
    for blanked, named in ((whole, "Entry 6"), (receipt, "Entry 2")):
        with pytest.raises(Fault, match=f"{named} .*has no payload"):
            verify(tmp_path, blanked)


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8", ""), *((f"utf-{e}", "\ufeff") for e in (8, "16-le", "16-be"))]
)
def test_files_saved_again_on_windows_still_verify(tmp_path, early, lines, encoding, mark):
    def saved(text):
        return (mark + text.replace("\n", "\r\n")).encode(encoding)

    (tmp_path / "key").write_bytes(saved(f"{keys.pinned()}\n"))
    through_a_code_page = early.encode().decode("cp437")
    for content in (export.log(), export.receipt("run:b", extending=[3])):
        text = b"".join(content).decode() + "\n"
        assert "of 3 entries" in verify(tmp_path, saved(text), str(tmp_path / "key"), saved(through_a_code_page))


@pytest.mark.parametrize("seed", range(3))
def test_no_changed_byte_passes_or_raises_anything_but_a_fault(tmp_path, early, seed):
    chance = random.Random(seed)
    for whole in (b"".join(export.log()), b"".join(export.receipt("run:a"))):
        for _ in range(150):
            place = chance.randrange(len(whole) - 1)
            rest = chance.choice([chance.randbytes(1) + whole[place + 1 :], whole[place + 1 :], b""])
            try:
                verify(tmp_path, whole[:place] + rest)
            except Fault:
                continue
            assert parsed((whole[:place] + rest).splitlines()) == parsed(whole.splitlines())


def test_memory_does_not_grow_with_the_number_of_streams(monkeypatch):
    monkeypatch.setattr(heads, "_IN_MEMORY", 50)
    with closing(Chains(without_payloads=True)) as chains:

        def add(number, seq=1, prev=None):
            draft = Draft(f"run:{number}", seq, timezone.now(), "run.opened", Actor("agent", "bot"), None)
            return chains.add(number, entry_text(draft, prev, ""), None)[1].hex()

        first = add(0)
        tracemalloc.start()
        for number in range(1, 3000):
            add(number)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 200_000
        add(0, 2, first)
        with pytest.raises(Fault, match="Entry 1 does not have the hash"):
            add(1, 2, first)
