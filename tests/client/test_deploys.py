"""A run waits for a person, the agent's code is deployed with other signatures, and the run is resumed."""

from contextlib import suppress

import pytest

from agentpause_client import OutcomeUnknown, PendingApproval, ReplayDiverged, UsageError, keys
from agentpause_client.steps.deploys import NEW_CALL
from tests.client.kit import got, pending

# Each: the tool's parameters, and how it is called. `amount` may be a stand-in for another name.
FIRST = "order, amount, currency='USD'", "'A', 5"
DEPLOYS = {
    "added": ("order, amount, currency='USD', note=None", "'A', 5"),
    "removed": ("order, amount", "'A', 5"),
    "renamed": ("order_id, amount, currency='USD'", "'A', 5"),
    "reordered": ("amount, order, currency='USD'", "5, 'A'"),
}
DOUBTFUL = {
    "another default": ("order, amount, currency='EUR'", "'A', 5"),
    "another unit": ("order, cents, currency='USD'", "'A', 500"),
    "two renamed": ("order_id, dollars, currency='USD'", "'A', 5"),
}


class Release:
    """One deploy of an agent that charges, and then waits for a person to approve a refund."""

    def __init__(self, kit, shape, form, **options):
        self.kit, self.form = kit, form
        exec(
            f"def charge({shape[0]}):\n    ledger.append(locals())\n    return 'charged'",
            made := {"ledger": kit.ledger},
        )
        charge, refund = kit.tool(made["charge"], **options), kit.refund()

        async def work(run):
            outcome = await got(eval(f"charge.outcome({shape[1]})", {"charge": charge}))
            await got(refund("A", 180))
            return [outcome.result, outcome.steered, sorted(outcome.args)]

        self.work, self.task = work, kit.task(work)

    def go(self):
        async def block():
            async with self.kit.block() as run:
                return await self.work(run)

        return self.kit.start(self.task) if self.form == "task" else self.kit.do(block)

    def stops(self, kind=PendingApproval):
        with pytest.raises(kind) as stop:
            self.go()
        return stop.value


def names(shape):
    return sorted(parameter.partition("=")[0].strip() for parameter in shape[0].split(","))


@pytest.mark.parametrize("change", DEPLOYS)
@pytest.mark.parametrize(("form", "options"), [("task", {}), ("block", {}), ("task", {"key": "charge"})], ids=str)
def test_a_step_that_is_done_is_not_repeated(make_kit, owner, ledger, form, options, change):
    owner.decide(Release(make_kit(), FIRST, form, **options).stops().approval, "approve")
    assert Release(make_kit(), DEPLOYS[change], form, **options).go() == ["charged", False, names(DEPLOYS[change])]
    assert ledger[1:] == [("refund", 180)]


@pytest.mark.slow
@pytest.mark.parametrize("change", DEPLOYS)
def test_a_step_that_was_approved_runs_once_on_that_approval_also_after_a_rollback(make_kit, owner, ledger, change):
    owner.decide(
        Release(make_kit(), FIRST, "block", ask=True).stops().approval, "steer", args={"order": "A", "amount": 4}
    )
    owner.decide(Release(make_kit(), DEPLOYS[change], "block", ask=True).stops().approval, "approve")
    Release(make_kit(), FIRST, "block", ask=True).go()
    [charged, _] = ledger
    assert (charged["amount"], sorted(charged)) == (4, names(DEPLOYS[change]))


@pytest.mark.slow
@pytest.mark.parametrize(("change", "form"), [*((change, "task") for change in DOUBTFUL), ("another default", "block")])
@pytest.mark.parametrize("is_new", [False, True])
def test_where_only_a_person_can_tell_they_are_asked_which_call_it_is(make_kit, owner, ledger, change, form, is_new):
    owner.decide(Release(make_kit(), FIRST, form).stops().approval, "approve")
    later = Release(make_kit(), DOUBTFUL[change], form)
    later.stops()
    [question] = pending(owner)
    earlier, new = question["question"]["schema"]["enum"]
    assert (earlier in question["question"]["prompt"], new, len(ledger)) == (True, NEW_CALL, 1)
    owner.decide(question["token"], "answer", answer=new if is_new else earlier)
    if is_new and form == "task":  # which has skipped a call that is done
        owner.decide(later.stops().approval, "approve")
    assert (later.go()[0], len(ledger)) == ("charged", 3 if is_new else 2)


def test_under_its_key_a_step_that_lacks_what_the_call_now_needs_goes_to_the_owner(make_kit, owner, ledger):
    owner.decide(Release(make_kit(), FIRST, "task", key="charge", ask=True).stops().approval, "approve")
    Release(make_kit(), DOUBTFUL["another unit"], "task", key="charge", ask=True).stops(ReplayDiverged)
    assert ledger == []


