"""A page of a list ends early when its rows are large, and following `next` still gives each row once."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from approvals.selectors import sizes

LARGE = "é" * 2000  # 4,000 bytes


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(sizes, "PAGE_BYTES", 10_000)


def pages(caller, path, **query):
    found = []
    while query is not None:
        page = caller.get(path, **query)
        found.append(page["results"])
        query = page["next"] and dict(parse_qsl(urlsplit(page["next"]).query))
    return found


def keys(found):
    return ["".join(row["key"] for row in page) for page in found]


def test_a_page_in_the_order_of_the_journal_ends_at_its_size_or_its_limit(team):
    run = team.agent.open()
    for key, value in zip("abcdefg", [LARGE, LARGE, LARGE, LARGE * 5, 1, 2, 3], strict=True):
        run.post("memos", key=key, value=value)
    assert keys(pages(team.agent, f"/runs/{run.id}/memos")) == ["ab", "c", "d", "efg"]
    assert keys(pages(team.agent, f"/runs/{run.id}/memos", limit=2)) == ["ab", "c", "d", "ef", "g"]
    journal = pages(team.agent, f"/runs/{run.id}/journal")
    assert [[entry["seq"] for entry in page] for page in journal] == [[1, 2, 3], [4], [5], [6, 7, 8]]


def test_a_page_of_the_newest_ends_at_its_size_or_its_limit(team):
    for key, intent in zip("abcde", ["x", "x", LARGE * 5, LARGE, LARGE], strict=True):
        team.agent.open(key, intent)
    assert keys(pages(team.agent, "/runs")) == ["ed", "c", "ba"]
    assert keys(pages(team.agent, "/runs", limit=1)) == ["e", "d", "c", "b", "a"]
