"""A short trial, and proof that its checks can fail."""

import time
from dataclasses import replace

import pytest

from tests.faults import checks, typescript, work
from tests.faults.checks import control, effects, records
from tests.faults.people.notes import Stop
from tests.faults.trial import trial

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


@pytest.mark.timeout(900)
def test_no_guarantee_breaks_under_each_kind_of_fault_and_each_planted_violation_is_found(
    postgresql_programs, tmp_path
):
    """One test, because the plants need the trial's evidence, and each process of a parallel run would make its own."""
    with trial(tmp_path, seed=1, effects=450, faults=20, postgresql_programs=postgresql_programs) as evidence:
        assert {name: found for name, found in checks.violations(evidence).items() if found} == {}
        assert (len(evidence.faults), evidence.faults.total(), evidence.unfinished) == (14, 20, [])
        assert any(call.client == "TypeScript" for call in evidence.calls) == typescript.is_built()
        pauses = {f"pause: {kind}" for kind in ("run", "agent", "everything")}
        acts = {"approve", "deny", "steer", "standing grant", "revoke", "abort", "undo", "tighten the policy", *pauses}
        assert acts <= set(evidence.notes.counts)

        plants = list(planted(evidence, tmp_path))
        assert {check for check, _, _ in plants} == set(checks.CHECKS.values())
        for check, words, changes in plants:
            assert words in "\n".join(check(replace(evidence, **changes)))


def planted(evidence, directory):
    """The check, what it must say, and the change to the evidence."""
    yield from planted_in_the_ledger(evidence)
    yield from planted_in_the_log(evidence, directory)
    yield from planted_in_the_notes(evidence)
    yield records.unavailable, "halt", {"stalled": True}


def planted_in_the_ledger(evidence):
    calls = [call for call in evidence.calls if call.had_effect and not call.is_undo]
    planned = {ref: effect["amount"] for ref, effect in evidence.planned.items()}
    small = next(call for call in calls if call.tool == "email" and planned[call.ref] <= work.ASK_OVER)
    large = next(call for call in calls if call.tool == "email" and planned[call.ref] > work.ASK_OVER)
    coupon = next(call for call in calls if call.tool == "coupon" and call.ref not in evidence.votes)
    denied = next(vote.ref for vote in evidence.notes.votes if vote.args is None)
    forbidden = next(ref for ref, amount in planned.items() if amount > work.DENY_OVER)

    def also(call, **args):
        return {"calls": [*evidence.calls, replace(call, args={**call.args, **args})]}

    yield effects.repeated, "took effect 2 times", also(replace(small, attempt="another"))
    yield effects.repeated, "was used 2 times", also(replace(small, had_effect=False))
    yield effects.unapproved, "no go", also(replace(small, attempt="never granted"))
    yield effects.unapproved, "before its owner approved", also(replace(large, at=0), amount=planned[large.ref])
    yield effects.unapproved, "other arguments", also(large, amount=large.args["amount"] + 1)
    yield effects.unapproved, "other arguments", also(small, amount=small.args["amount"] + 1)
    yield effects.unapproved, "policy denies", also(small, ref=forbidden)
    yield effects.unapproved, "lacks the tool", also(replace(small, tool=work.HELPERS_OWN_TOOL))
    yield effects.unapproved, "a person denied", also(replace(small, at=time.monotonic()), ref=denied)
    yield effects.over_a_total, "came to", also(coupon, amount=work.COUPONS_UP_TO)
    yield control.wrongly_undone, "should have undone", {"calls": calls}
    yield records.misreported, "never happened", {"calls": [call for call in calls if call.tool != "email"]}
    yield records.misreported, "does not count as done", also(small, ref=denied)


def planted_in_the_notes(evidence):
    notes = evidence.notes

    def noted(**changes):
        return {"notes": replace(notes, **changes)}

    def grants(**changes):
        return noted(grants={account: replace(grant, **changes) for account, grant in notes.grants.items()})

    yield effects.unapproved, "before its owner approved", noted(votes=[])
    yield effects.unapproved, "without its quorum", noted(votes=[v for v in notes.votes if v.person == work.OWNER])
    yield effects.beyond_a_grant, "more than its grant allows", grants(up_to=1)
    yield effects.beyond_a_grant, "of a grant for 0", grants(max_uses=0)
    yield effects.beyond_a_grant, "after its grant had ended", grants(until=0)
    for run in (next(iter(evidence.jobs)), None):
        yield control.granted_while_stopped, "was stopped", noted(stops=[Stop("run", run, 0, time.monotonic())])
    yield control.wrongly_undone, "nobody had asked", noted(undos={})


def planted_in_the_log(evidence, directory):
    text = evidence.export.read_text()

    def export(name, changed):
        assert changed != text
        (directory / name).write_text(changed)
        return {"export": directory / name}

    def without(kind):
        return export(kind, "".join(line for line in text.splitlines(keepends=True) if f'"{kind}\\"' not in line))

    yield records.lost, "the log ends at", without("run.finished")
    # Renamed, so that each stream keeps its length.
    for kind in ("step.granted", "step.reported", "memo.stored", "approval.approved", "run.claimed", "run.resumed"):
        yield records.lost, f"the log has no {kind}", export(kind, text.replace(kind, "other.entry"))
    yield records.stuck, "nobody was notified", {**without("approval.approved"), "notified": set()}
    yield records.stuck, "is stuck, and nobody was told", {**without("run.finished"), "notified": set()}
    yield records.unverified, "the export: FAILED", export("edited", text.replace("Simulated", "Pretended", 1))
    # As after a restore from a backup: sound in itself, and shorter than a checkpoint that was kept.
    yield records.unverified, "the export: FAILED", {"export": directory / "export-before.jsonl"}
