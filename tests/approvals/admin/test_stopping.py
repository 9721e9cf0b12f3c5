"""What the pages say of pauses, and of a tree as one thing."""

import pytest

from tests.scenarios.test_pause import TRANSFER

UNDO = {"tool": "reverse", "args": {"id": 7}}


@pytest.fixture
def root(team):
    team.configure(tools=["refund", "wire", "debit", "credit", "reverse"])
    return team.agent.open(pause_points=["refund"])


@pytest.fixture
def child(team, root):
    return root.child(team.subagent(), prohibited_interruptions=[TRANSFER])


@pytest.mark.parametrize("place", ["run", "agent", "everything"])
def test_a_grace_shows_what_could_run_is_in_the_banners_and_can_be_cut_short(team, visit, root, ledger, place):
    person = visit("admin")
    at = {"run": f"runs/{root.id}/", "agent": f"agents/{team.agent.name}/", "everything": ""}[place]
    form = person.get(f"{at}pause/")
    assert "could still run:" in form.text
    assert "in 1 run: wire, debit, credit and reverse" in form.text
    assert "may go on to its next pause point until" in form.send(reason="An incident", grace_seconds=60).text
    assert root.act(ledger, "wire")["verdict"] == "go"

    for page in (person.run(root), person.get(at or "inbox/")):
        assert ("may still act" in page.text, "Stop now" in page.text) == (True, True)
        assert "Every agent is paused" not in page.text
    stop_now = next(form for form in page.forms if form.get("reason") == "Cut the grace short")
    assert "No new step is granted" in person.post(f"{at}pause/", **stop_now).text
    assert root.ask("wire", key="another")["verdict"] == "paused"
    assert "may still act" not in person.run(root).text


def test_the_form_stops_at_once_and_promises_a_resume_only_to_who_can(visit, root):
    assert "you can resume" in visit("owner").run(root, "pause/").text
    form = visit("admin").run(root, "pause/")
    assert "you can resume" not in form.text
    form.send(reason="An incident")
    assert root.ask("wire")["verdict"] == "paused"


def test_every_pause_is_listed_and_a_resume_names_each_that_it_lifts(team, visit, root):
    team.owner.control(root, "pause", reason="Suspected fraud")
    team.agent.control(root, "pause", reason="Routine")
    form = visit("owner").run(root, "resume/")
    assert all(words in form.text for words in ("Suspected fraud", "Routine", "lifts all 2"))
    said = f"lifting the pauses of {team.owner.name} (“Suspected fraud”), {team.agent.name} (“Routine”)"
    assert said in form.send(reason="Checked").text
    assert "Nothing changed" in form.send(reason="Checked").text


def test_resuming_is_not_offered_under_a_pause_from_above(team, visit, root):
    agent = f"agents/{team.agent.name}/"
    team.owner.control(root, "pause")
    team.owner.post(f"/{agent}pause", reason="An incident")
    team.admin.post("/pause", reason="An incident")
    owner = visit("owner")
    assert [link for page in (owner.run(root), owner.get(agent)) for link in page.links if "resume" in link] == []
    assert "You resumed" not in owner.get(f"{agent}resume/").send(reason="Go on").text


def test_the_roots_page_freeze_ledger_and_undo_cover_its_subagents(team, visit, root, child, ledger):
    child.act(ledger, "wire", {"amount": 75}, undo=UNDO)
    root.act(ledger, "refund", {"amount": 20}, undo=UNDO)
    team.owner.control(root, "pause")
    for run in (root, child):
        run.post("heartbeat")
    page = visit("owner").run(root)
    freeze = page.visitor.get(next(link for link in page.links if "/freezes/" in link))
    for shown in (page, freeze):
        assert (shown.text.count(f"wire (amount: 75) by {child.agent.name}"), "Nothing yet" in shown.text) == (2, False)

    form = page.visitor.run(root, "undo/")
    sentences = [
        f"{team.agent.name} will reverse refund (amount: 20) by running reverse (id: 7).",
        f"{child.agent.name} will reverse wire (amount: 75) by running reverse (id: 7).",
    ]
    assert "".join(sentences) in form.text
    assert "cannot be resumed after this" in form.text
    after = form.send(reason="A mistake")
    assert "You queued the undo of 2 effects" in after.text
    assert [verb for verb in ("resume", "edit", "undo", "abort") if f"runs/{root.id}/{verb}/" in after.links] == [
        "abort"
    ]
    for run, key in ((root, "refund"), (child, "wire")):
        run.act(ledger, "reverse", UNDO["args"], key=f"undo:{key}")
    assert "Can be undone with" in page.visitor.get(freeze.path).text


def test_an_undo_is_refused_if_a_subagents_effect_came_after_the_preview(team, visit, root, child, ledger):
    root.act(ledger, "refund", {"amount": 20}, undo=UNDO)
    late = child.ask("wire")
    child.report("wire", late, "unknown")
    team.owner.control(root, "abort")
    form = visit("owner").run(root, "undo/")
    child.report("wire", late, undo=UNDO)
    assert "changed after you last looked" in form.send(reason="A mistake").text
    assert root.read()["undo_queue"] == []


def test_an_undo_says_what_holds_it_and_is_not_offered_with_nothing_to_undo(team, visit, root, ledger):
    idle, owner = team.agent.open(), visit("owner")
    root.act(ledger, "wire", undo=UNDO)
    idle.act(ledger, "wire")
    for run in (root, idle):
        team.owner.control(run, "abort")
    team.admin.post("/pause", reason="An incident")
    assert f"runs/{idle.id}/undo/" not in owner.run(idle).links
    assert "Nothing could be queued" in owner.run(idle, "undo/").send(reason="A mistake").text
    form = owner.run(root, "undo/")
    assert "will wait until that is lifted" in form.text
    assert "A pause holds it up" in form.send(reason="A mistake").text


def test_an_aborted_root_can_cut_a_subagents_transfer_and_then_shows_it(team, visit, root, child, ledger):
    child.act(ledger, "debit", {"amount": 75})
    team.owner.control(root, "abort")
    owner = visit("owner")
    assert f"runs/{root.id}/abort/" in owner.run(root).links
    page = owner.run(root, "abort/").send(reason="The bank is down")
    assert "You cut the open prohibited interruptions" in page.text
    assert 'About debit (amount: 75): The prohibited interruption "transfer" closed incomplete' in page.text
    assert child.ask("credit")["verdict"] == "ended"


def test_the_page_says_who_holds_a_run_that_was_taken_over(team, visit, root, child):
    team.admin.control(root, "takeover")
    for run in (root, child):
        page = visit("owner").run(run)
        assert f"{team.admin.name} holds this run" in page.text
        assert [verb for verb in ("pause", "edit", "abort") if f"runs/{run.id}/{verb}/" in page.links] == ["pause"]


def test_the_root_names_a_pause_below_that_holds_up_its_undo(team, visit, root, child, ledger):
    child.act(ledger, "wire", undo=UNDO)
    team.owner.control(root, "abort")
    team.owner.control(root, "undo")
    team.outsider.control(child, "pause")
    said = f"The pause that {team.outsider.name} placed on a run of {child.agent.name} holds up the next undo"
    assert said in visit("owner").run(root).text
