import pytest
from django.utils import timezone

from approvals.admin import run_page as run_view
from tests.support.team import REFUND

EVENTS = {"wake": "sleep.ended", "signal": "signal.received", "extend": "budget.extended"}


@pytest.fixture
def asleep(team):
    team.set_person("contact", roles=[])
    team.set_person("delegate", roles=[])
    run = team.agent.open()
    promised = [{"what": "Ring the customer", "delegate": team.name("delegate")}]
    run.sleep(team.name("contact"), signal="replied", notes="Quote 7 is the cheapest", obligations=promised)
    return run


def budget(run):
    balance = run.agent.get(f"/runs/{run.id}/budget")
    return balance["count"]["left"], balance["seconds"]["left"]


def test_the_run_page_says_why_it_sleeps_and_what_is_left(team, visit, asleep):
    text = visit("auditor").run(asleep).text
    for words in (
        "is asleep on purpose, until",
        "Waiting for the supplier",
        "Resumes whenThey reply",
        "Signalreplied",
        "Consequential",
        f"Safety contact{team.name('contact')}",
        "Quote 7 is the cheapest",
        f"Delegated to {team.name('delegate')}",
        "9 sleeps left",
        "6 days 23 hours left",
        "the run's own",
    ):
        assert words in text
    team.configure(dormancy={"max_count": 3, "max_total": "2h", "per": "1d"})
    assert f"Shared by all runs of {team.agent.name}, over any 1 day" in visit("owner").run(asleep).text
    assert "share 3 sleeps and 2 hours asleep in any 1 day" in visit("owner").get(f"agents/{team.agent.name}/").text


def test_waiting_dormant_and_lost_are_told_apart(team, visit, asleep, clock):
    waiting, lost = team.agent.open(), team.agent.open()
    waiting.ask("refund", REFUND)
    lost.sleep(team.name("contact"), heartbeat_seconds=10)
    clock(60)
    owner = visit("owner")
    for run, query, state in (
        (waiting, {"status": "waiting"}, "waiting"),
        (asleep, {"status": "dormant"}, "dormant"),
        (lost, {"liveness": "lost"}, "lost"),
    ):
        page = owner.get("runs/", **query)
        assert [link for link in page.links if link.startswith("runs/") and link != "runs/"] == [f"runs/{run.id}/"]
        assert [s for s in ("waiting", "dormant", "lost") if f"pill is-{s}" in page.html] == [state]
    page = owner.run(lost)
    assert ("taken to be lost" in page.text, "on purpose" in page.text) == (True, False)


@pytest.mark.parametrize("verb", EVENTS)
def test_each_control_is_offered_to_exactly_those_who_may_use_it(team, visit, asleep, verb):
    typed, before = {"reason": "My reason", "count": "1"}, asleep.types()
    for who in ("contact", "delegate", "admin", "auditor"):
        allowed = (who, verb) == ("contact", "wake")
        assert (f"runs/{asleep.id}/{verb}/" in visit(who).run(asleep).links) == allowed
        assert allowed or visit(who).run(asleep, f"{verb}/").send(**typed).status == 403
    assert (visit("outsider").run(asleep, f"{verb}/").status, asleep.types()) == (404, before)

    who = "contact" if verb == "wake" else "backup"
    visit(who).run(asleep, f"{verb}/").send(**typed)
    entry = asleep.journal()[len(before)]
    assert (entry["type"], entry["actor"]["name"]) == (EVENTS[verb], team.name(who))
    assert entry["data"]["reason"] == "My reason"


def test_an_old_wake_form_does_not_end_a_later_sleep(team, visit, asleep):
    form = visit("owner").run(asleep, "wake/")
    assert "Past sleeps" in form.send(reason="Needed").text
    asleep.sleep(team.name("contact"), "second")
    assert ("The sleep that you saw is over" in form.send(reason="Needed").text, asleep.status) == (True, "dormant")


def test_a_sleep_that_begins_while_the_page_is_built_is_left_for_the_next_refresh(team, visit, monkeypatch):
    run, read_run = team.agent.open(), run_view.read_run

    def read_then_sleep(*arguments):
        read = read_run(*arguments)
        run.sleep(team.name("backup"))
        return read

    monkeypatch.setattr(run_view, "read_run", read_then_sleep)
    page = visit("owner").run(run)
    assert (page.status, "Past sleeps" in page.text, run.status) == (200, False, "dormant")


