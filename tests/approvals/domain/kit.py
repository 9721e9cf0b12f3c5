def stop(team, run):
    team.owner.control(run, "pause")
    run.post("heartbeat")


def kinds(run):
    return [told["kind"] for told in run.escalations()]
