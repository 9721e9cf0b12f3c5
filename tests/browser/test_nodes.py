from playwright.sync_api import expect

from tests.support.api import Caller
from tests.support.nodes import on_postgresql, two_nodes
from tests.support.team import REFUND, Team


@on_postgresql
def test_a_decision_at_one_node_moves_a_page_at_another(tmp_path_factory, sign_in):
    with two_nodes(tmp_path_factory) as (here, there):
        team = Team(here)
        page = sign_in(team)
        # Without its long timers the page cannot poll, so only the socket can bring the news.
        page.add_init_script("{ const set = setTimeout; setTimeout = (f, ms) => ms >= 5000 ? 0 : set(f, ms) }")
        page.goto("inbox/")
        expect(page.locator("#connection")).to_have_text("Live")
        agent, backup = (Caller(there.send, who.name, who.token) for who in (team.agent, team.backup))
        held = agent.open().ask("refund", REFUND)
        expect(page.locator("#requests li")).to_have_count(1)
        backup.decide(held, "deny")
        expect(page.locator("#requests li")).to_have_count(0)
        page.close()