def test_a_signal_wakes_with_its_data_or_is_kept(team, visit, asleep):
    assert "It is kept" in visit("owner").run(asleep, "signal/").send(reason="Heard", name="other").text
    form = visit("owner").run(asleep, "signal/")
    assert ("This is not JSON" in form.send(reason="Heard", data="{").text, asleep.status) == (True, "dormant")
    for _ in range(2):
        form.send(reason="Heard", data='{"eta": 5}')
    assert asleep.sleep(team.name("contact"))["data"] == {"eta": 5}
    assert asleep.types().count("signal.received") == 2


def test_a_spent_budget_leads_to_one_extension_and_a_resume(team, visit):
    team.configure(dormancy={"max_count": 1, "max_total": "30m"})
    run, owner = team.agent.open(), visit("owner")
    assert run.sleep(team.name("backup"))["verdict"] == "escalated"
    [link] = [link for link in owner.get("inbox/").links if link.startswith("escalations/")]
    assert {f"runs/{run.id}/extend/", f"runs/{run.id}/resume/"} <= set(owner.get(link).links)
    assert "The budget does not cover that" in owner.run(run, "resume/").text

    form = owner.run(run, "extend/")
    assert "Give more sleeps" in form.send(reason="Slow", seconds="").text
    assert "Add the unit" in form.send(reason="Slow", seconds="8").text
    assert "out of range" in form.send(reason="Slow", seconds="99999d").text
    for _ in range(2):
        assert "The budget now covers that" in form.send(reason="Slow").text
    assert "sent before with other values" in form.send(reason="Slow", count="5").text
    assert budget(run) == (1, 3600)
    owner.run(run, "resume/").send(reason="Go on")
    assert run.sleep(team.name("backup"))["verdict"] == "dormant"
    assert "Nothing needs you" in owner.get("inbox/").text


def test_a_delegate_and_a_safety_contact_find_what_is_theirs(team, visit, asleep):
    minding = visit("contact").get("inbox/")
    assert {"inbox/", f"runs/{asleep.id}/"} <= set(minding.links)
    inbox = visit("delegate").get("inbox/")
    assert all(words in inbox.text for words in ("Obligations left to you 1", "Ring the customer"))
    assert asleep.escalations()[0]["subject"] not in inbox.text
    [link] = [link for link in inbox.links if link.startswith("escalations/")]
    assert "Nothing needs you" in visit("delegate").get(link).send(reason="I will ring").text


def test_a_sleeper_can_be_edited_and_sleeps_on(visit, asleep):
    visit("owner").run(asleep, "edit/").send(reason="News", instruction="Take quote 8")
    assert (asleep.types()[-1], asleep.status) == ("run.edited", "dormant")


def test_a_stand_in_sees_what_waits_and_has_no_vote(team, visit):
    team.set_person("cover")
    owner, cover, today = visit("owner"), visit("cover"), timezone.localdate().isoformat()
    form = owner.get(f"people/{team.name('owner')}/away/")
    assert "gains no vote" in form.text
    for until in ("2001-01-01", "9999-12-31"):
        assert "Choose today" in form.send(reason="Off", stand_in=team.name("cover"), until=until).text
    assert "valid choice" in form.send(reason="Off", stand_in=team.name("owner"), until=today).text
    unseen = team.agent.open().ask("refund", REFUND)
    assert "You are away until" in form.send(reason="Off", stand_in=team.name("cover"), until=today).text

    held = team.agent.open().ask("refund", REFUND)
    team.agent.control(paused := team.agent.open(), "pause")
    inbox = cover.get("inbox/")
    assert all(words in inbox.text for words in ("Waiting for someone who is away 1", "You are standing in"))
    assert (held["approval"] in inbox.html, unseen["approval"] in inbox.html) == (True, False)
    assert cover.request(held).send("approve", reason="Fine").status == 403
    assert cover.run(paused, "resume/").send(reason="Fine").status == 403

    assert "You are away" not in owner.get(f"people/{team.name('owner')}/back/").send(reason="Back").text
    inbox = cover.get("inbox/")
    assert (held["approval"] in inbox.html, "You are standing in" in inbox.text) == (False, True)


def test_only_an_administrator_marks_someone_else_as_away(team, visit):
    path = f"people/{team.name('owner')}/away/"
    typed = {"reason": "Ill", "stand_in": team.name("backup"), "until": timezone.localdate().isoformat()}
    assert [visit(who).post(path, **typed).status for who in ("backup", "auditor")] == [403, 403]
    assert f"{team.name('backup')} is told too" in visit("admin").get(path).send(**typed).text
    assert visit("admin").get("people/nobody/away/").status == 404
