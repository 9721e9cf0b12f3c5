"""What an earlier release stored opens, whole, in this one."""

import base64
import gzip
import json
import re
import time

import httpx2
import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from packaging.version import Version

from approvals.domain.events import TYPES
from tests.compatibility.dump import DUMPS
from tests.support.api import Caller, Run
from tests.support.backups import ODD, tables_in
from tests.support.portal import Portal

EVERY = sorted(DUMPS.iterdir(), key=lambda folder: Version(folder.name))
STALE = """
The dump of {} no longer restores. If that version is released, so is its schema: put the change in a new migration.
If it is not, remake the dump: python -m tests.compatibility.dump

{}"""


@pytest.fixture(scope="module", params=EVERY, ids=lambda folder: folder.name)
def old(request, tmp_path_factory):
    """A portal on the dump, a minute after it was made. It has no worker, which would send what the dump has queued."""
    portal = Portal(tmp_path_factory.mktemp("old"), "--no-worker")
    portal.dump, portal.facts = request.param, json.loads((request.param / "facts.json").read_text())
    portal.seconds_back = time.time() - portal.facts["made_at"] - 60
    portal.env["DJANGO_SETTINGS_MODULE"] = "tests.compatibility.settings"
    portal.env["AGENTPAUSE_TEST_SECONDS_BACK"] = str(portal.seconds_back)
    done = portal.run("restore", str(portal.dump / "portal.backup"))
    if done.returncode:
        pytest.fail(STALE.format(portal.dump.name, done.stderr), pytrace=False)
    yield portal.start()
    portal.close()


@pytest.mark.slow
def test_its_export_verifies_and_the_log_still_begins_with_it(old, tmp_path):
    stored = gzip.decompress((old.dump / "log.jsonl.gz").read_bytes()).decode()
    *entries, last = stored.splitlines(keepends=True)
    (export := tmp_path / "log.jsonl").write_text(stored)
    (kept := tmp_path / "kept").write_text(json.loads(last)["checkpoint"], "utf-8")
    assert old.command("audit", "verify", str(export), "--key", old.facts["key"]).startswith("OK.")
    assert old.command("audit", "export").startswith("".join(entries))
    verdict = old.command("audit", "verify", "--key", old.facts["key"], "--checkpoint", str(kept))
    assert "its rows agree with them" in verdict
    assert f"extends the kept checkpoint of {len(entries)} entries" in verdict


@pytest.mark.slow
def test_an_old_token_decides_an_old_approval_and_the_old_run_goes_on_and_repeats_nothing(old, ledger):
    facts = old.facts
    agent, owner, admin = (Caller(old.send, who, facts["tokens"][who]) for who in ("agent", "owner", "admin"))
    run = Run(agent, facts["run"])
    assert run.act(ledger, **facts["pending"])["verdict"] == "paused"
    owner.decide(facts["approval"], "approve")
    admin.post("/resume", reason="Checked", seq=admin.get("/pause")["seq"])
    owner.post(f"/agents/{run.read()['agent']}/reconcile", reason="Nothing came after the dump")

    assert agent.open("ticket-4711").id == run.id
    assert json.dumps(run.post("memos", key="plan", value="another")["value"]) == json.dumps(ODD)
    verdicts = [run.act(ledger, **facts[step])["verdict"] for step in ("done", "pending", "pending")]
    assert verdicts == ["done", "go", "done"]
    assert run.post("finish", outcome="completed")["status"] == "completed"
    later = agent.open()
    assert [later.act(ledger, **facts[step], once="agent")["verdict"] for step in ("done", "erased")] == ["done"] * 2
    assert ledger == [("refund", facts["pending"]["args"])]
    assert old.command("audit", "verify").startswith("OK.")


@pytest.mark.slow
def test_an_old_password_and_authenticator_sign_in_and_the_old_runs_have_pages(old):
    admin, known = Caller(old.send, "admin", old.facts["tokens"]["admin"]), old.facts["administrator"]
    code = TOTP(base64.b32decode(known["totp"]), 6, SHA1(), 30).generate(time.time() - old.seconds_back).decode()
    with httpx2.Client(base_url=old.url, follow_redirects=True, trust_env=False) as browser:
        cookies = {}  # by hand, since to this process's clock the portal's cookies have expired

        def visit(path, **form):
            if form:
                form["csrfmiddlewaretoken"] = cookies["agentpause_csrf"]
            headers = {"Cookie": "; ".join(map("=".join, cookies.items()))}
            page = browser.request("POST" if form else "GET", path, data=form, headers=headers, follow_redirects=False)
            cookies.update(re.findall(r"(agentpause_\w+)=(\w+);", " ".join(page.headers.get_list("set-cookie"))))
            return page

        visit("/admin/login/")
        visit("/admin/login/", username=known["username"], password=known["password"])
        visit("/admin/login/code/", code=code)
        runs = [f"/admin/runs/{run['id']}/" for run in admin.get("/runs")["results"]]
        assert {visit(path).status_code for path in runs} == {200}
        assert "Whatever came after those is forgotten" in visit("/admin/audit/?kind=portal.restored").text


@pytest.mark.one_database
def test_the_newest_dump_fills_every_table_and_has_every_type_of_event_but_these():
    tables = tables_in(EVERY[-1] / "portal.backup")
    # allauth's own, which the portal never writes
    unused = {"account_emailaddress", "account_emailconfirmation"}
    unused |= {"socialaccount_socialaccount", "socialaccount_socialapp", "socialaccount_socialtoken"}
    assert {name for name, rows in tables.items() if not rows} == unused
    of_damage = {"log.verification_failed", "log.verification_passed"}
    of_a_restore = {"portal.restored", "approval.voided", "portal.rolled_back", "agent.gap_opened", "agent.reconciled"}
    of_a_restore |= {"log.key_replaced"}
    lacking = TYPES.keys() - {entry["type"] for entry in tables["audit_entry"]}
    assert lacking == of_damage | of_a_restore, (
        "Add it to tests/compatibility/history.py and make the dump, or name it here."
    )
