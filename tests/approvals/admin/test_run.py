import pytest

from tests.scenarios.test_pause import TRANSFER


def runs_on(page):
    return {link.split("/")[1] for link in page.links if link.startswith("runs/") and link != "runs/"}


def test_the_list_filters_what_i_may_see(team, visit, clock):
    lost, paused, other = team.agent.open(heartbeat_seconds=1), team.agent.open(), team.subagent().open()
    team.owner.control(paused, "pause")
    clock(5)
    auditor = visit("auditor")
    assert runs_on(visit("owner").get("runs/")) == {lost.id, paused.id}
    assert runs_on(auditor.get("runs/", liveness="lost")) == {lost.id}
    assert runs_on(auditor.get("runs/", status="pausing", liveness="ok")) == {paused.id}
    assert runs_on(auditor.get("runs/", agent=team.name("helper"))) == {other.id}
    assert "Nothing matches" in auditor.get("runs/", agent="\x00").text


def test_the_page_tells_the_run_in_sentences(team, visit, ledger):
    team.configure(tools=["book", "email", "debit", "credit"])
    run = team.agent.open(plan=["Book it"], pause_points=["debit"], prohibited_interruptions=[TRANSFER])
    run.act(ledger, "book", {"to": "LIS"}, undo={"tool": "cancel", "args": {}})
    run.act(ledger, "email")
    run.post("checkpoint", key="c", next="Pay", obligations=[{"what": "Reply to Ada"}])
    team.configure(tools=["book", "debit", "credit", "deploy"])
    team.owner.control(run, "reassign", owner=team.name("backup"), reason="My shift is over")
    run.post("finish", outcome="completed", result="All booked")

    text = visit("auditor").run(run).text
    for words in (
        "completed this run on",
        "All booked",
        "Book it",
        'book (to: "LIS")',
        "Can be undone with cancel",
        "Cannot be undone",
        "until it comes to debit",
        "debit then credit, for at most 1 minute. Money in flight",
        f"{team.name('backup')} assigned by {team.name('owner')}",
        "Taken away since: email",
        "widens nothing for this run: deploy",
        "Reply to Ada",
        "Reason: My shift is over",
    ):
        assert words in text


def test_a_parent_that_only_delegates_does_not_seem_to_have_done_nothing(team, visit, ledger):
    root = team.agent.open()
    child = root.child()
    child.act(ledger, "debit")
    child.child().act(ledger, "credit")
    text = visit("owner").get(f"runs/{root.id}/").text
    assert all(f"{tool} by {team.agent.name}" in text for tool in ("debit", "credit"))
    assert (text.count("1 step done"), "Nothing yet" in text) == (2, False)


def test_a_pause_names_who_has_not_stopped_and_why(team, visit, ledger):
    root = team.agent.open(intent="Root", prohibited_interruptions=[TRANSFER])
    child = root.child(team.subagent(), intent="Child")
    child.child(intent="Grandchild")
    child.ask("search")
    root.act(ledger, "debit")
    team.owner.control(root, "pause", reason="Looks odd")

    text = visit("owner").run(root).text
    assert f"{team.name('owner')} paused this run on" in text
    assert "Root (this run). The prohibited interruption “transfer” is open: credit may still go" in text
    assert "Child. In flight: search" in text
    assert "Grandchild. It has not been told yet" in text
    below = visit("outsider").run(child)
    assert "Root" not in below.text
    assert "A run above this one is paused" in below.text


def test_a_freeze_shows_the_run_as_it_was(team, visit, ledger):
    run = team.agent.open(plan=["Old plan"], context={"budget": 900})
    run.act(ledger, "book")
    team.owner.control(run, "pause")
    run.ask("pay", {"amount": 5})
    team.owner.control(run, "resume")
    run.post("checkpoint", key="c", plan=["New plan"], context={})
    run.act(ledger, "afterwards")

    [link] = [link for link in visit("owner").run(run).links if "/freezes/" in link]
    text = visit("owner").get(link).text
    assert all(words in text for words in ("Old plan", "book", "stopped just before pay (amount: 5)", "900"))
    assert not any(words in text for words in ("New plan", "afterwards"))
    assert (visit("outsider").get(link).status, visit("owner").run(run, "freezes/1/").status) == (404, 404)


def test_the_timeline_is_paged_without_gaps_and_links_each_raw_entry(team, visit):
    run, owner = team.agent.open(), visit("owner")
    for number in range(44):
        run.post("memos", key=f"m{number}", value=number)

    def entries(page):
        return [int(link.split("/")[3]) for link in page.links if "/entries/" in link]

    newest = owner.run(run)
    assert "?until=5#timeline" in newest.links
    assert entries(newest) + entries(owner.run(run, until=5)) == list(range(45, 0, -1))
    assert entries(owner.run(run, until="x", steps="-1")) == entries(newest)
    assert '"key": "m0"' in owner.run(run, "entries/2/").text


@pytest.mark.parametrize("below", ["", "entries/1/", "steps/2/", "pause/", "undo/", "edit/"])
def test_every_page_of_a_run_is_hidden_from_outsiders(team, visit, below):
    run = team.agent.open()
    run.ask("search")
    statuses = [visit(who).run(run, below).status for who in ("owner", "backup", "auditor", "admin", "outsider")]
    assert statuses == [200, 200, 200, 200, 404]


@pytest.mark.parametrize("below", ["entries/0/", f"entries/{2**70}/", f"steps/{2**70}/", "steps/1/"])
def test_what_a_run_does_not_have_is_not_found(team, visit, below):
    assert visit("owner").run(team.agent.open(), below).status == 404


def test_a_run_says_which_run_holds_the_once_key_that_it_waits_for(team, visit):
    first, second = team.agent.open(), team.agent.open()
    for run in (first, second):
        run.ask("email", once="agent")
    page = visit("owner").run(second)
    assert "is waiting for another run, which holds the once key email" in page.text
    assert f"runs/{first.id}/" in page.links


def test_the_clients_own_memos_are_only_in_the_raw_entries(team, visit):
    run = team.agent.open()
    run.post("memos", key="quote", value=7)
    run.post("memos", key="agentpause:child:1", value=8)
    page = visit("owner").run(run)
    assert ("remembered 7 as quote" in page.text, "agentpause:child" in page.text) == (True, False)
    assert "agentpause:child:1" in visit("owner").run(run, f"entries/{run.read()['seq']}/").text
