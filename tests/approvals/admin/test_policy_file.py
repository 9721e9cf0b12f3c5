import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from approvals.notify import destinations
from audit.models import Entry
from tests.support.team import REFUND

pytestmark = pytest.mark.one_database


def draft(team, more=""):
    return (
        f"\nagents:\n  - name: {team.name('bot')}\n    owner: {team.name('owner')}\n    tools: ['*']\n"
        f"    policy: {{default: deny}}\n{more}"
    )


@pytest.mark.parametrize("encoding", [None, "utf-8-sig", "utf-16"])
def test_a_draft_is_replayed_and_nothing_is_saved(team, visit, ledger, encoding):
    run = team.agent.open()
    run.act(ledger, "lookup_order")
    run.ask("refund", REFUND)
    form, entries = visit("auditor").get("policy/test/"), Entry.objects.count()
    text = draft(team).replace("\n", "\r\n")
    page = form.send(file=SimpleUploadedFile("a.yaml", text.encode(encoding))) if encoding else form.send(text=text)
    assert all(words in page.text for words in ("2 of 2 steps", "from allow to deny", "removed large refund"))
    assert f"runs/{run.id}/" in page.links
    assert Entry.objects.count() == entries


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ("    tols: []", 'line 7: agents[0]: Unknown key "tols"'),
        ("    backups: [nobody]", "line 7: agents[0].backups: There is no person named nobody."),
        ("people: " + "[" * 100 + "]" * 100, "line 7: This is nested too deeply"),
    ],
    ids=["key", "person", "depth"],
)
def test_a_mistake_names_its_line_and_the_text_is_kept(team, visit, more, problem):
    page = visit("admin").get("policy/test/").send(text=draft(team, more))
    assert problem in page.text
    assert page.form()["text"] == draft(team, more).replace("\n", "\r\n")


def test_a_draft_reads_no_variable_and_makes_no_destination(team, visit, monkeypatch):
    monkeypatch.setenv("DRAFT_SET", "kept-secret@example.com")
    monkeypatch.setattr(destinations, "make", lambda *args, **options: pytest.fail("A destination was made."))
    form = visit("admin").get("policy/test/")
    more = "    notify: &to [{email: $NAME}]\npeople: [{username: new, <<: {NOTIFY: *to}}]\naudit: {notify: *to}"
    there, absent = (form.send(text=draft(team, more.replace("NAME", name))) for name in ("DRAFT_SET", "DRAFT_UNSET"))
    assert all("removed large refund" in page.text and "kept-secret" not in page.html for page in (there, absent))


def test_it_is_for_those_who_read_everything(team, visit):
    assert visit("owner").post("policy/test/", text=draft(team), since="1d").status == 403


def test_the_draft_starts_as_the_present_configuration(team, visit):
    team.configure(notify=[{"apprise": "slack://T1234567/B1234567/abcdefghijkl"}])
    form = visit("auditor").get("policy/test/")
    assert ("large refund" in form.form()["text"], "abcdefghijkl" in form.html) == (True, False)
    assert 'id="outcome"' in form.send().html
