import base64
import stat

import pytest
from django.core.management import CommandError

from approvals import tasks
from audit import export, keys, sealing, tree, vault
from audit.models import Entry, Handover
from audit.verifier.faults import Fault
from tests.approvals.commands.auditing.kit import Pack
from tests.audit.kit import b64, naive_root, parsed, tampered, verify
from tests.support.operator import apply, command


@pytest.fixture(autouse=True)
def file(team, settings, tmp_path):
    """A home of the test's own, with the key that the others use."""
    text = keys.as_text([keys.signer()])
    settings.AGENTPAUSE_HOME = tmp_path / "home"
    settings.AGENTPAUSE_HOME.mkdir()
    (file := tmp_path / "home" / "signing-key").write_text(text)
    return file


def signed_by(key, lines, **more):
    """What a thief could make with the key."""
    entries = [line for line in lines if "entry" in line]
    return [
        *entries,
        {"checkpoint": key.checkpoint(len(entries), naive_root([e["entry"].encode() for e in entries])), **more},
    ]


def test_the_first_key_verifies_everything_and_the_node_needs_nothing_new(team, file, tmp_path, mailoutbox):
    apply("audit: {notify: [{email: vault@example.com}]}")
    first, held, run = command("audit", "key").strip(), file.read_text(), team.agent.open()
    secret, digest, kept = vault.encrypt("kept"), keys.keyed_digest("x"), command("audit", "checkpoint")
    before = command("audit", "export").encode()
    for _ in range(2):
        assert "Every node follows" in command("audit", "rotate-key", "--reason", "Yearly")
        tasks.seal()
        tasks.deliver()
    keys._digest_key.cache_clear()
    assert (vault.decrypt(secret), keys.keyed_digest("x"), file.read_text()) == ("kept", digest, held)
    assert len({first, keys.pinned(), keys.all_pinned()[1]}) == 3
    assert keys.signer().secret not in str(list(Handover.objects.values()))
    assert [first in mail.body for mail in mailoutbox] == [True, True]
    kept += "".join(mail.body for mail in mailoutbox)

    for key in (first, keys.pinned(), command("audit", "key")):
        assert "checkpoint of" in verify(tmp_path, command("audit", "export").encode(), key, kept)
        assert verify(tmp_path, command("audit", "receipt", run.id).encode(), key).count("handed over") == 2
        assert command("audit", "verify", "--key", key, "--checkpoint", str(tmp_path / "kept")).startswith("OK.")
    assert verify(tmp_path, export.log(payloads=False), first, without_payloads=True).startswith("OK.")
    assert verify(tmp_path, before, command("audit", "key")).startswith("OK.")
    pack = Pack(tmp_path)
    assert [row["reason"] for row in pack.rows("changes") if row["kind"] == "key"] == ["Yearly"] * 2
    assert pack.verify(first).startswith("OK.")


@pytest.mark.one_database
def test_only_a_key_that_the_old_one_vouched_for_is_taken(tmp_path):
    old, stranger = keys.signer(), keys.new()
    command("audit", "rotate-key")
    lines, [handover] = parsed(export.log()), keys.handovers()
    root = handover.split()[5]
    for changed, said in [
        (signed_by(keys.signer(), lines), "is of the log"),
        (signed_by(stranger, lines, handovers=[handover]), "is of the log"),
        (
            signed_by(stranger, lines, handovers=[handover.replace(keys.pinned(), stranger.verifier_key)]),
            "did not sign",
        ),
        (
            signed_by(stranger, lines, handovers=[keys.new().hand_over(stranger, 1, root, leaked=False).text]),
            "not among",
        ),
        (signed_by(old, lines, handovers=[handover]), "which was retired after"),
        (signed_by(old, lines, handovers=["handover"]), "is not a handover"),
    ]:
        with pytest.raises(Fault, match=said):
            verify(tmp_path, changed, old.verifier_key)
    for statement in (
        "DELETE FROM audit_handover",
        "UPDATE audit_handover SET text = replace(text, 'rotated', 'leaked')",
    ):
        with tampered(statement), pytest.raises(CommandError, match=r"pins the key|has been changed"):
            command("audit", "verify")


