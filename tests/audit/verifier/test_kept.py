"""Checkpoints that were kept elsewhere, in the forms in which people keep them."""

import json
from email import message_from_string, policy
from email.message import EmailMessage
from itertools import product

import pytest

from audit.verifier.faults import Fault
from tests.audit.kit import verify

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    "pasted",
    [
        lambda note: "On Monday you wrote:\n" + "".join(f"> {line}\n" for line in note.splitlines()),
        lambda note: "".join(f"    {line}\n" for line in note.splitlines()),
        lambda note: f"```{' '.join(note.split())}```",
        lambda note: note.replace("\n", "<br/>").replace(" ", "&nbsp;"),
        lambda note: f"{note[:-20]}<wbr>{note[-20:]}",
        lambda note: json.dumps({"data": {"checkpoint": note}}).replace("/", "\\/"),
    ],
)
def test_a_checkpoint_is_found_in_what_was_pasted(tmp_path, early, lines, pasted):
    assert "of 3 entries" in verify(tmp_path, lines, kept=pasted(early))


def mailed(note, how):
    message = EmailMessage()
    message["Subject"] = "A checkpoint"
    if how == "attached":
        message.set_content("See the file.")
        message.add_attachment(note.encode("utf-16"), "application", "octet-stream")
    elif how == "forwarded":
        message.add_attachment(message_from_string(mailed(note, "base64"), policy=policy.default))
    else:
        message.set_content(f"Keep this.\n--------\n\n{note}", cte="quoted-printable" if how == "multipart" else how)
    if how == "multipart":
        message.add_alternative(f"<pre>{note}</pre>", "html", cte="8bit")
    return message.as_bytes().decode()


ENVELOPE = "From portal@example.com Fri Jan  1 00:00:00 2027\n"
PAIRS = list(product(("8bit", "base64", "quoted-printable", "multipart", "attached", "forwarded"), repeat=2))


def test_every_message_of_a_mailbox_is_read(tmp_path, early, lines):
    for first, second in PAIRS:
        kept = f"{ENVELOPE}{mailed(early, first)}{ENVELOPE}{mailed(lines[-1]['checkpoint'], second)}"
        assert "of 6 entries, and 1 more" in verify(tmp_path, lines, kept=kept), (first, second)


def test_of_emails_that_were_only_joined_none_is_passed_over(tmp_path, early, lines):
    firsts = {way: mailed(early, way) for way, _ in PAIRS} | {"json": json.dumps({"checkpoint": early}) + "\n"}
    for first, second in [*PAIRS, ("json", "base64")]:
        try:
            said = verify(tmp_path, lines, kept=firsts[first] + mailed(lines[-1]["checkpoint"], second))
        except Fault as fault:
            said = str(fault)
        assert "of 6 entries, and 1 more" in said or "is damaged" in said, (first, second)


def test_a_kept_file_without_whole_checkpoints_is_refused(tmp_path, early, lines):
    root = early.splitlines()[2]
    for kept, named in (
        ("", "holds no checkpoint"),
        (early + early[:-20], "has lost its signature"),
        (early + early.replace(root, root[:9]), "cut short"),
        (early + early.partition(root[30:])[0], "cut short"),
        (early + early.splitlines()[-1], "cut short"),
        (early + mailed(early, "base64").rstrip("=\n")[:-30], "cut short|lost its signature"),
    ):
        with pytest.raises(Fault, match=named):
            verify(tmp_path, lines, kept=kept)
