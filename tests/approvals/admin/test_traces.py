TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def test_a_step_links_to_its_trace_once_the_viewer_is_set(team, visit, ledger, settings):
    run, owner = team.agent.open(), visit("owner")
    run.act(ledger, "email", trace=TRACE)
    run.act(ledger, "lookup")
    assert "Open its trace" not in owner.get(f"runs/{run.id}/").text

    settings.AGENTPAUSE_TRACE_URL = "https://jaeger.example.com/trace/{trace_id}"
    page = owner.get(f"runs/{run.id}/")
    assert (page.text.count("Open its trace"), f"https://jaeger.example.com/trace/{TRACE}" in page.links) == (1, True)


def test_only_a_traces_id_can_go_into_the_link(team):
    refusal = team.agent.open().ask("email", trace="../" + TRACE[3:], expect=422)
    assert [error["field"] for error in refusal["errors"]] == ["trace"]
