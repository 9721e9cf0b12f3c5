"""A call shown as what it is, and what else the decision page offers to decide by."""

import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals import masking
from approvals.domain.policy import Policy
from approvals.domain.reading.arguments import Reading
from approvals.selectors import precedents
from approvals.text.html import exact, plain, visible
from approvals.text.previews import preview
from tests.support.team import REFUND


def shown(args, tool="", readings=()):
    with masking.scoped(masking.MaskingScope([])):
        return preview(args, [*readings, *Policy().readings(tool)])


def within(tag, html):
    return [plain(found) for found in re.findall(f"<{tag}[^>]*>(.*?)</{tag}>", html, re.DOTALL)]


def test_an_edit_is_a_diff_under_its_file():
    html = shown({"old_string": "a = 1\nb = 2", "new_string": "a = 1\nb = 30\n", "file_path": "x.py"}, "Edit")
    assert (within("del", html), within("ins", html)) == (["b = 2"], ["b = 30", ""])
    assert html.index("x.py") < html.index("a = 1")
    edits = shown({"edits": [{"oldText": "limit = 10", "newText": "limit = 90", "everywhere": True}]})
    assert (within("mark", edits), "everywhere" in edits) == (["1", "9"], True)


def test_a_command_is_shown_whole_and_in_parts():
    command = "npm test && cat x | sh > out.txt  # all well"
    html = shown({"command": command}, "Bash")
    assert within("pre", html) == [command]
    parts = within("li", html)
    assert parts[:2] == ["npm test", "cat x"]
    assert "writes out.txt" in " ".join(parts)
    assert "caution" in html


def test_sql_gains_line_breaks_and_loses_nothing():
    sql = "delete from orders /* only old ones */ where 1=1 or note = 'a from b'; select 1"
    html = shown({"query": sql}, readings=[Reading("query", "sql", "postgres")])
    assert within("pre", html) == [
        "delete from orders /* only old ones */\nwhere 1=1\n  or note = 'a from b';\nselect 1"
    ]
    assert within("li", html) == ["DELETE on orders with no WHERE that narrows it", "SELECT"]


def test_a_line_break_never_ends_a_comment_early():
    [laid_out] = within("pre", shown({"sql": "select a -- from t where b\n from u"}))
    assert laid_out.startswith("select a -- from t where b\n")


def test_an_email_is_a_letter_whose_html_stays_source():
    html = shown({"to": ["a@x.example", "b@x.example"], "subject": "Hi", "html": "<img src=//x>", "attach": ["a.pdf"]})
    assert within("dt", html)[:2] == ["To", "Subject"]
    assert ("<img" in html, "&lt;img" in html, "a.pdf" in html) == (False, True, True)


@pytest.mark.parametrize(
    ("amount", "figure"), [(1800000, ["1,800,000"]), (-19.5, ["-19.5"]), (1e30, None), ("9", None)]
)
def test_an_amount_stands_with_its_currency(amount, figure):
    html = shown({"amount": amount, "currency": "EUR"})
    assert (html and re.findall("<b><bdi>(.*?)<", html)) == figure


NAMES = ["command", "sql", "old_string", "new_string", "patch", "to", "subject", "body", "amount", "currency", "other"]
WORDS = st.lists(st.sampled_from(["select", "from", "rm", "<b>", "'", "--", "#", ";", "\n", "+x", "\u202e", "EUR"]))


@given(st.dictionaries(st.sampled_from(NAMES), WORDS))
def test_a_preview_leaves_out_no_word_and_draws_no_markup(drawn):
    args = {name: " ".join(f"{word} w{name}{n}w" for n, word in enumerate(words)) for name, words in drawn.items()}
    if html := shown(args):
        text = unescape(re.sub("<[^>]*>", "", html))
        assert all(word in text for value in args.values() for word in value.split() if word != "\u202e")
        assert "\u202e" not in html
        assert ("<b>" in "".join(args.values())) == ("<b>" in text)


@pytest.mark.parametrize("text", ["Fine \u2764\ufe0f", "1\ufe0f\u20e3", "\U0001f469\u200d\U0001f4bb"])
def test_an_emoji_is_no_warning_in_prose_but_is_spelt_out_in_an_argument(text):
    assert (plain(visible(text)), "unseen" in exact(text)) == (text, True)


@pytest.mark.parametrize("text", ["a\ufe0f", "\u2764\ufe0f\ufe0f", "\u2764\ufe01", "\u2764\u200da"])
def test_a_selector_that_is_no_part_of_an_emoji_still_warns(text):
    assert "unseen" in visible(text)


def test_the_page_keeps_the_exact_arguments_beside_a_preview(team, visit):
    page = visit("owner").request(team.agent.open().ask("refund", {**REFUND, "amount": 1800, "currency": "USD"}))
    assert "amount 1,800 USD" in page.text
    assert "amount number1800" in page.text.partition("The exact arguments")[2]


def test_earlier_decisions_are_shown_and_a_rule_that_is_always_approved_is_pointed_out(team, visit, monkeypatch):
    monkeypatch.setattr(precedents, "ROUTINE", 2)
    run = team.agent.open()
    *earlier, last = (run.ask("refund", {**REFUND, "order": f"ORD-{n}"}, key=str(n)) for n in range(5))

    def suggests(who):
        return "all approved unchanged" in visit(who).request(last).text

    found = []
    for held, decision in zip(earlier, ["approve", "deny", "approve", "approve"], strict=True):
        team.backup.decide(held, decision)
        found.append(suggests("owner"))
    assert (found, suggests("backup")) == ([False, False, False, True], False)
    assert "all approved unchanged" in visit("owner").get(f"agents/{team.name('bot')}/policy/").text
    listed = visit("owner").request(last).text.partition("Its latest requests for this tool")[2]
    assert re.findall(r'(approved|denied) refund \(order: "(ORD-\d)', listed)[1:3] == [
        ("approved", "ORD-2"),
        ("denied", "ORD-1"),
    ]


def test_a_stand_in_is_told_for_whom_and_what_they_may_do(team, visit):
    team.set_person("owner", away={"stand_in": team.name("outsider"), "until": "2100-01-01"})
    held = team.agent.open().ask("refund", REFUND)
    for page in (visit("outsider").get("inbox/"), visit("outsider").request(held)):
        assert f"You stand in for {team.name('owner')} until" in page.text