@pytest.mark.parametrize(
    ("first", "later"),
    [(("order, amount=None", "'A', 20"), "'A'"), (("order, **fields", "'A', name='x'"), "'A', email='y'")],
)
def test_another_call_under_the_same_key_is_not_answered_in_silence(make_kit, owner, ledger, first, later):
    owner.decide(Release(make_kit(), first, "task", key="charge").stops().approval, "approve")
    (release := Release(make_kit(), (first[0], later), "task", key="charge")).stops()
    owner.decide(pending(owner)[0]["token"], "answer", answer=NEW_CALL)
    release.stops(ReplayDiverged)
    assert len(ledger) == 1


@pytest.mark.parametrize("options", [{}, {"key": "charge"}], ids=str)
def test_a_step_that_was_approved_with_a_removed_parameter_is_judged_afresh(make_kit, owner, ledger, options):
    first = Release(make_kit(), ("order, dry_run", "'A', True"), "task", ask=True, **options)
    owner.decide(first.stops().approval, "approve")
    later = Release(make_kit(), ("order", "'A'"), "task", ask=True, **options)
    assert "no longer takes dry_run" in str(later.stops(ReplayDiverged))
    owner.control(run := later.kit.run(), "edit", instruction="Go on")
    owner.control(run, "resume")
    later.stops()
    assert ([approval["args"] for approval in pending(owner)], ledger) == ([{"order": "A"}], [])


def test_a_call_that_is_made_again_after_a_deploy_is_still_the_step_in_doubt(make_kit, ledger):
    def time_out(*args):
        ledger.append(args)
        raise TimeoutError

    for function in (lambda order: time_out(order), lambda order, note=None: time_out(order)):
        charge = (kit := make_kit()).agent.tool(name="charge")(function)
        with suppress(OutcomeUnknown), kit.agent.run("order"):
            for _ in range(2):
                with pytest.raises(OutcomeUnknown):
                    charge("A")
    assert ledger == [("A",)]


@pytest.mark.parametrize("key", [{}, {"key": "c"}], ids=str)
def test_a_once_key_that_another_run_spent_before_the_deploy_still_answers(make_kit, ledger, key):
    first, later = (Release(make_kit(), shape, "task", once="agent", **key) for shape in (FIRST, DEPLOYS["added"]))
    first.stops()
    later.kit.stopped(PendingApproval, later.task, key="another run")
    assert len(ledger) == 1


@pytest.mark.parametrize(
    "change", ["removed", *(pytest.param(change, marks=pytest.mark.slow) for change in ("renamed", *DOUBTFUL))]
)
def test_a_once_call_with_no_key_that_may_be_another_runs_goes_to_a_person(make_kit, owner, ledger, change):
    Release(make_kit(), FIRST, "task", once="agent").stops()
    later = Release(make_kit(), (DEPLOYS | DOUBTFUL)[change], "task", once="agent")
    held = later.kit.stopped(PendingApproval, later.task, key="another run")
    assert (len(ledger), owner.get(f"/approvals/{held.approval}")["rules"]) == (1, ["(may repeat another run's call)"])


def test_another_once_call_after_such_a_deploy_asks_nobody(make_kit, ledger):
    Release(make_kit(), FIRST, "task", once="agent").stops()
    later = Release(make_kit(), ("order_id, amount", "'B', 5"), "task", once="agent")
    later.kit.stopped(PendingApproval, later.task, key="another run")
    assert len(ledger) == 2


def test_keys_are_made_as_the_released_client_made_them(kit):
    Release(kit, FIRST, "task").stops()
    assert next(iter(kit.run().steps())) == keys.derived("charge", {"order": "A", "amount": 5, "currency": "USD"})


@pytest.mark.slow
@pytest.mark.parametrize("parameters", ["order, note='new', tone='kind'", "order", "tone='curt', order=None"])
@pytest.mark.parametrize("how", ["start", "resume"])
def test_a_task_goes_on_when_its_own_parameters_change(make_kit, owner, ledger, parameters, how):
    def release(parameters):
        kit = make_kit()
        exec(
            f"async def work(run, {parameters}):\n    return await got(refund(order, 180))",
            made := {"got": got, "refund": kit.refund()},
        )
        return kit, kit.task(made["work"])

    kit, task = release("order, tone='kind'")
    owner.decide((held := kit.stopped(PendingApproval, task, order="A")).approval, "approve")
    kit, task = release(parameters)
    assert (kit.start(task, order="A") if how == "start" else kit.resume(held), len(ledger)) == ({"paid": 180}, 1)
    kit.stopped(UsageError, task, order="B")
