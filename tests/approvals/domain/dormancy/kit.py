from datetime import timedelta

from django.utils import timezone


def told(run):
    return [(escalation["kind"], escalation["recipients"]) for escalation in run.escalations()]


def in_seconds(seconds):
    return (timezone.now() + timedelta(seconds=seconds)).isoformat()


def left(run):
    budget = run.agent.get(f"/runs/{run.id}/budget")
    return budget["count"]["left"], budget["seconds"]["left"]
