"""Pausing, resuming and aborting the runs that are ticked in their list."""


def choose(visitor, verb, *runs):
    return visitor.get("runs/").send(action=verb, _selected_action=[run.id for run in runs])


def confirm(page, *runs, **typed):
    query = "&".join(f"run={run.id}" for run in runs)
    return page.visitor.post(f"{page.path}?{query}", **{**page.form(), **typed})


def statuses(*runs):
    return [run.read()["status"] for run in runs]


def test_only_the_ticked_runs_are_paused_and_only_with_a_reason(team, visit):
    *ticked, ended, other = (team.agent.open() for _ in range(4))
    ended.post("finish", outcome="completed")
    page = choose(visit("owner"), "pause", *ticked, ended)
    assert ("Pause 2 runs" in page.text, "Left as it is. The run has ended." in page.text) == (True, True)
    assert ("Pick a reason" in confirm(page, *ticked).text, statuses(*ticked)) == (True, ["running"] * 2)
    assert "You paused 2 runs." in confirm(page, *ticked, ended, other, reason="Incident").text
    assert [[pause["reason"] for pause in run.read()["pauses"]] for run in (*ticked, other)] == [["Incident"]] * 2 + [
        []
    ]


def test_a_run_that_was_paused_again_since_the_page_was_shown_is_not_resumed(team, visit):
    runs = [team.agent.open(), team.agent.open()]
    for run in runs:
        team.owner.control(run, "pause")
    page = choose(visit("owner"), "resume", *runs)
    team.backup.control(runs[1], "pause")
    said = confirm(page, *runs, reason="Fixed").text
    assert ("You resumed 1 run." in said, f"Run {runs[1].id[:8]} of" in said) == (True, True)
    assert [bool(run.read()["pauses"]) for run in runs] == [False, True]


def test_a_parent_and_its_child_are_aborted_together(team, visit):
    runs = [parent := team.agent.open(), parent.child()]
    assert "You aborted 2 runs." in confirm(choose(visit("owner"), "abort", *runs), *runs, reason="Wrong").text
    assert statuses(*runs) == ["aborted"] * 2


def test_nobody_gains_sight_or_control_of_a_run_by_naming_it(team, visit):
    run = team.agent.open(intent="A private matter")
    assert "_selected_action" not in visit("auditor").get("runs/").html
    for who, sees in (("outsider", False), ("auditor", True)):
        page = visit(who).get("runs/selected/abort/", run=[run.id, "\0"])
        assert ("A private matter" in page.text) == sees
        assert "You aborted 0 runs." in confirm(page, run, reason="Try", **{run.id: 1}).text
    assert statuses(run) == ["running"]
