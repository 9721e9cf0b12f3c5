"""How an approval reads in a terminal."""

from collections.abc import Iterable, Iterator

from django.utils import timezone

from approvals import models
from approvals.admin.queries.ballots import Ballot
from approvals.admin.words import rules
from approvals.admin.words.outlooks import status_of
from approvals.admin.words.text import counted, plain
from approvals.contract import decisions, figures
from approvals.contract.state import Approval, Step
from approvals.models.store import stored_world


def agents_of(approvals: Iterable[Approval]) -> dict[str, str]:
    """By the id of the run."""
    return dict(models.Run.objects.filter(id__in={approval.run for approval in approvals}).values_list("id", "agent"))


def status(approval: Approval) -> str:
    if approval.decided_by:
        world = stored_world()
        has_lapsed = status_of(world, approval, world.get(Step, approval.run, approval.key)) == "lapsed"
        return f"{approval.status} by {' and '.join(decisions.deciders(approval))}{', and has lapsed' * has_lapsed}"
    if approval.status == "pending" and approval.voters:
        return f"pending, with {counted(len(approval.voters), 'vote')}"
    return approval.status


def holds(approval: Approval) -> Iterator[tuple[str, str | None]]:
    """Why it was held, who has voted, and who still may."""
    world, now = stored_world(), timezone.now()
    ballot, step = Ballot.of(world, approval, now), world.get(Step, approval.run, approval.key)
    present = figures.present(world, step, step.args, approval.rules, now) if approval.status == "pending" else {}
    for hold in ballot.holds:
        rule = hold.rule
        yield "Held by", plain(rules.held_by(rule)) + (f": {rule.when}" if rule.when else "")
        if rule.total and rule.reached is not None:
            measure, over = plain(rules.measure(rule.total)), rules.amount(rule.total.over)
            yield "Total", f"{measure} came to {rules.amount(rule.reached)}, which is over {over}"
            if (figure := present.get(rule.id)) and figure.total != rule.reached:
                yield (
                    "Total now",
                    f"{rules.amount(figure.total)}, with {rules.amount(figure.approved)} approved and not run",
                )
        yield "Not evaluated", rule.error
        if approval.status == "pending" and not hold.met:
            missing = counted(rule.quorum - len(hold.votes), "vote")
            yield "Needs", f"{missing}, from {', '.join(hold.awaited) or 'nobody who may vote now'}"
    for vote in ballot.votes:
        yield "Vote", f"{vote.person}{', by a standing grant' if vote.grant else ''}: “{vote.reason}”"
