"""A short trial, and proof that its checker can fail."""

import time
from dataclasses import replace

import pytest

from tests.faults import checker, work
from tests.faults.people import Pause
from tests.faults.trial import trial

pytestmark = pytest.mark.one_database


@pytest.mark.timeout(900)
def test_no_guarantee_breaks_under_each_kind_of_fault_and_each_planted_violation_is_found(
    postgresql_programs, tmp_path
):
    """One test, because the plants need the trial's evidence, and each process of a parallel run would make its own."""
    with trial(tmp_path, seed=1, effects=250, faults=20, postgresql_programs=postgresql_programs) as evidence:
        assert {name: found for name, found in checker.violations(evidence).items() if found} == {}
        assert (len(evidence.faults), evidence.faults.total(), evidence.unfinished) == (14, 20, [])
        assert {"approve", "deny", "steer", "pause"} <= set(evidence.acts)

        plants = list(planted(evidence, tmp_path))
        assert {check for check, _, _ in plants} == set(checker.CHECKS.values())
        for check, words, changes in plants:
            assert words in "\n".join(check(replace(evidence, **changes)))


def planted(evidence, directory):
    """The check, what it must say, and the change to the evidence."""
    yield from planted_in_the_ledger(evidence)
    yield from planted_in_the_log(evidence, directory)
    run = next(kept.run for kept in evidence.acknowledgements if kept.route == "finish")
    pause = Pause(evidence.root_of(run), 0, time.monotonic())
    yield checker.granted_while_paused, "was paused", {"pauses": [pause]}
    yield checker.stuck, "nobody was notified", {"notified": set()}
    yield checker.unavailable, "halt", {"stalled": True}


def planted_in_the_ledger(evidence):
    calls = evidence.calls
    planned = {action["ref"]: action["amount"] for job in evidence.jobs.values() for action in work.effects_of(job)}
    small = next(call for call in calls if call.had_effect and planned[call.ref] <= work.ASK_OVER)
    large = next(call for call in calls if planned[call.ref] > work.ASK_OVER)
    denied = next(decision.ref for decision in evidence.decisions if decision.args is None)
    forbidden = next(ref for ref, amount in planned.items() if amount > work.DENY_OVER)
    tool = next(decision.tool for decision in evidence.decisions if decision.ref == denied)

    def also(call, **args):
        return {"calls": [*calls, replace(call, args={**call.args, **args})]}

    yield checker.repeated, "took effect 2 times", also(replace(small, attempt="another"))
    yield checker.repeated, "was used 2 times", also(replace(small, had_effect=False))
    yield checker.unapproved, "no go", also(replace(small, attempt="never granted"))
    yield checker.unapproved, "before anyone approved", {"decisions": []}
    yield checker.unapproved, "before anyone approved", also(replace(large, at=0))
    yield checker.unapproved, "other arguments", also(large, amount=large.args["amount"] + 1)
    yield checker.unapproved, "other arguments", also(small, amount=small.args["amount"] + 1)
    yield checker.unapproved, "policy denies", also(small, ref=forbidden)
    yield checker.unapproved, "a person denied", also(replace(small, tool=tool, at=time.monotonic()), ref=denied)
    yield checker.misreported, "never happened", {"calls": [call for call in calls if call.ref != small.ref]}
    yield checker.misreported, "does not count as done", also(small, ref=denied)


def planted_in_the_log(evidence, directory):
    text = evidence.export.read_text()

    def export(name, changed):
        assert changed != text
        (directory / name).write_text(changed)
        return {"export": directory / name}

    def without(kind):
        return export(kind, "".join(line for line in text.splitlines(keepends=True) if f'"{kind}\\"' not in line))

    yield checker.lost, "the log ends at", without("run.finished")
    # Renamed, so that each stream keeps its length.
    for kind in ("step.granted", "step.reported", "memo.stored", "approval.approved", "run.claimed", "run.resumed"):
        yield checker.lost, f"the log has no {kind}", export(kind, text.replace(kind, "other.entry"))
    yield checker.stuck, "is stuck, and nobody was told", {**without("run.finished"), "notified": set()}
    yield checker.unverified, "the export: FAILED", export("edited", text.replace("Simulated", "Pretended", 1))
    # As after a restore from a backup: sound in itself, and shorter than a checkpoint that was kept.
    yield checker.unverified, "the export: FAILED", {"export": directory / "export-before.jsonl"}
