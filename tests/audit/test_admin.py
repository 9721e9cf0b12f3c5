import pytest

from audit.models import Entry
from tests.approvals.admin.visitor import Visitor


@pytest.fixture
def paused(team):
    run = team.agent.open()
    team.owner.control(run, "pause", reason="Looks <b>odd</b>\u202e")
    return Entry.objects.get(stream=f"run:{run.id}", type="pause.requested")


@pytest.mark.parametrize("who", ["auditor", "admin"])
def test_the_journal_is_read_as_sentences_and_raw_entries(team, paused, who):
    reader = Visitor(team.name(who))
    text = reader.get("audit/entry/").text
    assert f"{team.name('owner')} asked this run to pause. Reason: Looks <b>odd</b>U+202E" in text
    filtered = reader.get("audit/entry/", type="run.opened").text
    assert ("opened the run" in filtered, "to pause" in filtered, "Show all" in filtered) == (True, False, True)
    assert r'"reason": "Looks <b>odd</b>\u202e"' in reader.get(f"audit/entry/{paused.pk}/change/").text


def test_nobody_else_reads_it(team, paused):
    for path in ("audit/entry/", f"audit/entry/{paused.pk}/change/"):
        assert Visitor(team.name("owner")).get(path).status == 403
        assert Visitor().get(path).path == "login/"


def test_not_even_an_administrator_changes_it(team, paused):
    admin, before = Visitor(team.name("admin")), list(Entry.objects.order_by("pk").values_list())
    assert admin.post(f"audit/entry/{paused.pk}/change/", text="{}").status == 403
    assert admin.post(f"audit/entry/{paused.pk}/delete/", post="yes").status == 404
    assert admin.post("audit/entry/add/").status == 404
    admin.post("audit/entry/", action="delete_selected", _selected_action=paused.pk, post="yes")
    assert list(Entry.objects.order_by("pk").values_list()) == before


@pytest.mark.parametrize("query", [{"stream": "\x00"}, {"payload__text__regex": "("}])
def test_a_filter_that_is_not_offered_is_refused(team, query):
    assert Visitor(team.name("auditor")).get("audit/entry/", **query).status == 400
