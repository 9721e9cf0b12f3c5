import re

import pytest

from approvals.commands import report
from audit import keys
from audit.models import Entry
from tests.support.team import REFUND

pytestmark = pytest.mark.one_database


def start(page, file, **typed):
    form = page.forms[{"pack": -3, "report": -2}.get(file, -1)]
    return page.visitor.client.post(f"/admin/{page.path}", {**form, **typed, "file": file})


def save(page, file, directory, **typed):
    response = start(page, file, **typed)
    name = re.fullmatch(r'attachment; filename="(.*)"', response["Content-Disposition"])[1]
    (directory / name).write_bytes(response.getvalue())
    return name


def taken():
    return [entry.data for entry in Entry.objects.filter(type="log.exported").order_by("id")]


def test_each_command_on_the_pages_verifies_what_they_gave(team, visit, tmp_path, monkeypatch):
    run = team.agent.open()
    run.ask("refund", REFUND)
    downloads, receipt = visit("auditor").get("audit/downloads/"), visit("owner").run(run, "receipt/")
    *_, export, _ = (save(downloads, file, tmp_path) for file in ("key", "checkpoint", "export", "bare"))
    save(downloads, "pack", tmp_path, pack_from="2020-01-01 ", agents=[team.name("bot")], sample="1", seed="x")
    for file in ("receipt", "bare"):
        save(receipt, file, tmp_path)
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"<pre>agentpause (.*?)</pre>", downloads.html.replace("LATER.jsonl", export) + receipt.html)
    assert [team.portal.command(*command.split())[:3] for command in commands] == ["OK."] * 6
    assert sorted(b"ORD-3300" in file.read_bytes() for file in tmp_path.glob("*.jsonl")) == [False, False, True, True]
    assert [entry["form"] for entry in taken()] == ["export", "export", "pack", "receipt", "receipt"]


def test_nothing_is_taken_by_a_link_by_another_site_or_by_an_outsider(team, visit, monkeypatch):
    run, auditor = team.agent.open(), visit("auditor")
    page = auditor.get("audit/downloads/", file="export")
    assert auditor.client.post("/admin/audit/downloads/", {"file": "export"}).status_code == 403
    assert visit("outsider").post(f"runs/{run.id}/receipt/", file="receipt").status == 404
    assert visit("owner").post("audit/downloads/", file="export").status == 403
    assert "is not a date" in start(page, "report", to="soon").text
    assert visit("owner").post("audit/downloads/", file="pack", pack_from="2020-01-01").status == 403
    refused = start(page, "pack", pack_from="2020-01-01", sample="7")
    assert (refused.status_code, "needs a seed" in refused.text, 'value="7"' in refused.text) == (400, True, True)

    def refuse():
        raise keys.CannotSign("This node has no key.")

    monkeypatch.setattr(keys, "signer", refuse)
    assert all("This node has no key." in start(page, "export").text for _ in range(3))
    assert taken() == []


def test_the_report_follows_the_logs_filters_and_says_which_it_cannot(team, visit):
    team.agent.open().ask("refund", REFUND)
    team.subagent().open().ask("search")
    auditor, query = visit("auditor"), f"?agent={team.name('bot')}&kind=steps"
    assert f"audit/downloads/{query}" in auditor.get(f"audit/{query}").links
    page = auditor.get(f"audit/downloads/{query}")
    assert "the report does not use them" in page.text
    _, row = start(page, "report").getvalue().splitlines()
    assert b"ORD-3300" in row
    assert taken() == [{"form": "report", "selection": {"agent": team.name("bot")}}]


def test_a_download_that_fails_midway_says_so_and_breaks_off(team, visit, monkeypatch):
    team.agent.open().ask("refund", REFUND)
    monkeypatch.setattr(report, "stories", lambda steps: 1 / 0)
    chunks = iter(start(visit("auditor").get("audit/downloads/"), "report"))
    assert next(chunks).splitlines()[-1].startswith(b'"INCOMPLETE')
    with pytest.raises(ZeroDivisionError):
        next(chunks)


def test_downloads_never_take_every_thread_of_the_pages(team, visit):
    page = visit("auditor").get("audit/downloads/")
    first, second, third = (start(page, "report") for _ in range(3))
    assert (third.status_code, "Two downloads are under way" in third.text, len(taken())) == (503, True, 2)
    assert first.getvalue() == start(page, "report").getvalue() == second.getvalue()