def test_what_a_leaked_key_signs_is_refused(team, file, tmp_path):
    stolen, digest = keys.signer(), keys.keyed_digest("x")
    sound = parsed(export.log())
    (tmp_path / "sound").write_text(sound[-1]["checkpoint"])
    team.agent.open()
    doubtful = command("audit", "checkpoint")
    assert "first 6 entries only" in command("audit", "rotate-key", "--leaked-after", str(tmp_path / "sound"))
    keys._digest_key.cache_clear()
    assert (keys.keyed_digest("x"), Handover.objects.get().secret) == (digest, "")
    assert (len(file.read_text().split()), stat.S_IMODE(file.stat().st_mode)) == (2, 0o600)
    assert Entry.objects.get(type="log.key_rotated").data["leaked_after"] == 6

    key, lines, thiefs = command("audit", "key"), parsed(export.log()), keys.new()
    assert "was declared leaked after 6" in verify(tmp_path, lines, stolen.verifier_key, sound[-1]["checkpoint"])
    assert verify(tmp_path, sound, key).startswith("OK.")
    assert command("audit", "verify").startswith("OK.")
    fork = stolen.hand_over(thiefs, 6, b64(tree.Edge(6).root), leaked=False).text
    for forged, said in [
        (signed_by(stolen, lines), "declared leaked after the checkpoint of 6"),
        (signed_by(stolen, lines[:4]), "can sign a shorter log too"),
        (signed_by(thiefs, lines, handovers=[fork]), "made with a stolen key"),
    ]:
        with pytest.raises(Fault, match=said):
            verify(tmp_path, forged, key)
        with pytest.raises(Fault):  # the first key will do, with a checkpoint from after the leak
            verify(tmp_path, forged, stolen.verifier_key, lines[-1]["checkpoint"])
    with pytest.raises(Fault, match="declared leaked"):
        verify(tmp_path, lines, stolen.verifier_key, doubtful)
    with pytest.raises(Fault, match="damaged or cut short"):
        verify(tmp_path, lines, key[:-20])


def test_after_a_leak_a_node_signs_only_once_it_has_the_new_key(file):
    old = file.read_text()
    command("audit", "rotate-key")
    command("audit", "rotate-key", "--leaked-after", "0")
    command("audit", "rotate-key")
    both = file.read_text()
    for text, said in ((old, "was replaced by .* Copy the file"), (both.split()[1], "is another")):
        file.write_text(text)
        with pytest.raises(keys.CannotSign, match=said):
            sealing.seal()
    file.write_bytes(b"\xef\xbb\xbf" + both.replace("\n", " \r\n").encode())
    assert command("audit", "checkpoint").startswith(keys.pinned().partition("+")[0])


def test_a_supplied_key_is_followed_by_one_that_is_supplied_too(file, settings):
    settings.AGENTPAUSE_SIGNING_KEY = file.read_text()
    with pytest.raises(CommandError, match="add a space and a new key"):
        command("audit", "rotate-key", "--leaked-after", "1")
    settings.AGENTPAUSE_SIGNING_KEY += " " + base64.b64encode(bytes(32)).decode()
    assert keys.signer().verifier_key == keys.first()
    command("audit", "rotate-key", "--leaked-after", "1")
    assert keys.signer().verifier_key == keys.Signer(bytes(32)).verifier_key


def test_a_leak_from_a_checkpoint_that_is_not_this_logs_changes_nothing(file, tmp_path):
    (tmp_path / "forged").write_text(keys.signer().checkpoint(3, bytes(32)))
    for given, said in (("999", "has only"), (str(tmp_path / "forged"), "does not extend"), ("soon", "Cannot read")):
        with pytest.raises(CommandError, match=said):
            command("audit", "rotate-key", "--leaked-after", given)
    assert (len(keys.all_pinned()), len(file.read_text().split())) == (1, 1)
