from approvals.models.store import stored_state


def audit():
    return stored_state().portal().audit


def test_the_downloaded_file_applies_and_changes_nothing(team, visit):
    before = team.portal.command("config")
    downloaded = visit("auditor").client.get("/admin/settings/file/").text
    team.portal.apply(downloaded)
    assert downloaded.strip() == before.strip() == team.portal.command("config").strip()
    assert f"name: {team.name('bot')}" in visit("auditor").get("settings/").text


def test_a_shorter_retention_is_spelt_out_and_must_be_confirmed(team, visit, clock):
    team.portal.apply("audit: {notify: [{email: vault@example.com}]}")
    team.agent.open().post("finish", outcome="completed")
    clock(100)
    asked = visit("admin").get("settings/audit/").send(retention="90s", verify_every="6h", reason="Policy")
    assert "Erase every run 1 minute 30 seconds after it ends. Up to 1 run will go now." in asked.text
    asked.send(retention="90d", erase="90")
    assert (audit().retention, audit().verify_every) == (None, 86400)

    asked.send(retention="90d", erase=90 * 86400)
    assert (audit().retention, audit().verify_every, len(audit().notify)) == (90 * 86400, 6 * 3600, 1)
    visit("admin").get("settings/audit/").send(retention="", reason="A dispute")
    assert audit().retention is None


def test_the_logs_destinations_are_added_and_removed_like_any_other(team, visit):
    team.portal.apply("audit: {verify_every: 1h}")
    admin = visit("admin")
    listed = admin.get("notifications/audit/add/").send(target="vault@example.com", reason="Evidence")
    assert [destination.label for destination in audit().notify] == ["vault@example.com"]
    [remove] = [link for link in listed.links if link.startswith("notifications/audit/remove/")]
    admin.post(remove, reason="Moved")
    assert (audit().notify, audit().verify_every) == ((), 3600)
