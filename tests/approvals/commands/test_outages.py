"""What people hear after the portal itself was down."""

from approvals import tasks


def sent_about(mailoutbox, run):
    return [mail.subject for mail in mailoutbox if run.id in mail.body]


def test_after_an_outage_only_the_agents_that_stay_silent_are_reported(team, clock, mailoutbox):
    alive, dead = team.agent.open(), team.agent.open()
    granted, _ = alive.ask("deploy"), dead.ask("deploy")
    tasks.sweep()
    clock(3600)
    tasks.sweep()
    tasks.deliver()
    assert (len(alive.escalations()), len(dead.escalations()), mailoutbox) == (2, 2, [])

    alive.report("deploy", granted)
    for _ in range(3):
        clock(11)
        tasks.sweep()
        tasks.deliver()
    assert (len(sent_about(mailoutbox, alive)), len(sent_about(mailoutbox, dead))) == (0, 2)


def test_a_request_for_approval_does_not_wait_after_an_outage(team, clock, mailoutbox):
    tasks.sweep()
    clock(3600)
    team.agent.open().ask("deploy", ask=True)
    tasks.deliver()
    assert len(mailoutbox) == 1


def test_without_an_outage_a_silent_agent_is_reported_at_once(team, clock, mailoutbox):
    team.agent.open(heartbeat_seconds=5)
    for _ in range(2):
        tasks.sweep()
        clock(10)
    tasks.sweep()
    tasks.deliver()
    assert len(mailoutbox) == 1
